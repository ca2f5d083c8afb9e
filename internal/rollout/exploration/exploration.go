// Package exploration counts visits to observations, for bonuses of 1/√N, in tables of a fixed size.
//
// A step earns the bonus of the observation that it leads to. One that ends an episode earns none,
// since what follows it is the next episode's start.
package exploration

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Settings are the exploration block. A coefficient of 0 turns its counts off.
type Settings struct {
	Episodic        float64  `hcl:"episodic" role:"actor" feature:"exploration.episodic" range:"[0,1e6]"`
	Lifetime        float64  `hcl:"lifetime" role:"learner" range:"[0,1e6]"`
	EpisodicEntries int      `hcl:"episodic_entries" role:"actor" feature:"exploration.episodic" range:"[8,16777216]"` // for each env
	LifetimeEntries int      `hcl:"lifetime_entries" role:"learner" range:"[8,1e11]"`
	Fields          []string `hcl:"fields" role:"actor" feature:"exploration.episodic"`                      // those that tell observations apart, or all if it is empty
	Resolution      float64  `hcl:"resolution" role:"actor" feature:"exploration.episodic" range:"[0,1e30]"` // the width of the bins of floats, or 0 to count exact values
}

// CheckFields refuses the name of a field that the observation does not have.
func (s Settings) CheckFields(observation []envs.Field) error {
	var names []string
	for _, f := range observation {
		names = append(names, f.Name)
	}
	for _, name := range s.Fields {
		if !slices.ContainsFunc(names, func(field string) bool { return isNamed(field, name) }) {
			return fmt.Errorf("the observation has no field %q; %s", name, suggest.Hint(name, names))
		}
	}
	return nil
}

// CheckResolution refuses bins where no float is counted.
func (s Settings) CheckResolution(observation []envs.Field) error {
	binned := func(f envs.Field) bool { return s.counts(f) && (f.DType == envs.Float32 || f.DType == envs.Float64) }
	if s.Resolution > 0 && !slices.ContainsFunc(observation, binned) {
		return errors.New("it puts floats into bins, but no field that is counted has floats; leave it out")
	}
	return nil
}

func (s Settings) counts(f envs.Field) bool {
	return len(s.Fields) == 0 || slices.ContainsFunc(s.Fields, func(name string) bool { return isNamed(f.Name, name) })
}

// isNamed reports whether a field has a name, or is one of those into which a MultiDiscrete of that name was cut.
func isNamed(field, name string) bool {
	classes, isPart := strings.CutPrefix(field, name+".of")
	return field == name || isPart && strings.Trim(classes, "0123456789") == ""
}

// SameKeys reports whether counts that were taken under other settings mean the same under these.
func (s Settings) SameKeys(other Settings) bool {
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	return slices.Equal(sorted(s.Fields), sorted(other.Fields)) && s.Resolution == other.Resolution
}

func bonus(visits int) float32 { return float32(1 / math.Sqrt(float64(visits))) }

// EpisodicCounts is an actor's counts: a table for each env, which is emptied when an episode starts. With
// no episodic bonus it is nil.
type EpisodicCounts struct {
	hasher  *hasher
	entries []uint64
	used    []int64 // of each table
}

// NewEpisodicCounts takes the tables of so many envs from the arena.
func NewEpisodicCounts(a *arena.Arena, s Settings, layout *trajectory.Layout, n int) *EpisodicCounts {
	if s.Episodic == 0 {
		return nil
	}
	return &EpisodicCounts{
		hasher:  newHasher(s, layout),
		entries: arena.Take[uint64](a, arena.EpisodicCounts, n, tableLen(s.EpisodicEntries)),
		used:    arena.Take[int64](a, arena.EpisodicCounts, n),
	}
}

// Visit counts an env's row t, after BeginRow, and notes the novelty of the step that led there.
func (e *EpisodicCounts) Visit(env int, slot trajectory.Slot, t int) {
	if e == nil {
		return
	}
	size := len(e.entries) / len(e.used)
	counts := table{entries: e.entries[env*size:][:size], used: e.used[env]}
	starts := slot.Flags()[t].Has(trajectory.First)
	if starts {
		counts.reset()
	}
	novelty := bonus(counts.add(e.hasher.key(slot, t), 1))
	e.used[env] = counts.used
	if t == 0 {
		return
	}
	if starts {
		novelty = 0
	}
	slot.Novelty()[t-1] = novelty
	slot.Header().EpisodicFill = max(slot.Header().EpisodicFill, float32(counts.fill()))
}

// Bonus is the learner's part. It keeps the counts of the whole run, which it updates in the order of
// the batch.
type Bonus struct {
	settings Settings
	hasher   *hasher
	lifetime table
}

// NewBonus takes the lifetime table, if there is to be one, from the arena.
func NewBonus(a *arena.Arena, s Settings, layout *trajectory.Layout) *Bonus {
	b := &Bonus{settings: s, hasher: newHasher(s, layout)}
	if s.Lifetime > 0 {
		b.lifetime.entries = arena.Take[uint64](a, arena.LifetimeCounts, tableLen(s.LifetimeEntries))
	}
	return b
}

// KeysLen returns how many Keys a trajectory of so many steps has.
func (s Settings) KeysLen(steps int) int {
	if s.Lifetime == 0 {
		return 0
	}
	return steps
}

// Keys writes the key of the observation to which each step leads, and leaves those of padding as they are. A key is
// a whole number from 1 on, which a float64 holds exactly, so that learners can pass it on like any other count.
func (b *Bonus) Keys(keys []float64, slot trajectory.Slot) {
	for t := 0; t < len(keys) && !slot.Flags()[t].Has(trajectory.Padding); t++ {
		keys[t] = float64(1 + b.hasher.key(slot, t+1)>>visitBits)
	}
}

// visit counts one of the Keys, and returns its visits.
func (b *Bonus) visit(key float64) int { return b.lifetime.add((uint64(key)-1)<<visitBits, 1) }

// Count counts the Keys of other learners' trajectories. It passes over zeros.
func (b *Bonus) Count(keys []float64) {
	for _, key := range keys {
		if key != 0 {
			b.visit(key)
		}
	}
}

// Add counts a trajectory by its Keys, adds both bonuses to its training rewards, and returns their sum.
func (b *Bonus) Add(slot trajectory.Slot, keys []float64) (sum float64) {
	rewards := slot.TrainingRewards()
	episodic, lifetime := float32(b.settings.Episodic), float32(b.settings.Lifetime)
	for t, novelty := range slot.Novelty() {
		rewards[t] += episodic * novelty
		sum += float64(episodic * novelty)
	}
	for t := 0; t < len(keys) && keys[t] != 0; t++ {
		visits := b.visit(keys[t])
		if !slot.Flags()[t+1].Has(trajectory.First) {
			earned := lifetime * bonus(visits)
			rewards[t] += earned
			sum += float64(earned)
		}
	}
	return sum
}

// Fill returns the share of the lifetime table that is in use.
func (b *Bonus) Fill() float64 { return b.lifetime.fill() }

// Entries returns the lifetime table, for a checkpoint. It is empty if there is none.
func (b *Bonus) Entries() []uint64 { return b.lifetime.entries }

// Restore takes in entries of a saved table, which may have had any size.
func (b *Bonus) Restore(entries []uint64) {
	for _, e := range entries {
		if visits := int(e & maxVisits); visits > 0 {
			b.lifetime.add(e, visits)
		}
	}
}
