// Package envs is the interface between impala and environments, and the registry that lets a
// config name them.
//
// An environment is vectorised: one Env steps many instances and writes their observations into
// buffers that the caller owns. Write a Single instead, and let Vectorize do the rest.
package envs

import "github.com/impala/impala/internal/base/arena"

// Env is a vector of instances of one environment. An actor's process has one or, with an inference server, two.
// `impala eval` runs several in one process. Each has a goroutine of its own.
type Env interface {
	// Step moves every instance on by one step. It should not allocate, and must not keep any
	// part of the batch: the observations lie elsewhere at the next call.
	Step(b *Batch) error
	// Close releases what the env holds.
	Close() error
}

// Batch carries one step of every instance. Each slice has an element for each instance.
type Batch struct {
	// Restart asks an instance to ignore its action, begin an episode and write that episode's
	// first observation. It is set at the first step and at the step after a Truncated one, and
	// with the options time_limit or frame_skip it may come at any step.
	Restart []bool
	// Actions are what the policy chose.
	Actions []Action

	// Observations are to be filled completely: they hold stale data.
	Observations []Observation
	// Rewards are to be set to what the actions earned, unclipped. They start at 0.
	Rewards []float32
	// Outcomes are to be set to how the steps ended. They start at Continue.
	Outcomes []Outcome
	// Metrics, unless it is nil, has for each instance a value for each of the Spec's Metrics. Those that stand when an episode
	// ends are recorded. Each episode starts with NaN, which is no value. An instance that restarts leaves them as they are.
	Metrics [][]float32
}

// Observation holds one frame of each field of the Spec, in its order.
type Observation [][]byte

// Values returns a field of an observation as elements of T, which must match its DType.
func Values[T int8 | int16 | int32 | int64 | uint8 | uint16 | float32 | float64](o Observation, field int) []T {
	return arena.View[T](o[field])
}

// Outcome is how a step ended.
type Outcome uint8

const (
	// Continue means that the episode goes on.
	Continue Outcome = iota
	// LifeLost means that the episode goes on, but later rewards do not count towards the value
	// of earlier states.
	LifeLost
	// Terminated means that the episode reached its end. The instance begins another at once,
	// and the observation is the first of that one.
	Terminated
	// Truncated means that a time limit cut the episode short. The observation is its last, and
	// the learner bootstraps from its value. The next step asks for a restart.
	Truncated
)
