package plan

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
)

// Vectors is how many envs or games an evaluation has open at once: a vector on each thread. It does not change the result.
type Vectors struct{ Threads, EnvsEach int }

// Evaluating returns the budget of a process that plays with a policy, and holds so many weights.
func Evaluating(spec *run.Spec, env run.Env, policy run.Policy, weights int, v Vectors) guard.Budget {
	a := arena.Counting()
	envs := v.EnvsEach * max(env.Agents(), 1)
	policy.NewActor(a, run.EnvRange{Count: envs}, nil)
	bytes := arena.Sum(policy.GraphBytes(envs), arena.Product(envs, policy.Layout.Bytes))
	for _, item := range a.Items() {
		bytes = arena.Sum(bytes, item.Bytes)
	}
	// It plays one task at a time.
	largest := *spec
	largest.Env = env.OfTask(0)
	for task := range env.Tasks {
		if other := env.OfTask(task); other.Bytes(envs) > largest.Env.Bytes(envs) {
			largest.Env = other
		}
	}
	return Playing(&largest, v.Threads, envs, arena.Sum(4*weights, arena.Product(v.Threads, bytes)))
}

// Evaluation is the part of a run's plan for the process that evaluates in training.
type Evaluation struct {
	Vectors Vectors
	Budget  guard.Budget
}

// addEvaluation adds that process, which runs beside all the others.
func (p *Plan) addEvaluation() {
	s := p.spec
	if s.Evaluation == nil {
		return
	}
	settings, env := s.Config.Evaluation, s.Evaluation.Env
	ofTask := arena.Align(arena.CeilDiv(settings.Episodes, len(env.Tasks)), max(env.Agents(), 1))
	v := Vectors{Threads: min(settings.Threads, ofTask)}
	// The probe has measured the envs in their steps. A user who gives each an actor may know that they cannot share a process.
	mayGrow := s.Config.Actors.Envs > 1 || !s.Config.Given("actors.envs")
	v.EnvsEach = min(env.EvaluatedTogether(s.Config.Actors.Envs, mayGrow), arena.CeilDiv(ofTask, v.Threads))
	budget := Evaluating(s, env, s.Policy.ForEvaluation(env, settings.Greedy), s.Policy.Architecture.Len(), v)
	p.evaluation = Evaluation{Vectors: v, Budget: budget}

	workers := budget.Planned.Workers
	if s.Actors.Count > 0 { // Their libraries are the same pages.
		workers -= min(s.Env.Spec.LibraryBytes, env.Spec.LibraryBytes, workers)
	}
	follows := Settings{"evaluation.threads", "evaluation.episodes", "actors.envs"}
	p.add(Item{Role: Actors, Label: "evaluation", Bytes: budget.Planned.Actors, Estimate: true, Settings: follows})
	p.add(Item{Role: Workers, Label: "evaluation", Bytes: workers, Estimate: true, Settings: follows})
}

// Evaluation returns what that process is held to.
func (p *Plan) Evaluation() Evaluation {
	return Evaluation{Vectors: p.evaluation.Vectors, Budget: p.Budget().ShareWith(p.evaluation.Budget)}
}
