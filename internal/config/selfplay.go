package config

// SelfPlay is the selfplay block. With a Pool of 0, as in a config without the block, no past policy plays.
type SelfPlay struct {
	Pool       int     `hcl:"pool" role:"actor" feature:"selfplay.pool" omitzero:"true" range:"[0,256]"`
	Fraction   float64 `hcl:"fraction" role:"actor" feature:"selfplay.pool" omitzero:"true" range:"[0,1]"` // of the games
	EverySteps int64   `hcl:"every" role:"learner" omitzero:"true" range:"[1,1e16]"`                       // between two snapshots

	present bool
}

func (c *Config) setSelfPlayDefaults() {
	const pool, fraction, snapshots = 8, 0.5, 32
	s := &c.SelfPlay
	if !c.Given("selfplay.pool") && s.present {
		s.Pool = pool
	}
	if !c.Given("selfplay.fraction") && s.Pool > 0 {
		s.Fraction = fraction
	}
	if !c.Given("selfplay.every") && s.Pool > 0 {
		s.EverySteps = max(1, c.Steps/snapshots)
	}
}
