package python

import (
	"image"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
)

// alignment is that of each shared array.
const alignment = 8

// Layout describes the memory that a worker shares with its actor. It is the same for every family of
// envs, and only this file knows where an array lies: the worker is told, and reads them by name.
type Layout struct {
	Instances   int
	Observation []envs.Field // as the worker writes them, before any preprocessing in Go
	Action      envs.ActionSpace
	Metrics     int
	Picture     image.Point // the size of a video's frames; zero unless one is being recorded
}

// Arrays are the shared arrays. All but the picture have a row for each instance.
type Arrays struct {
	// The actor writes these.
	Restarts []byte // 1 for an instance that is to begin an episode, and to ignore its action
	Choices  []int32
	Vectors  []float32

	// The worker writes these.
	Observations [][]byte // an array for each field
	Rewards      []float32
	Outcomes     []envs.Outcome
	Metrics      []float32 // at least in the step that ends an episode
	Picture      []byte    // [height, width, 3]
}

// offsets is the layout as the worker gets it. impala_channel.py has the same names.
type offsets struct {
	Observations []region `json:"observations"`
	Choices      region   `json:"choices"`
	Vectors      region   `json:"vectors"`
	Rewards      region   `json:"rewards"`
	Outcomes     region   `json:"outcomes"`
	Metrics      region   `json:"metrics"`
	Restarts     region   `json:"restarts"`
	Picture      region   `json:"picture"`

	bytes int
}

// region is the place of one array.
type region struct {
	Offset int    `json:"offset"`
	Bytes  int    `json:"size"`
	DType  string `json:"dtype"`
	Shape  []int  `json:"shape"`
}

func (r region) in(mem []byte) []byte { return mem[r.Offset:][:r.Bytes] }

func (l Layout) offsets() offsets {
	var o offsets
	for _, f := range l.Observation {
		o.Observations = append(o.Observations, o.reserve(f.DType, append([]int{l.Instances}, f.Shape...)...))
	}
	o.Choices = o.reserve(envs.Int32, l.Instances, len(l.Action.Choices))
	o.Vectors = o.reserve(envs.Float32, l.Instances, len(l.Action.Low))
	o.Rewards = o.reserve(envs.Float32, l.Instances)
	o.Metrics = o.reserve(envs.Float32, l.Instances, l.Metrics)
	o.Outcomes = o.reserve(envs.Uint8, l.Instances)
	o.Restarts = o.reserve(envs.Uint8, l.Instances)
	o.Picture = o.reserve(envs.Uint8, l.Picture.Y, l.Picture.X, 3)
	return o
}

func (o *offsets) reserve(dtype envs.DType, shape ...int) region {
	r := region{Offset: o.bytes, Bytes: arena.Product(dtype.Size(), arena.Product(shape...)), DType: dtype.String(), Shape: shape}
	o.bytes = arena.Align(arena.Sum(o.bytes, r.Bytes), alignment)
	return r
}

// Bytes returns the size of the shared memory.
func (l Layout) Bytes() int { return l.offsets().bytes }

// InstanceBytes returns the shared memory that each instance adds, for the plan.
func (l Layout) InstanceBytes() int {
	unpadded := Layout{Instances: alignment, Observation: l.Observation, Action: l.Action, Metrics: l.Metrics}
	return unpadded.Bytes() / alignment
}

// View returns the arrays in a memory of Bytes bytes.
func (l Layout) View(mem []byte) Arrays {
	o := l.offsets()
	a := Arrays{
		Restarts: o.Restarts.in(mem),
		Choices:  arena.View[int32](o.Choices.in(mem)),
		Vectors:  arena.View[float32](o.Vectors.in(mem)),
		Rewards:  arena.View[float32](o.Rewards.in(mem)),
		Outcomes: arena.View[envs.Outcome](o.Outcomes.in(mem)),
		Metrics:  arena.View[float32](o.Metrics.in(mem)),
		Picture:  o.Picture.in(mem),
	}
	for _, field := range o.Observations {
		a.Observations = append(a.Observations, field.in(mem))
	}
	return a
}

// Instances returns the number of rows in each array.
func (a *Arrays) Instances() int { return len(a.Restarts) }

// BeginStep writes the restarts and the actions of a batch's instances from first on. The rewards and the outcomes
// start as they do in the batch.
func (a *Arrays) BeginStep(b *envs.Batch, first int) {
	n := a.Instances()
	clear(a.Rewards)
	clear(a.Outcomes)
	copy(a.Outcomes, b.Outcomes[first:])
	restarts, actions := b.Restart[first:][:n], b.Actions[first:][:n]
	for i, restart := range restarts {
		var flag byte
		if restart {
			flag = 1
		}
		a.Restarts[i] = flag
	}
	gather(a.Choices, actions, func(action *envs.Action) []int32 { return action.Choices })
	gather(a.Vectors, actions, func(action *envs.Action) []float32 { return action.Vector })
}

// gather writes one part of each action into a row. An instance that restarts may have none.
func gather[T any](rows []T, actions []envs.Action, part func(*envs.Action) []T) {
	width := len(rows) / len(actions)
	if width == 0 {
		return
	}
	for i := range actions {
		if values := part(&actions[i]); len(values) == 1 {
			rows[i*width] = values[0] // A call to copy costs more.
		} else {
			copy(rows[i*width:][:width], values)
		}
	}
}

// Observation returns one field of an instance's observation.
func (a *Arrays) Observation(instance, field int) []byte {
	size := len(a.Observations[field]) / a.Instances()
	return a.Observations[field][instance*size:][:size]
}
