// Package check plays a config's env with random actions, and reports what a run would make of it.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/random"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// Report is what a check has seen.
type Report struct {
	Fields  []Field `json:"fields"`
	Actions string  `json:"actions"`
	Mask    *Mask   `json:"mask,omitempty"`
	// Notes say where the env is not taken as it is.
	Notes []string `json:"notes"`

	Steps          int64   `json:"steps"`
	Envs           int     `json:"envs"` // of one actor
	StepsPerSecond float64 `json:"steps_per_second"`

	Rewards  Summary `json:"rewards"`
	Rewarded float64 `json:"rewarded"` // the share of the steps whose reward is not 0
	Returns  Summary `json:"returns"`
	Lengths  Summary `json:"lengths"`
	// Truncated is how many of the episodes a time limit has ended.
	Truncated int64 `json:"truncated"`

	Memory   Memory    `json:"memory"`
	Findings []Finding `json:"findings"`
}

// Field is a field of the observation, as the network reads it.
type Field struct {
	Name   string `json:"name"`
	Stored string `json:"stored"`
	ReadAs string `json:"read_as"`
	Inputs int    `json:"inputs"`
	// Values are after the division of a uint8 by 255, and before env.normalize. Classes count from 0.
	Values   Summary `json:"values"`
	Constant bool    `json:"constant"`
}

// Mask is what the action masks have allowed.
type Mask struct {
	Allowed Summary `json:"allowed"` // the share of the options
	// Empty is how often a choice had no option at all.
	Empty int64 `json:"empty"`
}

// Memory is that of one actor's envs, in bytes. What is measured is 0 on a system with no /proc.
type Memory struct {
	Planned  int `json:"planned_bytes"`
	Measured int `json:"measured_bytes"`
	Growth   int `json:"growth_bytes"` // over the second half of the check
}

// Run plays the envs of one actor, or as many more as every task needs, for about so long.
func Run(ctx context.Context, spec *run.Spec, duration time.Duration) (_ *Report, err error) {
	n := max(spec.Actors.EnvsEach, len(spec.Env.Tasks)*max(spec.Env.Agents(), 1))
	budget := plan.Playing(spec, 1, n, arena.Product(2, n, spec.Policy.Layout.WithUnroll(1).Bytes))
	if err := plan.CheckPlaying(spec, budget, fmt.Sprintf("a check of one actor's %d envs (actors.envs)", n)); err != nil {
		return nil, err
	}
	ctx, release := guard.Within(ctx, budget)
	defer release()
	before := inEnvs(spec)
	env, err := spec.Env.Open(ctx, spec.Config.Env.Tasks(), run.EnvRange{Count: n, Seed: uint64(spec.Config.Seed)})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Close()) }()

	c := newChecker(spec, env, n)
	var used [2]int
	for half := range used {
		if err := c.play(ctx, duration/2); err != nil {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			return nil, run.EnvError(spec.Config, err)
		}
		used[half] = inEnvs(spec) - before
	}

	r := c.Report
	r.StepsPerSecond = float64(r.Steps) / c.stepping.Seconds()
	r.Rewarded /= float64(max(r.Steps, 1))
	r.Memory = Memory{Planned: spec.Env.Bytes(n) + spec.Env.Spec.LibraryBytes, Measured: max(used[1], 0), Growth: used[1] - used[0]}
	r.Findings = findings(r, spec)
	for _, task := range spec.Config.Env.Tasks() {
		if adviser, ok := task.Settings.(family.Adviser); ok {
			r.addAdvice(adviser.Advice())
		}
	}
	return r, nil
}

// addAdvice leaves out what another task has said already.
func (r *Report) addAdvice(notes, warnings []string) {
	for _, note := range notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
	for _, warning := range warnings {
		if finding := findingOf(warning); !slices.Contains(r.Findings, finding) {
			r.Findings = append(r.Findings, finding)
		}
	}
}

// inEnvs returns the memory of the processes that hold the envs.
func inEnvs(spec *run.Spec) int {
	used := guard.MeasureAsActor()
	if spec.Env.Spec.Workers {
		return used.Workers
	}
	return used.Actors + used.Workers
}

// checker adds what a player sees to a report.
type checker struct {
	*Report
	spec     envs.Spec
	player   *random.Player
	watchers []*fieldWatcher
	episodes []trajectory.Episode // of each instance, so far
	stepping time.Duration
}

func newChecker(spec *run.Spec, env envs.Env, n int) *checker {
	s := spec.Env.Spec
	c := &checker{
		Report:   &Report{Actions: s.Action.String(), Envs: n, Fields: make([]Field, len(s.Observation)), Notes: []string{}},
		spec:     s,
		player:   random.NewPlayer(env, s, n, rng.New(uint64(spec.Config.Seed))),
		episodes: make([]trajectory.Episode, n),
	}
	if s.Action.Mask != "" {
		c.Mask = &Mask{}
	}
	for i, f := range s.Observation {
		c.Fields[i] = Field{Name: f.Name, Stored: f.String()[len(f.Name)+2:], ReadAs: readAs(spec.Policy.Architecture, i), Inputs: f.Inputs(), Constant: true}
		c.watchers = append(c.watchers, &fieldWatcher{field: f, report: &c.Fields[i]})
	}
	return c
}

// These are the ways in which a network reads a field.
const (
	asImage      = "an image"
	asMask       = "the action mask"
	asEmbedding  = "an embedding"
	asOneHot     = "one-hot"
	asNormalized = "normalised numbers"
	asNumbers    = "numbers"
)

func readAs(arch *network.Architecture, field int) string {
	f := arch.Spec.Observation[field]
	switch {
	case arch.IsImage(field):
		return asImage
	case f.Name == arch.Spec.Action.Mask:
		return asMask
	case arch.IsEmbedded(field):
		return asEmbedding
	case f.Classes > 0:
		return asOneHot
	case arch.Settings.Normalize:
		return asNormalized
	}
	return asNumbers
}

// play takes at least one step.
func (c *checker) play(ctx context.Context, duration time.Duration) error {
	for deadline := time.Now().Add(duration); ctx.Err() == nil; {
		start := time.Now()
		if err := c.player.Step(); err != nil {
			return err
		}
		now := time.Now()
		c.stepping += now.Sub(start)
		for i := range c.episodes {
			if err := c.observe(i); err != nil {
				return err
			}
		}
		if now.After(deadline) && c.Steps > 0 {
			return nil
		}
	}
	return ctx.Err()
}

func (c *checker) observe(instance int) error {
	outcome := c.player.Outcomes[instance]
	if !autoreset.HasObserved(outcome) {
		return nil
	}
	for field, watcher := range c.watchers {
		if err := watcher.see(c.player.Observations[instance][field]); err != nil {
			return err
		}
	}
	if c.Mask != nil && !autoreset.NeedsRestart(outcome) {
		c.Mask.see(c.player.Mask(instance), c.spec.Action.Choices)
	}
	if c.player.Restart[instance] {
		return nil
	}
	reward := float64(c.player.Rewards[instance])
	if !trajectory.Finite(reward) {
		return fmt.Errorf("it gave the reward %v", reward)
	}
	c.Steps++
	c.Rewards.add(reward)
	if reward != 0 {
		c.Rewarded++
	}
	episode := &c.episodes[instance]
	episode.Return += reward
	episode.Length++
	if outcome == envs.Continue || outcome == envs.LifeLost {
		return nil
	}
	if outcome == envs.Truncated || outcome == autoreset.TruncatedAndReset {
		c.Truncated++
	}
	c.Returns.add(episode.Return)
	c.Lengths.add(float64(episode.Length))
	*episode = trajectory.Episode{}
	return nil
}
