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
	Agents       int  // of a game, or 0
	// Rival is the network of another run that an evaluation plays against, if any.
	Rival *network.Architecture
}

func resolvePolicy(c *config.Config, arch *network.Architecture, agents, metrics int) Policy {
	extras := trajectory.Extras{
		Novelty:   c.Exploration.Episodic > 0,
		Targets:   c.Algorithm.Kind == config.PPO || c.Model.Tasks > 1,
		Tasks:     c.Model.Tasks,
		Opponents: c.SelfPlay.Pool,
		Metrics:   metrics,
	}
	return Policy{
		Architecture: arch,
		Layout:       arch.Layout(c.Learner.Unroll).With(extras),
		Exploration:  c.Exploration,
		Int8:         c.Actors.Precision == config.Int8,
		Agents:       agents,
	}
}

// opponents returns the network of the other policies in a game, or nil if there are none or they move at random.
func (p Policy) opponents() *network.Architecture {
	if p.Layout.Extras.Opponents > 0 {
		return p.Architecture
	}
	return p.Rival
}

// NewActor builds an actor for a range of envs, which runs the network itself. With no matchmaker the present policy
// plays every agent. A plan needs none.
func (p Policy) NewActor(a *arena.Arena, r EnvRange, matchmaker actor.Matchmaker) *actor.Actor {
	return actor.New(a, p.actorOptions(r, matchmaker))
}

// NewServedActor builds one that asks an inference server. A plan needs no client.
func (p Policy) NewServedActor(a *arena.Arena, r EnvRange, matchmaker actor.Matchmaker, client *inference.Client) *actor.Actor {
	o := p.actorOptions(r, matchmaker)
	o.Policy = client
	return actor.New(a, o)
}

func (p Policy) actorOptions(r EnvRange, matchmaker actor.Matchmaker) actor.Options {
	return actor.Options{
		Layout:       p.Layout,
		Architecture: p.Architecture,
		Envs:         r.Count,
		FirstEnv:     r.First,
		Seed:         r.Seed,
		Exploration:  p.Exploration,
		Int8:         p.Int8,
		Greedy:       p.Greedy,
		Agents:       p.Agents,
		Matchmaker:   matchmaker,
		Opponents:    p.opponents(),
	}
}

// GraphBytes estimates the Go heap that a gorgonia model takes in an actor of so many envs. A built-in one takes none.
func (p Policy) GraphBytes(envs int) (bytes int) {
	for _, arch := range []*network.Architecture{p.Architecture, p.opponents()} {
		if arch != nil {
			bytes = arena.Sum(bytes, arch.HeapBytes(arch.InferenceRows(envs), false))
		}
	}
	return bytes
}
