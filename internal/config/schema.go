package config

import (
	"time"

	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/preprocess"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/schedule"
)

// defaults returns the fixed defaults that depend on nothing. Where the IMPALA paper has a value for
// Atari (Espeholt et al. 2018, table G.1), it is that.
func defaults() *Config {
	return &Config{
		Defaults:    ChosenDefaults,
		Seed:        1,
		Steps:       10e6,
		Env:         Env{Options: preprocess.Options{FrameSkip: 1, FrameStack: 1}},
		Model:       Model{Torso: Auto, Activation: "relu"},
		Replay:      Replay{Fraction: 0.5},
		Exploration: exploration.Settings{EpisodicEntries: 2048, LifetimeEntries: 1 << 20},
		Actors:      Actors{Precision: Float32, Inference: Local, MaxRestarts: 10, Timeout: time.Minute, CloseTimeout: family.DefaultCloseTimeout},
		Learner:     Learner{Count: 1, AllReduce: Auto, Unroll: 20, Batch: 32, Device: Auto, Precision: Float32, Schedule: schedule.AsyncName, Timeout: 2 * time.Minute},
		Cluster:     Cluster{MaxNodes: 32, Weights: Float32, Timeout: 20 * time.Second, JoinTimeout: 10 * time.Minute},
		Checkpoint:  Checkpoint{Every: Period{Time: 10 * time.Minute}, Keep: 3},
		Metrics:     Metrics{Every: Period{Time: 5 * time.Second}},
	}
}

// schema binds the blocks to c's fields.
func (c *Config) schema() hclbind.Schema {
	block := func(name string, settings any) hclbind.Block {
		return hclbind.Block{Name: name, Settings: func() any { return settings }}
	}
	return hclbind.Schema{
		Top:   c,
		Blank: blankSchema,
		Blocks: []hclbind.Block{
			c.Env.block(),
			block("model", &c.Model),
			{
				Name:        "algorithm",
				Settings:    func() any { return &c.Algorithm },
				Kind:        &c.Algorithm.Kind,
				Kinds:       []string{IMPALA, PPO},
				DefaultKind: func([]string) string { return IMPALA },
				SetDefaults: func() { c.Algorithm = defaultAlgorithm(c.Algorithm.Kind) },
			},
			{
				Name:        "optimizer",
				Settings:    func() any { return &c.Optimizer },
				Kind:        &c.Optimizer.Kind,
				Kinds:       []string{RMSProp, Adam},
				DefaultKind: c.defaultOptimizerKind,
				SetDefaults: func() { c.Optimizer = defaultOptimizer(c.Optimizer.Kind, c.Algorithm.Kind) },
			},
			block("replay", &c.Replay),
			{Name: "selfplay", Settings: func() any { return &c.SelfPlay }, Present: &c.SelfPlay.present},
			block("exploration", &c.Exploration),
			block("actors", &c.Actors),
			block("learner", &c.Learner),
			block("memory", &c.Memory),
			block("cluster", &c.Cluster),
			block("checkpoint", &c.Checkpoint),
			block("metrics", &c.Metrics),
			{Name: "evaluation", Settings: func() any { return &c.Evaluation }, Present: &c.Evaluation.present},
			{Name: "population", Settings: func() any { return &c.Population }, Present: &c.Population.present},
		},
	}
}

func blankSchema() hclbind.Schema { return defaults().schema() }

// Keys returns what --set takes, in the order of the schema. A block has the keys of the kind that labels gives
// it or, failing that, those of all its kinds.
func Keys(labels map[string]string) []hclbind.Key { return blankSchema().Keys(labels) }

// Given reports whether the user gave a setting.
func (c *Config) Given(key string) bool {
	_, given := c.places[key]
	return given
}

// Int returns the value of a setting that is a whole number.
func (c *Config) Int(key string) int {
	setting, _ := c.schema().Lookup(key) // the program names only keys that exist
	return int(setting.Value.Int())
}
