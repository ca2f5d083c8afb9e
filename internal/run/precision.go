package run

import (
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
)

// minStepsPerVersion is how many steps an actor must take with each version of the weights to repay quantizing it.
const minStepsPerVersion = 16

// choosePrecision has the actors infer in int8 where that is faster, and has been shown to learn as well: with
// IMPALA and the Nature CNN.
func choosePrecision(c *config.Config, arch *network.Architecture, actors schedule.Actors) *config.Config {
	shown := c.Algorithm.Kind == config.IMPALA && arch.Settings.Torso == network.Nature
	free := c.Defaults != config.FixedDefaults && mayChooseActing(c) && !c.ResumesFloat32Actors()
	if !shown || !free || !simd.HasInt8Kernels() || actors.Count == 0 {
		return c
	}
	if max(actors.EnvsEach, c.FreshTrajectories()*c.Learner.Unroll/actors.Count) < minStepsPerVersion {
		return c
	}
	c, _ = c.Choose(config.Choice{Reason: "for faster acting with the Nature CNN", Values: config.Values{"actors.precision": config.Int8}})
	return c
}
