// Package sweep trains a grid of settings times seeds, as ordinary runs in one folder.
//
// A Request expands into a Grid, whose every config has been checked. Open joins that with what the folder has from earlier
// starts. What has become of a run is only ever read from the run's own folder, so a kill at any moment loses no result.
package sweep

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/shell"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/run/saved"
)

// maxRuns keeps a slip of the finger from filling a disk with folders.
const maxRuns = 10_000

const seedKey = "seed"

// Request is a sweep as the command line gives it.
type Request struct {
	Experiment
	Axes  []Axis `json:"vary"`
	Seeds int    `json:"seeds"` // from the config's own upwards; 0 is only that one, or those of an axis
	CPUs  int    `json:"cpus"`  // of each run; 0 is as at earlier starts, or what the host has to spare
}

// Grid is the runs that a request asks for: each of its points with each of its seeds.
type Grid struct {
	Request
	keys   []string // of the axes, but for the seed's
	points []point
	seeds  []int64
}

// point is a value for each of a grid's keys.
type point struct {
	values []string
	config *config.Config
	id     string // the same for values that mean the same
}

// Expand checks every config of a request. The error has each mistake once.
func (r Request) Expand() (*Grid, error) {
	if problems := r.check(); len(problems) > 0 {
		return nil, problems
	}
	g := &Grid{Request: r}
	combinations := [][]string{nil}
	for _, axis := range r.Axes {
		if axis.Key != seedKey {
			g.keys = append(g.keys, axis.Key)
			combinations = cross(combinations, axis.Values)
		}
	}
	if err := g.addPoints(combinations); err != nil {
		return nil, err
	}
	return g, g.addSeeds()
}

func (r Request) check() (problems config.Problems) {
	refuse := func(place, format string, args ...any) {
		problems = append(problems, hclbind.Problem{Place: place, Message: fmt.Sprintf(format, args...)})
	}
	if r.Seeds < 0 {
		refuse("--seeds", "must be at least 1, not %d", r.Seeds)
	}
	runs := min(max(r.Seeds, 1), arena.Huge)
	texts := slices.Clone(r.Overrides)
	for i, axis := range r.Axes {
		place := "--vary " + axis.Key
		switch {
		case slices.ContainsFunc(r.Axes[:i], func(earlier Axis) bool { return earlier.Key == axis.Key }):
			refuse(place, "it is varied twice; give all its values at once")
		case axis.Key == seedKey && r.Seeds > 0:
			refuse(place, "--seeds varies it too; leave one of them out")
		case axis.Key == "memory.limit":
			refuse(place, "it is one limit for all runs together, so it cannot be varied")
		}
		runs = arena.Product(runs, len(axis.Values))
		texts = append(texts, axis.Key+"="+strings.Join(axis.Values, ","))
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			refuse(strconv.Quote(text), "a sweep keeps its settings as UTF-8, which this is not")
		}
	}
	if runs > maxRuns {
		refuse("--vary and --seeds", "they make %d runs, and a sweep may have %d", runs, maxRuns)
	}
	return problems
}

// cross extends each combination by each value.
func cross(combinations [][]string, values []string) (longer [][]string) {
	for _, combination := range combinations {
		for _, value := range values {
			longer = append(longer, append(slices.Clip(combination), value))
		}
	}
	return longer
}

func (g *Grid) addPoints(combinations [][]string) error {
	var mistakes mistakes
	valuesOfID := map[string][]string{}
	for _, values := range combinations {
		p, err := g.pointAt(g.keys, values)
		if err != nil {
			mistakes.add(err, assignments(g.keys, values))
			continue
		}
		if twin, found := valuesOfID[p.id]; found {
			i := 0
			for i < len(values)-1 && values[i] == twin[i] {
				i++
			}
			mistakes.add(config.Problems{{Place: "--vary " + g.keys[i], Message: fmt.Sprintf("%s and %s are the same; leave one out", twin[i], values[i])}}, nil)
			continue
		}
		valuesOfID[p.id] = values
		if p.config, err = saved.Inherit(p.config, ""); err != nil {
			mistakes.add(err, assignments(g.keys, values))
		}
		g.points = append(g.points, p)
	}
	return mistakes.err()
}

func (g *Grid) addSeeds() error {
	base := g.points[0].config
	i := slices.IndexFunc(g.Axes, func(axis Axis) bool { return axis.Key == seedKey })
	if i < 0 {
		if base.Seed > math.MaxInt64-maxRuns {
			return base.Problem(seedKey, "is too large for a sweep to count up from")
		}
		for n := range max(g.Seeds, 1) {
			g.seeds = append(g.seeds, base.Seed+int64(n))
		}
		return nil
	}
	var mistakes mistakes
	for _, value := range g.Axes[i].Values {
		overrides := assignments([]string{seedKey}, []string{value})
		switch c, err := base.With(overrides); {
		case err != nil:
			mistakes.add(err, overrides)
		case slices.Contains(g.seeds, c.Seed):
			mistakes.add(config.Problems{{Place: "--vary " + seedKey, Message: fmt.Sprint(c.Seed, " is there twice")}}, nil)
		default:
			g.seeds = append(g.seeds, c.Seed)
		}
	}
	return mistakes.err()
}

// Configs returns the config of each point.
func (g *Grid) Configs() (configs []*config.Config) {
	for _, p := range g.points {
		configs = append(configs, p.config)
	}
	return configs
}

// Len returns the number of runs. They are numbered seed by seed, so that a sweep which is cut short has tried every point.
func (g *Grid) Len() int { return len(g.points) * len(g.seeds) }

// Numbers returns those of all runs.
func (g *Grid) Numbers() []int {
	numbers := make([]int, g.Len())
	for n := range numbers {
		numbers[n] = n
	}
	return numbers
}

func (g *Grid) pointOf(number int) point { return g.points[number%len(g.points)] }

// assignments returns values as overrides.
func assignments(keys, values []string) (overrides []string) {
	for i, key := range keys {
		overrides = append(overrides, key+"="+values[i])
	}
	return overrides
}

// describe names a point in a message.
func describe(assignments []string) string { return shell.Command(assignments...) }
