package eval

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
)

// Envs is the number of envs in an evaluation: env i plays the episodes i, i+Envs and so on. It is
// part of what a seed means, and so cannot follow the machine.
const Envs = 128

// unrollSteps is short, since the envs stop only at the end of a slot. It changes nothing else.
const unrollSteps = 8

// player plays whole episodes with fixed weights.
type player struct {
	config   *config.Config
	env      run.Env
	family   envs.Config // opens the envs, before their preprocessing
	policy   run.Policy
	weights  run.LocalWeights
	progress *progress
}

func newPlayer(spec *run.Spec, weights run.LocalWeights, greedy bool) player {
	policy := spec.Policy
	policy.Layout = policy.Layout.WithUnroll(unrollSteps)
	policy.Greedy = greedy
	policy.Int8 = false // A score is that of the policy that was learned, and that an export has.
	return player{
		config:   spec.Config,
		env:      spec.Env,
		family:   evaluated{config: spec.Config.Env.Settings, spec: spec.Env.RawSpec},
		policy:   policy,
		weights:  weights,
		progress: &progress{},
	}
}

// playAll cuts the envs into vectors, and plays one on each thread at a time.
func (p player) playAll(ctx context.Context, total int, s size) ([]trajectory.Episode, error) {
	episodes := make([]trajectory.Episode, total)
	n := min(total, Envs)
	vectors := min(n, arena.Align(arena.CeilDiv(n, s.envsEach), s.threads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.threads)
	for v := 0; v < vectors && ctx.Err() == nil; v++ {
		first, end := v*n/vectors, (v+1)*n/vectors
		group.Go(func() error {
			// Every env plays total/n episodes, and the first total%n envs play one more.
			quota := (end-first)*(total/n) + max(0, min(total%n, end)-first)
			played, err := p.play(ctx, first, end-first, quota)
			for i, ofEnv := range played {
				for turn, episode := range ofEnv {
					episodes[turn*n+first+i] = episode
				}
			}
			return err
		})
	}
	return episodes, group.Wait()
}

// play runs an ordinary actor for n envs until they have played so many episodes, and returns each env's.
func (p player) play(ctx context.Context, first, n, episodes int) (_ [][]trajectory.Episode, err error) {
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	envRange := run.EnvRange{First: first, Count: n, Seed: rng.Derive(uint64(p.config.Seed), rng.Evaluation, 0)}
	actor := p.policy.NewActor(a, envRange)
	pool := arena.Take[byte](a, "slots", n, p.policy.Layout.Bytes)
	if a.Err() != nil {
		return nil, a.Err()
	}

	envConfig := p.config.Env
	envConfig.Settings = p.family
	env, err := run.OpenEnvs(ctx, envConfig, p.env.RawSpec.Observation, envRange)
	if setting, ok := errors.AsType[*envs.SettingError](err); ok {
		return nil, run.EnvError(p.config, setting)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Close()) }()

	c := &collector{layout: p.policy.Layout, pool: pool, played: make([][]trajectory.Episode, n), total: episodes, progress: p.progress}
	ring := cyclic.NewRing(pool, n)
	ring.OnSubmit = c.collect
	err = actor.Run(ctx, env, ring, p.weights)
	if c.collected < c.total {
		return nil, err
	}
	return c.played, nil
}

// collector keeps a fixed quota of episodes from each env. Taking the first to end, from whichever env, would
// favour short ones.
type collector struct {
	layout           *trajectory.Layout
	pool             []byte
	played           [][]trajectory.Episode // by each env
	total, collected int
	progress         *progress
}

// collect keeps the episodes that ended in a slot of each env, and reports whether more are needed.
func (c *collector) collect(slots []int32) (more bool) {
	for env, index := range slots {
		quota := (c.total + len(slots) - 1 - env) / len(slots)
		slot := c.layout.Slot(c.pool, int(index))
		running := slot.Episodes(func(e trajectory.Episode, _ int) {
			if len(c.played[env]) < quota {
				c.played[env] = append(c.played[env], e)
				c.collected++
				c.progress.episodes.Add(1)
			}
		})
		c.progress.addSlot(slot.Steps(), running.Length)
	}
	return c.collected < c.total
}
