package eval

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// size is how many envs are open at once. It does not change the result.
type size struct{ threads, envsEach int }

// fit returns the largest size within the memory limit, whose vectors are no larger than in training. Beyond one
// vector it takes at most half of the host's memory, since a run may be going on beside it.
func (p player) fit(spec *run.Spec, cpus int) (size, guard.Budget, error) {
	s := size{threads: min(cpus, Envs), envsEach: min(spec.Config.Actors.Envs, Envs)}
	// The envs have not been measured in their steps, but training has shown that so many vectors fit.
	if limit := p.budget(spec, s).Limit; spec.Env.Spec.Workers && !limit.IsTheMachines() {
		s.threads = min(s.threads, max(spec.Config.Actors.Count, 1))
	}
	for {
		b := p.budget(spec, s)
		switch total := b.Planned.Total(); {
		case s.threads > 1 && total > min(b.Limit.Usable(), spec.Host.Memory.Bytes/2):
			s.threads--
		case s.envsEach > 1 && total > b.Limit.Usable():
			s.envsEach /= 2
		default:
			return s, b, plan.CheckPlaying(spec, b, "an evaluation with one env at a time")
		}
	}
}

func (p player) budget(spec *run.Spec, s size) guard.Budget {
	a := arena.Counting()
	p.policy.NewActor(a, run.EnvRange{Count: s.envsEach})
	bytes := arena.Sum(p.policy.GraphBytes(s.envsEach), arena.Product(s.envsEach, p.policy.Layout.Bytes))
	for _, item := range a.Items() {
		bytes = arena.Sum(bytes, item.Bytes)
	}
	return plan.Playing(spec, s.threads, s.envsEach, arena.Sum(4*len(p.weights), arena.Product(s.threads, bytes)))
}
