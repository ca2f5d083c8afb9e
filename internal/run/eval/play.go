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
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// player plays whole episodes with fixed weights.
type player struct {
	config   *config.Config
	env      run.Env
	policy   run.Policy
	weights  run.LocalWeights
	progress *progress

	seats    int              // that it takes in turn against an opponent, or else 1
	opponent run.LocalWeights // nil for random moves
	task     config.Task      // that inTask has chosen
}

func newPlayer(spec *run.Spec, weights run.LocalWeights, greedy bool) player {
	policy := spec.Policy.ForEvaluation(spec.Env, greedy)
	return player{config: spec.Config, env: spec.Env, policy: policy, weights: weights, progress: &progress{}, seats: 1}
}

// inTask returns a player of one task.
func (p player) inTask(task int) player {
	p.task = p.config.Env.Tasks()[task]
	p.task.Settings = evaluated{config: p.task.Settings, spec: p.env.Tasks[task].Raw}
	p.env = p.env.OfTask(task)
	return p
}

// agents returns how many of an actor's envs play one episode.
func (p player) agents() int { return max(p.env.Agents(), 1) }

// playAll cuts the envs into vectors, and plays one on each thread at a time.
func (p player) playAll(ctx context.Context, total int, s plan.Vectors) ([]episode, error) {
	episodes := make([]episode, total)
	n := min(total, run.EvaluationEnvs)
	vectors := min(n, arena.Align(arena.CeilDiv(n, s.EnvsEach), s.Threads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Threads)
	for v := 0; v < vectors && ctx.Err() == nil; v++ {
		first, end := v*n/vectors, (v+1)*n/vectors
		group.Go(func() error {
			// Every env plays total/n episodes, and the first total%n envs play one more.
			quota := (end-first)*(total/n) + max(0, min(total%n, end)-first)
			played, err := p.play(ctx, first, end-first, quota)
			for i, ofEnv := range played {
				for turn, e := range ofEnv {
					episodes[turn*n+first+i] = e
				}
			}
			return err
		})
	}
	return episodes, group.Wait()
}

// play runs an ordinary actor for n envs or games until they have played so many episodes, and returns each one's.
func (p player) play(ctx context.Context, first, n, episodes int) (_ [][]episode, err error) {
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	envRange := run.EnvRange{First: first * p.agents(), Count: n * p.agents(), Seed: rng.Derive(uint64(p.config.Seed), rng.Evaluation, 0)}
	pool := arena.Take[byte](a, "slots", envRange.Count, p.policy.Layout.Bytes)
	c := &collector{player: p, pool: pool, first: first, played: make([][]episode, n), begun: make([]int, n), total: episodes}
	actor := p.policy.NewActor(a, envRange, c)
	if a.Err() != nil {
		return nil, a.Err()
	}

	env, err := p.env.Open(ctx, []config.Task{p.task}, envRange)
	if setting, ok := errors.AsType[*envs.SettingError](err); ok {
		return nil, run.EnvError(p.config, setting)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Close()) }()

	ring := cyclic.NewRing(pool, envRange.Count)
	ring.OnSubmit = c.collect
	err = actor.Run(ctx, env, ring, p.weights)
	if c.collected < c.total {
		return nil, err
	}
	return c.played, nil
}
