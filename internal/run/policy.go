package run

import (
	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run/inference"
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

// NewActor builds an actor for a range of envs, which runs the network itself.
func (p Policy) NewActor(a *arena.Arena, r EnvRange) *actor.Actor {
	return actor.New(a, p.actorOptions(r))
}

// NewServedActor builds one that asks an inference server. A plan needs no client.
func (p Policy) NewServedActor(a *arena.Arena, r EnvRange, client *inference.Client) *actor.Actor {
	o := p.actorOptions(r)
	o.Policy = client
	return actor.New(a, o)
}

func (p Policy) actorOptions(r EnvRange) actor.Options {
	return actor.Options{
		Layout:       p.Layout,
		Architecture: p.Architecture,
		Envs:         r.Count,
		FirstEnv:     r.First,
		Seed:         r.Seed,
		Exploration:  p.Exploration,
		Int8:         p.Int8,
		Greedy:       p.Greedy,
	}
}

// GraphBytes estimates the Go heap that a gorgonia model takes in an actor of so many envs. A built-in one takes none.
func (p Policy) GraphBytes(envs int) int {
	return p.Architecture.HeapBytes(p.Architecture.InferenceRows(envs), false)
}
