package config

// Population is the population block. With a Size of 0, as in a config without the block, a run is alone.
type Population struct {
	Size       int      `hcl:"size" role:"learner" omitzero:"true" range:"[0,1024]"`
	EverySteps int64    `hcl:"every" role:"learner" omitzero:"true" range:"[1,1e16]"` // of a member
	Mutate     []string `hcl:"mutate" role:"learner" omitzero:"true"`

	present bool
}

func (c *Config) setPopulationDefaults() {
	const size = 8
	if p := &c.Population; p.present && !c.Given("population.size") {
		p.Size = size
	}
}

func (c *Config) checkPopulation(refuse refuseFunc) {
	if c.Population.Size == 1 {
		refuse("population.size", "must be at least 2, or 0 for no population")
	}
}
