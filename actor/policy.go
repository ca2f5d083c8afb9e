package actor

import (
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Policy computes the distribution over actions for each of an actor's envs. The actor samples from
// them itself, so an env's random stream does not depend on where or how inference runs.
type Policy interface {
	// Infer reads the window, which has one row from each env that is to act, and moves each sequence's recurrent
	// state past that row. A policy that holds weights of its own ignores the given ones.
	//
	// It calls emit once for each sequence, on the caller's goroutine, with the distribution's parameters and
	// the version of the weights behind them. They need to be valid only during that call. Infer
	// returns emit's first error, and should not allocate.
	Infer(weights Weights, window trajectory.Window, emit func(env int, params distribution.Row, version int64) error) error
}
