package run

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/vtrace"
)

// Learner is the learner's device, and how it cuts up a batch. A sequence is the steps that stay together: a whole
// trajectory for IMPALA, and a shuffled part of one for PPO.
type Learner struct {
	Device  Device
	Options learner.Options // the hyperparameters, with the sizes below

	SequenceSteps       int
	MinibatchSequences  int // that this learner may have in one step of the optimizer
	MicrobatchSequences int // on the device at once
	MicrobatchSteps     int // learner.microbatch, rounded to whole sequences
}

func resolveLearner(s *Spec, d Device) Learner {
	c, p := s.Share, s.Policy
	l := Learner{Device: d, SequenceSteps: c.SequenceSteps(), MinibatchSequences: minibatchSequences(c)}
	l.MicrobatchSequences = max(1, min(c.Learner.MicrobatchSteps/l.SequenceSteps, l.MinibatchSequences))
	shards := min(learnerShards(c, p.Architecture, d), l.MicrobatchSequences)
	l.MicrobatchSequences -= l.MicrobatchSequences % shards
	l.MicrobatchSteps = l.MicrobatchSequences * l.SequenceSteps

	a := c.Algorithm
	l.Options = learner.Options{
		Seed:         uint64(c.Seed),
		Layout:       p.Layout,
		Architecture: p.Architecture,
		Batch:        c.Learner.Batch,
		Microbatch:   l.MicrobatchSequences / shards,
		Shards:       shards,
		Discount:     float32(a.Discount),
		Rewards:      learner.Rewards{Scale: a.RewardScale, Clip: a.RewardClip},
		VTrace:       vtrace.Params{RhoBar: float32(a.RhoBar), PGRhoBar: float32(a.PGRhoBar), CBar: float32(a.CBar), Lambda: float32(a.Lambda)},
		Costs:        device.Costs{Baseline: float32(a.BaselineCost), Entropy: float32(a.EntropyCost), Bound: float32(a.BoundCost)},
		Optimizer:    optimizerOptions(c.Optimizer, c.Steps),
		Exploration:  p.Exploration,
		Replay:       learner.Replay{Slots: c.Replay.Slots, Trajectories: c.ReplayedTrajectories()},

		Share:            learner.Share{First: s.Config.FirstTrajectory(s.Host.Rank), All: s.Config.FreshTrajectories()},
		NormalizeReturns: a.NormalizeReturns,
		RatioClip:        float32(a.RatioClip),
	}
	if a.Kind == config.PPO {
		l.Options.PPO = &learner.PPO{
			Epochs:              a.Epochs,
			Sequence:            l.SequenceSteps,
			Minibatch:           minibatchSequences(s.Config),
			Clip:                float32(a.Clip),
			ValueClip:           float32(a.ValueClip),
			NormalizeAdvantages: a.NormalizeAdvantages,
			TargetKL:            a.TargetKL,
		}
	}
	return l
}

// OptimizerSteps returns how many the run takes in an update, at most.
func (s *Spec) OptimizerSteps() int {
	c := s.Config
	if c.Algorithm.Kind != config.PPO {
		return 1
	}
	return c.Algorithm.Epochs * arena.CeilDiv(c.Learner.Batch*c.Learner.Unroll/c.SequenceSteps(), minibatchSequences(c))
}

// minibatchSequences is the whole batch for IMPALA, which takes one step of the optimizer in an update.
func minibatchSequences(c *config.Config) int {
	if c.Algorithm.Kind != config.PPO {
		return c.Learner.Batch
	}
	return max(1, c.Algorithm.MinibatchSteps/c.SequenceSteps())
}

func optimizerOptions(o config.Optimizer, budgetSteps int64) learner.Optimizer {
	options := learner.Optimizer{LearningRate: o.LearningRate, Epsilon: o.Epsilon, MaxGradNorm: o.MaxGradNorm, WarmupSteps: o.WarmupSteps}
	if o.Kind == config.Adam {
		options.Adam = true
		options.Beta1 = o.Beta1
		options.Beta2 = o.Beta2
	} else {
		options.Beta2 = o.Decay
		options.TensorFlow = o.Variant == config.TensorFlow
	}
	if o.Anneal {
		options.AnnealSteps = budgetSteps
	}
	return options
}
