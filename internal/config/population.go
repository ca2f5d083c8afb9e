package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/suggest"
)

// Population is the population block. With a Size of 0, as in a config without the block, a run is alone.
type Population struct {
	Size        int      `hcl:"size" role:"learner" omitzero:"true" range:"[0,1000]"`
	EverySteps  int64    `hcl:"every" role:"learner" omitzero:"true" range:"[1,1e16]"`  // of a member, in a round
	WarmupSteps int64    `hcl:"warmup" role:"learner" omitzero:"true" range:"[0,1e16]"` // before the first round may end
	Mutate      []string `hcl:"mutate" role:"learner" omitzero:"true"`
	Factor      float64  `hcl:"factor" role:"learner" omitzero:"true" range:"(1,10]"` // of a mutation

	present bool
}

// setPopulationDefaults takes the factor from the IMPALA paper (Espeholt et al. 2018, appendix F).
func (c *Config) setPopulationDefaults() {
	const size, rounds, factor = 8, 50, 1.2
	p := &c.Population
	if p.present && !c.Given("population.size") {
		p.Size = size
	}
	if p.Size == 0 {
		return
	}
	if !c.Given("population.every") {
		p.EverySteps = max(1, c.Steps/rounds)
	}
	if !c.Given("population.mutate") {
		p.Mutate = []string{"optimizer.learning_rate"}
	}
	if !c.Given("population.factor") {
		p.Factor = factor
	}
}

// MutableKeys returns the settings that a population can mutate under this algorithm and optimizer. They are the numbers that
// may change at a resume, and that change neither the memory nor what a return means.
func (c *Config) MutableKeys() []string {
	keys := []string{"exploration.episodic", "exploration.lifetime"}
	sizing := []string{"algorithm.minibatch", "algorithm.sequence"}
	for _, key := range Keys(map[string]string{"algorithm": c.Algorithm.Kind, "optimizer": c.Optimizer.Kind}) {
		if !strings.HasPrefix(key.Name, "algorithm.") && !strings.HasPrefix(key.Name, "optimizer.") {
			continue
		}
		setting, _ := c.schema().Lookup(key.Name) // Keys has named it
		if (setting.Value.CanFloat() || setting.Value.CanInt()) && !slices.Contains(sizing, key.Name) {
			keys = append(keys, key.Name)
		}
	}
	slices.Sort(keys)
	return keys
}

// Number returns the value of one of the MutableKeys, and whether it must be a whole number.
func (c *Config) Number(key string) (value float64, whole bool) {
	setting, _ := c.schema().Lookup(key)
	return setting.Value.Convert(reflect.TypeFor[float64]()).Float(), setting.Value.CanInt()
}

func (c *Config) checkPopulation(refuse refuseFunc) {
	p := c.Population
	if p.Size == 0 {
		return
	}
	if p.Size == 1 {
		refuse("population.size", "must be at least 2, or 0 for no population")
	}
	if c.Cluster.Listens() {
		refuse("population.size", "a population trains on one host, and takes no nodes; leave out cluster.listen, or set this to 0")
	}
	if c.Metrics.Listen != "" {
		refuse("metrics.listen", "the members of a population start and stop at every round, so they serve no port; leave it out, and follow them with --json or TensorBoard")
	}
	c.checkMutate(refuse)
}

func (c *Config) checkMutate(refuse refuseFunc) {
	mutable := c.MutableKeys()
	for i, key := range c.Population.Mutate {
		_, exists := c.schema().Lookup(key)
		switch {
		case slices.Index(c.Population.Mutate, key) < i:
			refuse("population.mutate", fmt.Sprintf("it has %q twice", key))
		case !exists:
			refuse("population.mutate", fmt.Sprintf("this config has no setting %q; %s", key, suggest.Hint(key, mutable)))
		case !slices.Contains(mutable, key):
			refuse("population.mutate", fmt.Sprintf("%s is not a hyperparameter that can change between two rounds with the same memory; these are: %s",
				key, strings.Join(mutable, ", ")))
		}
	}
}
