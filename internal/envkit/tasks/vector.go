package tasks

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/envkit/autoreset"
)

// Of returns the task of an env, by its global id. The envs take the tasks in turn, so any run of them has its share of
// each. All agents of a game have the same. Either count may be 0, which is as 1.
func Of(env, agents, tasks int) int { return env / max(agents, 1) % max(tasks, 1) }

// Vector is an envs.Env whose instances belong to several others.
type Vector struct{ parts []*part }

type part struct {
	envs.Env
	name      string
	instances []int // of the vector
	batch     envs.Batch
	metrics   [][]float32 // for the batch, if the vector's has any
	// mustRestart says that its latest step asks for one in which it only restarts instances.
	mustRestart bool
}

// Add gives a task's env some of the vector's instances. Close will close it.
func (v *Vector) Add(name string, env envs.Env, instances []int) {
	n := len(instances)
	v.parts = append(v.parts, &part{Env: env, name: name, instances: instances, metrics: make([][]float32, n), batch: envs.Batch{
		Restart: make([]bool, n), Actions: make([]envs.Action, n), Observations: make([]envs.Observation, n),
		Rewards: make([]float32, n), Outcomes: make([]envs.Outcome, n),
	}})
}

// Step implements envs.Env.
func (v *Vector) Step(b *envs.Batch) error {
	onlyRestarts := slices.ContainsFunc(v.parts, func(p *part) bool { return p.mustRestart })
	for _, p := range v.parts {
		if onlyRestarts && !p.mustRestart {
			p.sitOut(b)
		} else if err := p.step(b); err != nil {
			return fmt.Errorf("the task %q: %w", p.name, err)
		}
	}
	return nil
}

func (p *part) step(b *envs.Batch) error {
	own := &p.batch
	for i, at := range p.instances {
		own.Restart[i], own.Actions[i], own.Observations[i] = b.Restart[at], b.Actions[at], b.Observations[at]
		own.Rewards[i], own.Outcomes[i] = b.Rewards[at], b.Outcomes[at]
	}
	if b.Metrics != nil {
		own.Metrics = p.metrics
		for i, at := range p.instances {
			own.Metrics[i] = b.Metrics[at]
		}
	}
	if err := p.Step(own); err != nil {
		return err
	}
	for i, at := range p.instances {
		b.Rewards[at], b.Outcomes[at] = own.Rewards[i], own.Outcomes[i]
	}
	p.mustRestart = slices.Contains(own.Outcomes, autoreset.TruncatedAndReset)
	return nil
}

// sitOut puts off the part's restarts, since it may be unable to have its other instances wait.
func (p *part) sitOut(b *envs.Batch) {
	for _, at := range p.instances {
		if b.Restart[at] {
			b.Outcomes[at] = autoreset.Away
		}
	}
}

// Close closes the parts side by side, since each may take all of actors.close_timeout.
func (v *Vector) Close() error {
	errs := make([]error, len(v.parts))
	var closing sync.WaitGroup
	for i, p := range v.parts {
		closing.Go(func() { errs[i] = p.Close() })
	}
	closing.Wait()
	return errors.Join(errs...)
}
