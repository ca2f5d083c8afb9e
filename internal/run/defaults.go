package run

import (
	"fmt"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
)

// Each function in this file returns a setting as the user gave it or, failing that, its default for the env and the host.
// The defaults that decide what is learned are in recipe.go.

// rewardClip is by default what the env's family asks for.
func rewardClip(c *config.Config, env envs.Spec) float64 {
	if c.Given("algorithm.reward_clip") {
		return c.Algorithm.RewardClip
	}
	return env.RewardClip
}

// boundCost is by default on for IMPALA with bounded actions, since the means of a lagging policy run away without it.
func boundCost(c *config.Config, actions envs.ActionSpace) float64 {
	if c.Given("algorithm.bound_cost") {
		return c.Algorithm.BoundCost
	}
	if c.Algorithm.Kind == config.IMPALA && bounded(actions) {
		return 0.1
	}
	return 0
}

// learnerThreads is by default half the CPUs, since acting and learning cost about the same. On a small machine
// both get all of them, and whichever is behind takes the time that the other leaves.
func learnerThreads(c *config.Config, hostCPUs int) int {
	const maxThreads = 32 // beyond this a batch has too little work to share out
	if c.Given("learner.threads") {
		return c.Learner.Threads
	}
	cpus := max(1, hostCPUs/c.LocalLearners())
	share := (cpus + 1) / 2
	if c.LeavesActingToNodes() || c.Schedule().TakesTurns() {
		share = cpus
	}
	return max(min(cpus, 2), min(share, maxThreads))
}

// ResolveActors returns a host's actors. By default they get the CPUs that its learners leave, and a learner on
// a GPU needs only one. They do not follow the env, so this can be asked before it has been probed.
func ResolveActors(c *config.Config, h Host, learnerOnGPU bool) schedule.Actors {
	if h.IsNode {
		return c.Schedule().NodeActors(c.ScheduleRequest(), h.CPUs, h.VacantActors)
	}
	learnerCPUs := learnerThreads(c, h.CPUs)
	if learnerOnGPU {
		learnerCPUs = 1
	}
	learners := c.LocalLearners()
	cpus := max(min(h.CPUs, 2), cpusForActors(c, h.CPUs, learners*learnerCPUs))
	return c.Schedule().Actors(c.OfHost(h.Rank).ScheduleRequest(), cpus)
}

// Spread returns the overrides that share the envs best between a learner's host with so many CPUs and some equal
// nodes of that learner. There are none if the schedule leaves that to each host.
func Spread(c *config.Config, cpus, nodes, nodeCPUs int) ([]string, error) {
	localCPUs := max(1, cpusForActors(c, cpus, learnerThreads(c, cpus)))
	overrides, refusal := c.Schedule().Spread(c.ShareOf(0).ScheduleRequest(), localCPUs, nodes, nodeCPUs)
	if refusal != nil {
		return nil, c.Problem(refusal.Key, refusal.Reason)
	}
	if overrides == nil {
		return nil, nil
	}
	return append(overrides, fmt.Sprint("learner.batch=", c.Learner.Batch)), nil // It would otherwise follow the envs.
}

func cpusForActors(c *config.Config, cpus, learnerCPUs int) int {
	if c.Schedule().TakesTurns() {
		return cpus
	}
	return cpus - learnerCPUs
}

// microbatchSteps is by default what keeps the device busy.
func microbatchSteps(c *config.Config, arch *network.Architecture, d Device) int {
	switch {
	case c.Given("learner.microbatch"):
		return c.Learner.MicrobatchSteps
	case d.OnGPU:
		return gpuMicrobatchSteps(c, cuda.Microbatch(arch.RowBytes()))
	}
	if shards := learnerShards(c, arch, d); shards > 1 && c.Defaults != config.FixedDefaults {
		return shards * shardMicrobatchSteps(c, arch.RowBytes())
	}
	return cpuMicrobatchSteps(c, d.Threads, arch.RowBytes())
}

// learnerShards returns how many threads take a part of the batch each. The layers of a larger network are split among the
// threads instead, which needs no copies of the gradient. Shards change the rounding, so a reproducible schedule has none.
func learnerShards(c *config.Config, arch *network.Architecture, d Device) int {
	const maxParameters, maxFLOP = 512 << 10, 4 << 20 // the latter for each step
	if d.OnGPU || c.Algorithm.Kind != config.IMPALA || c.Learner.Schedule == schedule.LockstepName {
		return 1
	}
	_, flop := arch.FLOP()
	if arch.Custom != nil || arch.Len() > maxParameters || flop > maxFLOP {
		return 1
	}
	minFLOP := 2 << 20 // of a shard in an update
	if d.SharesCPUs {
		minFLOP = 128 << 20 // A thread may first have to wait for an actor's core.
	}
	return max(1, min(d.Threads, c.Learner.Batch, arena.Product(c.Learner.Batch, c.Learner.Unroll, flop)/minFLOP))
}

// shardMicrobatchSteps is enough for a shard's matrix products to have whole tiles. In a recurrent core, those have
// a row for each trajectory.
func shardMicrobatchSteps(c *config.Config, bytesPerStep int) int {
	const minSteps, recurrentTrajectories, maxBytes = 80, 6, 4 << 20
	steps := minSteps
	if c.Model.Recurrent() {
		steps = max(steps, recurrentTrajectories*c.Learner.Unroll)
	}
	return max(c.Learner.Unroll, min(steps, maxBytes/bytesPerStep))
}

// cpuMicrobatchSteps gives each thread some work, for a network whose activations take so many bytes for each step.
func cpuMicrobatchSteps(c *config.Config, threads, bytesPerStep int) int {
	const stepsPerThread, bytesPerThread = 20, 8 << 20
	threads = c.Schedule().MicrobatchThreads(threads)
	steps := max(threads*stepsPerThread, c.Algorithm.MinibatchSteps)
	return max(1, min(steps, threads*bytesPerThread/bytesPerStep))
}

// gpuMicrobatchSteps is for a GPU that holds up to maxSteps at once. A larger minibatch is cut into equal parts.
func gpuMicrobatchSteps(c *config.Config, maxSteps int) int {
	parts := arena.CeilDiv(minibatchSequences(c), max(1, maxSteps/c.SequenceSteps()))
	if parts == 1 {
		return maxSteps
	}
	return arena.CeilDiv(minibatchSequences(c), parts) * c.SequenceSteps()
}
