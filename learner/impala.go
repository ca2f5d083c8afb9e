package learner

import (
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/vtrace"
)

// impala takes one step of the optimizer for each batch. Its loss is a sum over the batch's steps:
//
//	policy gradient   −log π(aₜ|xₜ) · Aₜ
//	value             baseline_cost · ½ (vₜ − V(xₜ))²
//	entropy           −entropy_cost · H(π(·|xₜ))
//
// The targets vₜ and the advantages Aₜ come from V-trace, and are constants. V-trace is independent for
// each trajectory, so microbatches simply add their gradients. With PopArt, V, vₜ and Aₜ are normalised.
type impala struct {
	*trainer
	unroll, microbatch  int
	discount, ratioClip float32
	vtrace              vtrace.Params
	costs               device.Costs

	shards *shards
}

func newIMPALA(memory *arena.Arena, t *trainer, o Options, params device.Buffer) *impala {
	a := &impala{
		trainer: t, unroll: o.Layout.T, microbatch: o.Microbatch,
		discount: o.Discount, ratioClip: o.RatioClip, vtrace: o.VTrace, costs: o.Costs,
	}
	a.shards = newShards(memory, t, o, params, a.computeGradient)
	return a
}

func (a *impala) update(batch []trajectory.Sequence, _ Ring, u *Update) error {
	if err := a.shards.computeGradient(batch, u); err != nil {
		return err
	}
	u.Trained = countSteps(batch)
	return a.applyGradient(u)
}

// computeGradient gives a shard the gradient of the loss over its part of the batch.
func (a *impala) computeGradient(s *shard, part []trajectory.Sequence) {
	s.net.BeginUpdate()
	for microbatch := range slices.Chunk(part, a.microbatch) {
		a.accumulateGradient(s, microbatch)
	}
}

// accumulateGradient adds the gradient of the loss over B trajectories of T steps. Each has the observations
// xₜ, the actions aₜ, their log-probabilities under the behaviour policy μ, and the rewards rₜ.
func (a *impala) accumulateGradient(s *shard, trajectories []trajectory.Sequence) {
	window := trajectory.Window{Sequences: trajectories, Rows: a.unroll + 1}
	s.net.Forward(window) // π(·|xₜ) and V(xₜ), [T+1, B]

	evaluation := device.Evaluation{
		Values:    s.values,    // V(xₜ), [T+1, B]
		LogRhos:   s.logRhos,   // log π(aₜ|xₜ) − log μ(aₜ|xₜ), [T, B]
		Rewards:   s.rewards,   // rₜ, scaled and clipped, [T, B]
		Discounts: s.discounts, // γ, or 0 where an episode ends, [T, B]
	}
	s.dev.Evaluate(s.net.Heads, evaluation, a.discount)
	for task, statistics := range a.returns.statistics {
		if statistics.Known() {
			s.dev.NormalizeRewards(evaluation, task, a.returns.scales[task])
		}
	}

	returns := device.Returns{
		Targets:    s.vs,         // vₜ, for the value loss, [T, B]
		Advantages: s.advantages, // Aₜ, for the policy gradient, [T, B]
	}
	trace := device.VTrace{Evaluation: evaluation, Returns: returns}
	s.dev.VTrace(a.vtrace, trace)
	if a.ratioClip > 0 {
		s.dev.ClipAdvantages(trace, a.ratioClip)
	}

	s.dev.Loss(s.net.Heads, returns, a.costs)
	s.modelLoss += s.net.ModelLoss(window, 1)
	s.net.Backward(a.unroll * len(trajectories)) // the last row only bootstraps
	s.keepTargets(window)
}
