package run

import (
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
)

// minStepsPerVersion is how many steps an actor must take with each version of the weights to repay quantizing it.
const minStepsPerVersion = 16

// mayChooseInt8 reports whether acting in 8 bits has been shown to learn as well: with IMPALA and the Nature CNN.
func mayChooseInt8(c *config.Config, arch *network.Architecture) bool {
	return c.Defaults != config.FixedDefaults && c.Algorithm.Kind == config.IMPALA && arch.Settings.Torso == network.Nature
}

// ChooseWeightsEncoding sends nodes a quarter of the bytes. One that cannot read int8 still gets float32.
func ChooseWeightsEncoding(c *config.Config, arch *network.Architecture) *config.Config {
	if mayChooseInt8(c, arch) {
		c, _ = c.Choose(config.Choice{Reason: "for less traffic with the Nature CNN", Values: config.Values{"cluster.weights": config.Int8}})
	}
	return c
}

// choosePrecision has the actors infer in int8 where that is faster.
func choosePrecision(c *config.Config, arch *network.Architecture, actors schedule.Actors) *config.Config {
	if !mayChooseInt8(c, arch) || !mayChooseActing(c) || c.ResumesFloat32Actors() || !simd.HasInt8Kernels() || actors.Count == 0 {
		return c
	}
	if max(actors.EnvsEach, c.FreshTrajectories()*c.Learner.Unroll/actors.Count) < minStepsPerVersion {
		return c
	}
	c, _ = c.Choose(config.Choice{Reason: "for faster acting with the Nature CNN", Values: config.Values{"actors.precision": config.Int8}})
	return c
}
