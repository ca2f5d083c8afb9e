package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// EvaluationEnvs is the number of envs, or of games, in an evaluation: env i plays the episodes i, i+EvaluationEnvs and so on.
// It is part of what a seed means, and so cannot follow the machine.
const EvaluationEnvs = 128

// Evaluation is what has been probed for the evaluations in training.
type Evaluation struct {
	HCL string // a whole config, under which a checkpoint of the run plays
	Env Env
}

// probeEvaluation refuses an evaluation block that could not work, so that no run finds that out hours in.
func probeEvaluation(ctx context.Context, s *Spec) (*Evaluation, error) {
	c, settings := s.Config, s.Config.Evaluation
	e := &Evaluation{HCL: s.HCL, Env: s.Env}
	if len(settings.Env) > 0 {
		other, err := probeEvaluatedEnv(ctx, s)
		if problems, ok := errors.AsType[config.Problems](err); ok {
			return nil, c.Problem("evaluation.env", problems[0].Message)
		} else if err != nil {
			return nil, fmt.Errorf("evaluation.env: %w", err)
		}
		c.SettleEvaluation(other.Config)
		e = &Evaluation{HCL: other.HCL, Env: other.Env}
	}
	figures := []string{"return_mean"}
	for _, name := range e.Env.Spec.Metrics {
		figures = append(figures, metrics.InfoPrefix+name)
	}
	switch {
	case e.Env.Spaces() != s.Env.Spaces():
		return nil, c.Problem("evaluation.env", fmt.Sprintf("its spaces are %s, but the policy is trained on %s", e.Env.Spaces(), s.Env.Spaces()))
	case settings.Opponent != "" && e.Env.Agents() < 2:
		return nil, c.Problem("evaluation.opponent", "the env has one agent, so there is no seat for an opponent")
	case settings.Best != "" && !slices.Contains(figures, settings.Best):
		return nil, c.Problem("evaluation.best", fmt.Sprintf(`must be "return_mean", or %q and one of env.metrics, not %q; %s`,
			metrics.InfoPrefix, settings.Best, suggest.Hint(settings.Best, figures)))
	}
	return e, nil
}

func probeEvaluatedEnv(ctx context.Context, s *Spec) (*Spec, error) {
	c, err := s.Config.Evaluated()
	if err != nil {
		return nil, err
	}
	return ProbeEnv(ctx, c, s.Host)
}

// EvaluatedTogether returns the most envs or games that an evaluation puts into one vector. Each vector starts a worker anew, so
// that is more than an actor has if they are small games, or if they are small and mayGrow.
func (e Env) EvaluatedTogether(actorsEnvs int, mayGrow bool) int {
	const games, maxBytes = 32, 64 << 20
	agents := max(e.Agents(), 1)
	n := min(arena.CeilDiv(actorsEnvs, agents), EvaluationEnvs)
	fitting := maxBytes / max(e.Bytes(2*agents)-e.Bytes(agents), 1)
	switch {
	case e.Agents() > 0:
		return max(n, min(games, fitting))
	case mayGrow && e.Spec.Workers:
		return max(n, min(EvaluationEnvs, fitting))
	}
	return n
}

// ForEvaluation returns the policy as an evaluation plays it.
func (p Policy) ForEvaluation(env Env, greedy bool) Policy {
	// It is short, since the envs stop only at the end of a slot. It changes nothing else.
	const unroll = 8
	p.Layout = p.Layout.WithUnroll(unroll).With(trajectory.Extras{Novelty: p.Layout.Extras.Novelty, Metrics: len(env.Spec.Metrics)})
	p.Greedy = greedy
	p.Int8 = false // A score is that of the policy that was learned, and that an export has.
	p.Agents = env.Agents()
	return p
}
