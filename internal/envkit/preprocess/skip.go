package preprocess

import (
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
)

// frameSkip repeats each action for some of the env's steps, sums their rewards and shows the last frame.
//
// An Env steps all its instances together, so one whose episode ends early cannot sit out the rest.
// It is restarted in each of those steps instead. No action is thus taken in an episode that it was
// not chosen for, no reward is lost, and the policy sees every episode from its first frame.
type frameSkip struct {
	envs.Env
	steps int
	inner envs.Batch
	// spare takes the frames of those restarts where the caller must keep a truncated episode's last.
	spare []envs.Observation
}

func newFrameSkip(a *arena.Arena, env envs.Env, steps int, fields []envs.Field, n int) *frameSkip {
	return &frameSkip{
		Env:   env,
		steps: steps,
		inner: envs.Batch{
			Restart:      arena.Bools(a, label, n),
			Observations: make([]envs.Observation, n),
			Rewards:      arena.Take[float32](a, label, n),
			Outcomes:     arena.Take[envs.Outcome](a, label, n),
		},
		spare: takeFrames(a, fields, n, func(envs.Field) bool { return true }),
	}
}

func (s *frameSkip) Step(b *envs.Batch) error {
	inner := &s.inner
	inner.Actions, inner.Metrics = b.Actions, b.Metrics
	copy(inner.Restart, b.Restart)
	copy(inner.Observations, b.Observations)
	for range s.steps {
		clear(inner.Rewards)
		clear(inner.Outcomes)
		if err := s.Env.Step(inner); err != nil {
			return err
		}
		for i, outcome := range inner.Outcomes {
			if inner.Restart[i] {
				continue
			}
			b.Rewards[i] += inner.Rewards[i]
			b.Outcomes[i] = max(b.Outcomes[i], outcome) // A lost life stands, unless the episode ends.
			inner.Restart[i] = outcome >= envs.Terminated
			if outcome == envs.Truncated {
				inner.Observations[i] = s.spare[i]
			}
		}
	}
	return nil
}
