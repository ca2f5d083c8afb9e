// Package stages runs each part of a run alone, in this process, so that a benchmark can time it.
package stages

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/shm"
)

// Meter is called after each iteration of a stage with its env steps, and says whether to run another.
type Meter func(steps int) (more bool)

// Stages are the parts of a run. Each method runs one for as long as a Meter says.
type Stages struct {
	spec     *run.Spec
	gpu      cuda.GPU
	arena    *arena.Arena
	envRange run.EnvRange // of one actor
	env      envs.Env
	weights  run.LocalWeights
	sample   []byte // a slot for each of those envs, which the policy has filled
}

// Open starts one actor's envs, and plays a trajectory in each. Close must follow.
func Open(ctx context.Context, spec *run.Spec) (*Stages, error) {
	gpu, err := run.CheckGPU(spec.Config, hclog.FromContext(ctx))
	if err != nil {
		return nil, err
	}
	a := arena.New()
	s := &Stages{
		spec:     spec,
		gpu:      gpu,
		arena:    a,
		envRange: run.EnvRange{Count: spec.Actors.EnvsEach, Seed: uint64(spec.Config.Seed)},
		weights:  arena.Take[float32](a, arena.Weights, spec.Policy.Architecture.Len()),
		sample:   arena.Take[byte](a, "slots", spec.Actors.EnvsEach, spec.Policy.Layout.Bytes),
	}
	if err := s.playSample(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stages) playSample(ctx context.Context) (err error) {
	arch := s.spec.Policy.Architecture
	dev := cpu.New(s.arena, s.spec.Policy.Layout, 0, 1)
	params := dev.Borrow(arch.Len())
	converter := network.NewLayoutConverter(s.arena, dev, arch)
	if err := dev.Open(); err != nil {
		return err
	}
	dev.Lend(params, s.weights)
	if err := s.initialize(ctx, converter, params); err != nil {
		return err
	}
	s.env, err = s.spec.Env.Open(ctx, s.spec.Config.Env.Tasks(), s.envRange)
	if err != nil {
		return err
	}
	return s.act(ctx, s.env, func(int) bool { return false })
}

// initialize gives the policy the weights that the run would start with. The kernels' speed follows them.
func (s *Stages) initialize(ctx context.Context, converter *network.LayoutConverter, params device.Buffer) error {
	c := s.spec.Config
	if c.InitFrom == "" {
		return converter.Initialize(params, uint64(c.Seed))
	}
	f, err := saved.Choice{Path: c.InitFrom}.Open(hclog.FromContext(ctx))
	if err != nil {
		return err
	}
	defer f.Close()
	return saved.LoadModel(f, converter, s.spec, params)
}

// Close ends the envs.
func (s *Stages) Close() (err error) {
	if s.env != nil {
		err = s.env.Close()
	}
	return errors.Join(err, s.arena.Close())
}

// Inference is all that an actor does but step its envs. The sample keeps its observations.
func (s *Stages) Inference(ctx context.Context, meter Meter) error {
	return s.act(ctx, noopEnv{}, meter)
}

// noopEnv is an env that does nothing.
type noopEnv struct{}

func (noopEnv) Step(*envs.Batch) error { return nil }
func (noopEnv) Close() error           { return nil }

// act fills the sample again and again.
func (s *Stages) act(ctx context.Context, env envs.Env, meter Meter) (err error) {
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	actor := s.spec.Policy.NewActor(a, s.envRange, nil)
	if a.Err() != nil {
		return a.Err()
	}
	ring := cyclic.NewRing(s.sample, s.envRange.Count)
	ring.OnSubmit = func(slots []int32) bool { return meter(s.steps(len(slots))) }
	if err := actor.Run(ctx, env, ring, s.weights); !errors.Is(err, shm.ErrStopped) {
		return err
	}
	return nil
}

// Learner takes updates on the sample, with the run's threads or GPU, and copies out the weights after each.
func (s *Stages) Learner(meter Meter) (err error) {
	options := s.spec.Learner.Options
	options.Optimizer.LearningRate = 0 // the same work, but no number of updates on one sample can diverge
	a := arena.New()
	dev := s.spec.Learner.Device.New(a, s.gpu, options)
	l := learner.New(a, dev, options)
	defer func() { err = errors.Join(err, dev.Close(), a.Close()) }()
	if err := run.OpenDevice(s.spec, dev); err != nil {
		return err
	}
	run.PinShared(dev, s.sample, arena.View[byte](s.weights), hclog.NewNullLogger())
	dev.Write(l.Params(), s.weights)
	ring := cyclic.NewRing(s.sample, s.envRange.Count)
	more := true
	observe := func(u *learner.Update) { more = meter(int(u.Steps)) }
	for more && err == nil {
		err = l.Learn(ring, &s.weights, observe)
	}
	return err
}

// steps returns the number of env steps in so many trajectories.
func (s *Stages) steps(trajectories int) int { return trajectories * s.spec.Policy.Layout.T }
