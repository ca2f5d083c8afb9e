package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/plan"
)

const (
	// finalists are measured again, since the fastest of many short trials has had luck.
	finalists = 3
	// tie is the share of the best rate within which the least memory wins.
	tie = 0.02
)

// Sweep is the trials of some numbers of actors and envs, fastest first, and the settings to take.
type Sweep struct {
	Trials []*Trial `json:"trials"`
	Best   []string `json:"best"` // for --set
}

// Trial is one choice of actors and envs.
type Trial struct {
	Actors       int  `json:"actors"`
	Envs         int  `json:"envs"`
	Given        bool `json:"given"` // the config's own
	PlannedBytes int  `json:"planned_bytes"`
	Whole
	Repeats []Whole `json:"repeats"`

	subject subject
}

func (t *Trial) settings() []string {
	return []string{fmt.Sprint("actors.count=", t.Actors), fmt.Sprint("actors.envs=", t.Envs)}
}

// Search tries each choice briefly, and then the fastest few and the config's own in turns. It leaves out
// what the config refuses, what does not fit the memory, and what would make the policy lag large.
func Search(ctx context.Context, c *config.Config, o Options) (*Sweep, error) {
	trials, err := candidates(ctx, c, host.CPUs())
	if err != nil {
		return nil, err
	}
	for _, t := range trials {
		if err := t.try(ctx, Options{Duration: o.Duration / 2}); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(trials, faster)
	var final, rest []*Trial
	for i, t := range trials {
		if i < finalists || t.Given {
			t.Repeats = nil
			final = append(final, t)
		} else {
			rest = append(rest, t)
		}
	}
	for range o.Repeats {
		for _, t := range final {
			if err := t.try(ctx, o); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(final, faster)
	return &Sweep{Trials: append(final, rest...), Best: choose(final).settings()}, nil
}

func (t *Trial) try(ctx context.Context, o Options) error {
	whole, err := t.subject.train(ctx, o.Duration)
	if err != nil {
		return fmt.Errorf("with %d actors of %d envs: %w", t.Actors, t.Envs, err)
	}
	t.Repeats = append(t.Repeats, whole)
	t.Whole = medians(t.Repeats)
	hclog.FromContext(ctx).Info("measured", "actors", t.Actors, "envs_each", t.Envs, "steps_per_second", int(whole.StepsPerSecond))
	return nil
}

func faster(a, b *Trial) int { return cmp.Compare(b.StepsPerSecond, a.StepsPerSecond) }

// choose returns the trial with the least memory among those that tie for fastest. trials are sorted, fastest first.
func choose(trials []*Trial) *Trial {
	tied := slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.StepsPerSecond < (1-tie)*trials[0].StepsPerSecond })
	return slices.MinFunc(tied, func(a, b *Trial) int { return cmp.Compare(a.PlannedBytes, b.PlannedBytes) })
}

// candidates starts with the config's own choice. More actors than CPUs suit envs that wait.
func candidates(ctx context.Context, c *config.Config, cpus int) ([]*Trial, error) {
	given, err := prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	trials := []*Trial{{Actors: given.spec.Config.Actors.Count, Envs: given.spec.Config.Actors.Envs, Given: true, PlannedBytes: given.plan.HostBytes, subject: given}}
	for _, actors := range []int{(cpus + 3) / 4, (cpus + 1) / 2, (3*cpus + 3) / 4, cpus, 2 * cpus} {
		for _, halfBatches := range []int{1, 2, 4, 8} { // in all envs
			t := &Trial{Actors: actors, Envs: max(1, halfBatches*c.FreshTrajectories()/2/actors)}
			if slices.ContainsFunc(trials, func(other *Trial) bool { return other.Actors == t.Actors && other.Envs == t.Envs }) {
				continue
			}
			// In lockstep the batch would otherwise follow the envs.
			other, err := c.With(append(t.settings(), fmt.Sprint("learner.batch=", c.Learner.Batch)))
			if err == nil {
				t.subject, err = prepare(quiet(ctx), other)
			}
			if _, refused := errors.AsType[config.Problems](err); err != nil && !refused {
				return nil, err
			}
			if err == nil && t.subject.plan.PolicyLag <= plan.LargeLag {
				t.PlannedBytes = t.subject.plan.HostBytes
				trials = append(trials, t)
			}
		}
	}
	return trials, nil
}
