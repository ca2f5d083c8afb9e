package eval

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// size is how many envs or games are open at once. It does not change the result.
type size struct{ threads, envsEach int }

// fit returns the largest size within the memory limit, whose vectors are no larger than in training, unless they are of small games. Beyond one
// vector it takes at most half of the host's memory, since a run may be going on beside it.
func (p player) fit(spec *run.Spec, cpus int) (size, guard.Budget, error) {
	s := size{threads: min(cpus, Envs), envsEach: min(arena.CeilDiv(spec.Config.Actors.Envs, p.agents()), Envs)}
	if p.env.Agents() > 0 { // A game takes several of an actor's envs, and each vector starts a worker anew.
		const games, maxBytes = 32, 64 << 20
		ofGame := p.env.Bytes(2*p.agents()) - p.env.Bytes(p.agents())
		s.envsEach = max(s.envsEach, min(games, maxBytes/max(ofGame, 1)))
	}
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
	envs := s.envsEach * p.agents()
	p.policy.NewActor(a, run.EnvRange{Count: envs}, nil)
	bytes := arena.Sum(p.policy.GraphBytes(envs), arena.Product(envs, p.policy.Layout.Bytes))
	for _, item := range a.Items() {
		bytes = arena.Sum(bytes, item.Bytes)
	}
	// It plays one task at a time.
	largest := *spec
	largest.Env = spec.Env.OfTask(0)
	for task := range spec.Env.Tasks {
		if env := spec.Env.OfTask(task); env.Bytes(envs) > largest.Env.Bytes(envs) {
			largest.Env = env
		}
	}
	return plan.Playing(&largest, s.threads, envs, arena.Sum(4*(len(p.weights)+len(p.opponent)), arena.Product(s.threads, bytes)))
}
