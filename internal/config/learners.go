package config

import (
	"fmt"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/rollout/schedule"
)

// nccl is the value of learner.all_reduce that needs GPUs.
const nccl = "nccl"

// LocalLearners returns how many learners are on the host of each: all of them, unless others can join.
func (c *Config) LocalLearners() int {
	if c.Cluster.Listens() {
		return 1
	}
	return c.Learner.Count
}

// shareOf returns a learner's part of so many things, and how many the learners before it have. The first have the larger parts.
func (c *Config) shareOf(things, rank int) (part, before int) {
	upTo := func(rank int) int { return arena.CeilDiv(things*rank, c.Learner.Count) }
	return upTo(rank+1) - upTo(rank), upTo(rank)
}

// FirstTrajectory returns where a learner's fresh trajectories start among all of a batch.
func (c *Config) FirstTrajectory(rank int) int {
	_, before := c.shareOf(c.FreshTrajectories(), rank)
	return before
}

// ShareOf returns the config as one of the learners sees it, with its own part of the batch, the queue and the replay
// buffer. The first learner has the rank 0.
func (c *Config) ShareOf(rank int) *Config {
	learners := c.Learner.Count
	if learners == 1 {
		return c
	}
	share := *c
	fresh, _ := c.shareOf(c.FreshTrajectories(), rank)
	replayed, _ := c.shareOf(c.ReplayedTrajectories(), rank)
	share.Learner.Batch = fresh + replayed
	share.Replay = Replay{}
	if replayed > 0 {
		share.Replay = Replay{Slots: arena.CeilDiv(c.Replay.Slots, learners), Fraction: float64(replayed) / float64(fresh+replayed)}
	}
	share.Learner.Queue = arena.CeilDiv(c.Learner.Queue, learners)
	share.Cluster.Credits = arena.CeilDiv(c.Cluster.Credits, learners)
	share.Algorithm.MinibatchSteps = min(c.Algorithm.MinibatchSteps, share.Learner.Batch*c.Learner.Unroll)
	return &share
}

// OfHost returns the config as the host of a learner sees it: whole if all learners are there, and otherwise that one's share.
func (c *Config) OfHost(rank int) *Config {
	if c.Cluster.Listens() {
		return c.ShareOf(rank)
	}
	return c
}

func (c *Config) checkLearners(refuse refuseFunc) {
	l, fresh := c.Learner, c.FreshTrajectories()
	switch {
	case fresh < l.Count:
		refuse("learner.count", fmt.Sprintf("each of %d learners needs a fresh trajectory in every update, but learner.batch has %d; raise that", l.Count, fresh))
	case l.Schedule == schedule.LockstepName && c.Cluster.Listens() && l.Batch%l.Count != 0:
		refuse("learner.count", fmt.Sprintf("in lockstep on several hosts it must divide learner.batch, %d, which %d does not", l.Batch, l.Count))
	}
}

// learnersOwnKeys are the settings in which a learner on another host may differ from the first. Their defaults follow its host.
var learnersOwnKeys = []string{
	"actors.count", "actors.envs", "actors.inference", "learner.device", "learner.threads", "learner.microbatch",
	"memory.limit", "memory.margin", "memory.growth", "cluster.listen", "cluster.advertise", "env.python",
}

// LearnersOwnKeys returns them.
func LearnersOwnKeys() []string { return slices.Clone(learnersOwnKeys) }

// RenderForLearner writes what a further learner is sent. One on the first learner's host is sent all of it.
func (c *Config) RenderForLearner() (string, error) {
	further := *c
	further.InitFrom = ""
	further.Metrics.Listen = ""
	if !c.Cluster.Listens() {
		return further.Render()
	}
	further.Cluster.Advertise = ""
	further.Cluster.Secret = ""
	further.Memory.Limit, further.Memory.Margin = 0, 0
	if c.Learner.OnGPU() {
		further.Learner.Device = "cuda"
	}
	return further.render(func(s hclbind.Setting) bool {
		followsHost := slices.Contains([]string{"actors.count", "learner.threads", "learner.microbatch"}, s.Key())
		return !c.leftToEachHost(s) && (c.Given(s.Key()) || !followsHost)
	})
}
