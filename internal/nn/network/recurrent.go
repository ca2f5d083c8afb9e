package network

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// core is a recurrent core with its memory. It knows one time step, and unrolled takes it through a window.
// It resets its state where an episode starts.
//
// The state that enters row i is in row i of the core's buffers, which have one time step more than the window.
type core interface {
	// loadState reads the state in which each sequence of the staged window starts.
	loadState()
	// readStates writes the states that enter the rows from first on to the core's own part of each sequence's state.
	readStates(first int, into []trajectory.Sequence, scratch []float32) error

	// beginForward computes, for all rows at once, what does not depend on the state.
	beginForward(e extent)
	forwardStep(step device.Rows)

	// beginBackward clears the gradient of the state that enters the time step after the last.
	beginBackward(afterLast device.Rows)
	backwardStep(step device.Rows)
	// endBackward computes the gradients of the parameters and of the input, for all rows at once.
	endBackward(e extent)
}

// reserveState gives a core n values of the recurrent state, and returns their offset.
func (a *Architecture) reserveState(n int) int {
	offset := a.stateLen
	a.stateLen += n
	return offset
}

// StateScratchLen returns the room that Network.ReadStates needs for so many sequences.
func (a *Architecture) StateScratchLen(sequences int) int {
	return arena.Product(sequences, arena.Align(a.stateLen, device.Panel))
}

// unroll returns the pass of a core, whose state the network will load and read.
func (b *builder) unroll(c core) pass {
	b.cores = append(b.cores, c)
	return unrolled{c}
}

// unrolled is backpropagation through time.
type unrolled struct{ core }

func (u unrolled) forward(e extent) {
	u.beginForward(e)
	for first := 0; first < e.rows; first += e.sequences {
		u.forwardStep(device.Rows{First: first, N: e.sequences})
	}
}

func (u unrolled) backward(e extent) {
	u.beginBackward(device.Rows{First: e.rows, N: e.sequences})
	for first := e.rows - e.sequences; first >= 0; first -= e.sequences {
		u.backwardStep(device.Rows{First: first, N: e.sequences})
	}
	u.endBackward(e)
}
