// Package trajectory owns the layout of a slot: one env's trajectory of T steps, in T+1 rows.
//
// Row t holds what the env showed at time t. For t < T it also holds the action taken there and
// the reward that this action caused. Row T is there to bootstrap from, and becomes row 0 of the
// env's next slot. Observations are stored raw, and a frame stack stores each frame once.
package trajectory

import (
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
)

// Layout gives the place of everything in a slot. It depends only on its arguments, so every
// process computes the same one.
type Layout struct {
	Fields    []envs.Field // the env's and then, with a recurrent state, the previous action and reward
	EnvFields int          // how many of them are the env's
	Action    envs.ActionSpace
	T         int // steps in a slot
	State     int // values in the recurrent state
	Extras    Extras
	Bytes     int // of a slot; a multiple of the cache line

	mask                                                    int // the index of the action mask among the fields, or -1
	frames                                                  []frames
	state, actions, logProbs, rewards, novelty, flags, ages span
	matches, metrics, trainingRewards, targets              span
}

// Extras say which optional parts a slot has.
type Extras struct {
	Novelty, Targets bool
	Tasks            int // that the header's Task counts; 0 in a run without any
	Opponents        int // past policies, for each of which there are Matches
	Metrics          int // that the env reports of each episode
}

type span struct{ start, end int }

// frames is a field's frames in time order. Those that row 0 stacks come before row 0's own.
type frames struct {
	start   int
	bytes   int // of one frame
	history int // frames before row 0
}

// NewLayout lays out slots of unroll steps for a valid spec, with room for a recurrent state of
// stateFloats values.
func NewLayout(spec envs.Spec, unroll, stateFloats int) *Layout {
	return newLayout(spec, unroll, stateFloats, Extras{})
}

func newLayout(spec envs.Spec, unroll, stateFloats int, extras Extras) *Layout {
	l := &Layout{
		Fields: spec.Observation, EnvFields: len(spec.Observation), Action: spec.Action,
		T: unroll, State: stateFloats, Extras: extras, Bytes: headerBytes,
	}
	var noveltySteps, targetSteps int
	if extras.Novelty {
		noveltySteps = unroll
	}
	if extras.Targets {
		targetSteps = unroll
	}
	l.mask = slices.IndexFunc(l.Fields, func(f envs.Field) bool { return f.Name == l.Action.Mask && f.Name != "" })
	if stateFloats > 0 {
		l.Fields = slices.Concat(l.Fields, PreviousActionReward(l.Action))
	}
	l.state = l.reserve(stateFloats, 4)
	l.actions = l.reserve(unroll*l.Action.Len(), 4)
	l.logProbs = l.reserve(unroll, 4)
	l.rewards = l.reserve(unroll, 4)
	l.novelty = l.reserve(noveltySteps, 4)
	l.matches = l.reserve(2*extras.Opponents, 4)
	l.metrics = l.reserve(unroll*extras.Metrics, 4)
	l.flags = l.reserve(unroll+1, 1)
	l.ages = l.reserve(unroll+1, 1)
	l.trainingRewards = l.reserve(unroll, 4)
	l.targets = l.reserve(targetSteps, targetBytes)
	for _, f := range l.Fields {
		l.Bytes = arena.Align(l.Bytes, 16) // SIMD loads read the frames.
		all := l.reserve((unroll+f.Frames())*f.Elements(), f.DType.Size())
		l.frames = append(l.frames, frames{start: all.start, bytes: f.Elements() * f.DType.Size(), history: f.Frames() - 1})
	}
	l.Bytes = arena.Align(l.Bytes, arena.CacheLine)
	return l
}

// WithUnroll returns the same layout for slots of another length.
func (l *Layout) WithUnroll(unroll int) *Layout {
	return newLayout(l.spec(), unroll, l.State, l.Extras)
}

// With returns the same layout with other extras.
func (l *Layout) With(extras Extras) *Layout { return newLayout(l.spec(), l.T, l.State, extras) }

func (l *Layout) spec() envs.Spec {
	return envs.Spec{Observation: l.Fields[:l.EnvFields], Action: l.Action}
}

func (l *Layout) reserve(elements, size int) span {
	start := arena.Align(l.Bytes, size)
	l.Bytes = start + elements*size
	return span{start: start, end: l.Bytes}
}

// Offsets say at which byte of a slot each array starts, for code that cannot use a Slot.
type Offsets struct {
	State, Actions, LogProbs, TrainingRewards, Targets, Flags, Ages int
	Mask                                                            int   // row 0's action mask, or 0 if there is none
	Task                                                            int   // or 0 if there are no tasks
	Frames                                                          []int // of each field: the oldest that row 0 stacks
}

// Offsets returns the layout as numbers.
func (l *Layout) Offsets() Offsets {
	o := Offsets{
		State:           l.state.start,
		Actions:         l.actions.start,
		LogProbs:        l.logProbs.start,
		TrainingRewards: l.trainingRewards.start,
		Targets:         l.targets.start,
		Flags:           l.flags.start,
		Ages:            l.ages.start,
	}
	if l.Extras.Tasks > 0 {
		o.Task = taskOffset
	}
	for field, f := range l.frames {
		o.Frames = append(o.Frames, f.start)
		if field == l.mask {
			o.Mask = f.start + f.history*f.bytes
		}
	}
	return o
}

// Slot returns slot i of a pool, in which slots lie one after the other.
func (l *Layout) Slot(pool []byte, i int) Slot {
	return Slot{layout: l, mem: pool[i*l.Bytes:][:l.Bytes]}
}
