package eval

import (
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// fit returns the most envs at once that are within the memory limit. Beyond one
// vector it takes at most half of the host's memory, since a run may be going on beside it.
func (p player) fit(spec *run.Spec, cpus int) (plan.Evaluation, error) {
	v := plan.Vectors{Threads: min(cpus, run.EvaluationEnvs), EnvsEach: p.env.EvaluatedTogether(spec.Config.Actors.Envs, false)}
	// The envs have not been measured in their steps, but training has shown that so many vectors fit.
	if spec.Env.Spec.Workers && !p.budget(spec, v).Limit.IsTheMachines() {
		v.Threads = min(v.Threads, max(spec.Config.Actors.Count, 1))
	}
	for {
		b := p.budget(spec, v)
		switch total := b.Planned.Total(); {
		case v.Threads > 1 && total > min(b.Limit.Usable(), spec.Host.Memory.Bytes/2):
			v.Threads--
		case v.EnvsEach > 1 && total > b.Limit.Usable():
			v.EnvsEach /= 2
		default:
			return plan.Evaluation{Vectors: v, Budget: b}, plan.CheckPlaying(spec, b, "an evaluation with one env at a time")
		}
	}
}

func (p player) budget(spec *run.Spec, v plan.Vectors) guard.Budget {
	return plan.Evaluating(spec, p.env, p.policy, len(p.weights)+len(p.opponent), v)
}
