package actors

import (
	"time"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/shm"
)

// Job is what every actor of a host is told. All its values are resolved, so an actor works out no default.
type Job struct {
	Env          run.Env
	CloseTimeout time.Duration
	Model        network.Settings
	UnrollSteps  int
	Extras       trajectory.Extras
	Exploration  exploration.Settings
	Int8         bool
	Served       bool // by an inference server
	SelfPlay     config.SelfPlay

	Schedule      string
	LagUpdates    int
	Ring          shm.Geometry
	WeightReaders int
	HeapBytes     int
}

// NewJob picks from a spec what its actors need. heapBytes is what the plan allows each of them on the Go heap.
func NewJob(s *run.Spec, heapBytes int) Job {
	return Job{
		Env:           s.Env,
		SelfPlay:      s.Config.SelfPlay,
		CloseTimeout:  s.Config.Actors.CloseTimeout,
		Model:         s.Config.Model,
		UnrollSteps:   s.Policy.Layout.T,
		Extras:        s.Policy.Layout.Extras,
		Exploration:   s.Policy.Exploration,
		Int8:          s.Policy.Int8,
		Served:        s.Inference != nil,
		Schedule:      s.Config.Learner.Schedule,
		LagUpdates:    s.Config.Learner.Lag,
		Ring:          s.Ring,
		WeightReaders: s.WeightReaders(),
		HeapBytes:     heapBytes,
	}
}

func (j Job) schedule() schedule.Schedule { return schedule.New(j.Schedule, j.LagUpdates) }

// policy rebuilds the spec's Policy in the actor's process.
func (j Job) policy() (run.Policy, error) {
	arch, err := network.NewArchitecture(j.Env.Spec, j.Model)
	if err != nil {
		return run.Policy{}, err
	}
	return run.Policy{Architecture: arch, Layout: arch.Layout(j.UnrollSteps).With(j.Extras), Exploration: j.Exploration, Int8: j.Int8, Agents: j.Env.Agents()}, nil
}

// env decodes the spec's env block in the actor's process.
func (j Job) env() (config.Env, error) {
	c, err := config.LoadNode(j.Env.HCL, []string{"actors.close_timeout=" + j.CloseTimeout.String()})
	if err != nil {
		return config.Env{}, err
	}
	return c.Env, nil
}

// assignment is what an actor's process reads from its standard input, as JSON. Its files follow the standard
// ones: the ring's, the past policies' if there are any, and then the weights' or the inference server's.
type assignment struct {
	Job   Job
	Actor int
	Envs  run.EnvRange
}
