package learner

import (
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/vtrace"
)

// Options describe a learner.
type Options struct {
	Layout       *trajectory.Layout
	Architecture *network.Architecture
	Seed         uint64
	Batch        int // trajectories in an update, the replayed among them
	Microbatch   int // trajectories or, for PPO, sequences on the device at once, in each shard
	// Shards is into how many parts IMPALA cuts a batch, each for a thread of a CPU. 0 is as 1.
	Shards int

	Discount    float32
	Rewards     Rewards
	Exploration exploration.Settings
	VTrace      vtrace.Params
	Costs       device.Costs
	Optimizer   Optimizer
	Replay      Replay
	PPO         *PPO // nil: IMPALA

	NormalizeReturns bool    // by PopArt
	RatioClip        float32 // of IMPALA's trust region; 0: none

	// Group, if not nil, is the learners with which this one shares each update. Batch and Replay are then its own
	// parts, and PPO's Minibatch is of all together.
	Group Group
	Share Share
}

// Window returns the shape of the largest window that the learner puts on its device.
func (o Options) Window() trajectory.WindowShape {
	if o.PPO != nil {
		return trajectory.WindowShape{Sequences: o.Microbatch, Rows: o.PPO.Sequence}
	}
	return trajectory.WindowShape{Sequences: o.Microbatch, Rows: o.Layout.T + 1}
}

// Rows returns the number of rows in that window.
func (o Options) Rows() int { return o.Window().Sequences * o.Window().Rows }
