package run

import (
	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Policy is what the actors and the learner must agree on: the network, and what a rollout records.
type Policy struct {
	Architecture *network.Architecture
	Layout       *trajectory.Layout
	Exploration  exploration.Settings
	Int8         bool // an actor quantizes the larger layers
	Greedy       bool // an actor takes the likeliest action instead of sampling, as only an evaluation may ask
}

func resolvePolicy(c *config.Config, arch *network.Architecture) Policy {
	extras := trajectory.Extras{Novelty: c.Exploration.Episodic > 0, Targets: c.Algorithm.Kind == config.PPO}
	return Policy{
		Architecture: arch,
		Layout:       arch.Layout(c.Learner.Unroll).With(extras),
		Exploration:  c.Exploration,
		Int8:         c.Actors.Precision == config.Int8,
	}
}

// NewActor builds an actor for a range of envs.
func (p Policy) NewActor(a *arena.Arena, r EnvRange) *actor.Actor {
	return actor.New(a, actor.Options{
		Layout:       p.Layout,
		Architecture: p.Architecture,
		Envs:         r.Count,
		FirstEnv:     r.First,
		Seed:         r.Seed,
		Exploration:  p.Exploration,
		Int8:         p.Int8,
		Greedy:       p.Greedy,
	})
}

// GraphBytes estimates the Go heap that a gorgonia model takes in an actor of so many envs. A built-in one takes none.
func (p Policy) GraphBytes(envs int) int {
	return p.Architecture.HeapBytes(p.Architecture.InferenceRows(envs), false)
}
