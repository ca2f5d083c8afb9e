// Package device is the interface below the network's layers and the update loop, which are
// written once against it.
//
// Operations name memory by Buffer, never by pointer, and take effect in the order of the calls.
// They may return before they have run, so only those that wait, Read and Sync, return an error.
// None allocates.
package device

import (
	"errors"

	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/vtrace"
)

// ErrFailed is the cause of an error after which a device's memory is lost.
var ErrFailed = errors.New("the device has failed")

// Device holds a network's memory and computes on it. One goroutine uses it.
type Device interface {
	// Alloc takes a zeroed buffer with the product of dims values from the device's arena. The label
	// names it in the plan.
	Alloc(label string, dims ...int) Buffer
	// NewLayer makes a layer ready to run. Like Alloc, it is for construction only. If the device does not
	// implement that kind of layer, Open fails.
	NewLayer(d Description) Layer

	// Write copies from the host. src may be reused on return.
	Write(dst Buffer, src []float32)
	// Read copies to the host, once everything before it has run.
	Read(dst []float32, src Buffer) error
	// Zero clears a buffer.
	Zero(b Buffer)

	// Stage makes w the window that the operations from here to ClippedLoss work on. Its slots must stay as
	// they are until the next Sync.
	Stage(w trajectory.Window)
	// Observe writes one field of each row as trajectory.Decode does, with its stacked frames oldest first.
	// Row i goes to x at i·pitch. With a border, each frame is an image, and goes inside such a one.
	Observe(field int, x Buffer, pitch, border int)
	// ObserveClasses is Observe for a field with classes, which it writes as their int32 values and not as one-hot.
	// The rows follow each other in x.
	ObserveClasses(field int, x Buffer)
	// Normalize standardises each row of x, which is as long as mean:
	// x = (x − mean) / √(variance + VarianceFloor), within ±MaxDeviations.
	Normalize(x, mean, variance Buffer)
	// Evaluate fills an evaluation from the heads, and from the window's actions, behaviour
	// log-probabilities, training rewards and flags.
	Evaluate(h Heads, e Evaluation, discount float32)
	// NormalizeRewards changes an evaluation's rewards in one task to suit values that PopArt has normalised.
	NormalizeRewards(e Evaluation, task int, scale popart.Scale)
	// VTrace computes the returns from the evaluation.
	VTrace(p vtrace.Params, v VTrace)
	// ClipAdvantages gives IMPALA a trust region like PPO's. It zeroes the advantage of each step whose ratio π/μ is
	// outside 1 ± clip, on the side to which that advantage would move it further.
	ClipAdvantages(v VTrace, clip float32)
	// Loss writes the heads' gradient of IMPALA's loss for each step, and adds to the Totals.
	Loss(h Heads, r Returns, c Costs)
	// ClippedLoss is Loss for PPO, from the slots' Targets. Every row of the window is a step.
	ClippedLoss(h Heads, c ClippedLoss)
	// Optimize clips the gradient and takes a step. If the gradient's norm is not SafeToSquare, it
	// changes nothing.
	Optimize(o Optimizer)
	// Rescale changes one output of a dense layer.
	Rescale(r Rescale)

	// Sync waits for every operation, and returns the totals and the first error since the last Sync.
	Sync() (Totals, error)

	// Open ends the construction. The operations may follow.
	Open() error
	// PinShared follows Open. It names the pool whose slots Stage will get, and the memory into which Read
	// will publish the weights, so that a device with memory of its own can reach both with no copy on the
	// host. They must lie outside the Go heap until Close. After an error the device works, but more slowly.
	PinShared(pool, weights []byte) error
	// Close gives back what the device holds outside its arena. It comes before the arena's Close.
	Close() error
}

// Buffer is a range of float32 values within one allocation of a device.
type Buffer struct{ Allocation, Offset, Len int }

// Slice returns n values of b from offset on.
func (b Buffer) Slice(offset, n int) Buffer {
	return Buffer{Allocation: b.Allocation, Offset: b.Offset + offset, Len: n}
}

// The constants of Normalize, which are those of Stable-Baselines3's VecNormalize.
const (
	VarianceFloor = 1e-8
	MaxDeviations = 10
)

// Head is one output of a network: some values for each row, with their gradient.
type Head struct {
	Values, Gradient Buffer
	Pitch            int // It is the distance from one row to the next.
}

// Heads are the network's outputs. The action space of the device's layout says what Policy holds.
//
// For a categorical policy it is the logits of each choice in turn. The choices are independent, so their
// log-probabilities and entropies add up. An option that the row's mask rules out has a probability
// of 0, a log-probability of MaskedLogProb and no gradient. A mask that rules out a whole choice is
// ignored for that choice.
//
// For a vector, the logits are followed by the means of independent Gaussians, and LogStd has the logarithms of
// their standard deviations. Those count as no less than MinLogStd and no more than MaxLogStd, and
// outside that range they get only a gradient that leads back.
type Heads struct {
	Policy, Value, LogStd Head
	// ValueOutputs, if it is more than 1, says that Value has an output for each task. A row's value is that of its
	// slot's task, and the others get a gradient of 0.
	ValueOutputs int
}

// The limits of the Heads.
const (
	MaskedLogProb = -1e30
	MinLogStd     = -10
	MaxLogStd     = 5
)
