package learner

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// PPO is the hyperparameters of that algorithm, with the meanings that Stable-Baselines3 gives them.
type PPO struct {
	Epochs    int
	Sequence  int // steps that stay together when a batch is shuffled; it divides the unroll
	Minibatch int // the minibatch size, in sequences

	Clip, ValueClip     float32 // a ValueClip of 0 is none
	NormalizeAdvantages bool
	TargetKL            float64 // an update stops at a minibatch with 1.5 times this; 0: never
}

// ppo takes a step of the optimizer for each minibatch, in several epochs over a batch. With ρ the ratio
// π(aₜ|xₜ) / π_old(aₜ|xₜ), its loss is a mean over the minibatch's steps:
//
//	clipped surrogate   −min(ρ · Aₜ, clip(ρ, 1 ± Clip) · Aₜ)
//	value               baseline_cost · ½ (Rₜ − V(xₜ))²
//	entropy             −entropy_cost · H(π(·|xₜ))
//
// π_old, the returns Rₜ and the advantages Aₜ are those of the weights from before the first epoch. The learners of
// a group shuffle alike, and each takes the sequences of a minibatch that it holds.
type ppo struct {
	*trainer
	PPO
	microbatch int
	costs      device.Costs
	random     *rand.Rand

	sequences *ppoSequences
	estimator advantageEstimator
	order     []int32 // of the whole group's sequences, in this epoch
	own       []int32 // room for this learner's part of a minibatch
}

func newPPO(a *arena.Arena, t *trainer, o Options, random *rand.Rand) *ppo {
	sequences := newPPOSequences(a, o)
	return &ppo{
		trainer: t, PPO: *o.PPO, microbatch: o.Microbatch, costs: o.Costs, random: random,
		sequences: sequences,
		estimator: newAdvantageEstimator(a, t, sequences, o),
		order:     arena.Take[int32](a, arena.PPOTargets, o.Share.All, o.Layout.T/o.PPO.Sequence),
		own:       arena.Take[int32](a, arena.PPOTargets, min(o.PPO.Minibatch, sequences.count)),
	}
}

func (p *ppo) update(batch []trajectory.Sequence, ring Ring, u *Update) error {
	p.sequences.cut(batch)
	if err := p.estimator.computeAdvantages(ring); err != nil {
		return err
	}
	for i := range p.order {
		p.order[i] = int32(i)
	}
	for range p.Epochs {
		p.random.Shuffle(len(p.order), func(i, j int) { p.order[i], p.order[j] = p.order[j], p.order[i] })
		for minibatch := range slices.Chunk(p.order, p.Minibatch) {
			steps, err := p.computeGradient(p.sequences.own(p.own[:0], minibatch), ring, u)
			if err != nil {
				return err
			}
			if steps == 0 {
				continue
			}
			if stop, err := p.exceedsTargetKL(steps, u); stop || err != nil {
				return err
			}
			if err := p.applyGradient(u); err != nil {
				return err
			}
		}
	}
	return nil
}

// computeGradient computes this learner's part of the gradient of a minibatch's loss, and returns over how many steps
// that loss is a mean.
func (p *ppo) computeGradient(minibatch []int32, ring Ring, u *Update) (steps float64, err error) {
	own := p.advantageMoments(minibatch)
	u.Trained += int64(own.count)
	advantages, err := p.pool(own)
	steps = advantages.count
	if steps == 0 || err != nil {
		return 0, err
	}
	loss := device.ClippedLoss{Costs: p.costs, RatioClip: p.Clip, AdvantageScale: 1, Weight: 1 / float32(steps)}
	loss.ValueClip = p.ValueClip / float32(p.returns.commonScale().Std) // it is given in the units of the rewards
	if p.NormalizeAdvantages && steps > 1 {
		loss.AdvantageMean = float32(advantages.mean)
		loss.AdvantageScale = float32(1 / (math.Sqrt(advantages.squares/(steps-1)) + 1e-8))
	}
	p.net.BeginUpdate()
	for microbatch := range slices.Chunk(minibatch, p.microbatch) {
		window := p.sequences.gather(microbatch) // xₜ and aₜ, with the slots' Targets
		p.net.Forward(window)
		p.dev.ClippedLoss(p.net.Heads, loss)
		p.modelLoss += p.net.ModelLoss(window, loss.Weight)
		p.net.Backward(window.Len())
		if err := ring.Err(); err != nil {
			return steps, err
		}
	}
	return steps, nil
}

// exceedsTargetKL reports whether the policy has moved too far for the minibatch's gradient to be used.
func (p *ppo) exceedsTargetKL(steps float64, u *Update) (bool, error) {
	if p.TargetKL == 0 {
		return false, nil
	}
	totals, err := p.dev.Sync()
	if err != nil {
		return false, err
	}
	u.Totals.Add(totals)
	err = p.peers.sumEach(&totals.KL)
	return totals.KL/steps > 1.5*p.TargetKL, err
}

// moments describe some numbers. squares is the sum of their squared deviations from the mean.
type moments struct{ count, mean, squares float64 }

// advantageMoments returns those of some sequences' steps, by Welford's method.
func (p *ppo) advantageMoments(sequences []int32) (m moments) {
	for _, i := range sequences {
		s := p.sequences.at(int(i))
		for t := s.First; t < s.First+p.Sequence; t++ {
			if s.Slot.Flags()[t].Has(trajectory.Masked) {
				continue
			}
			advantage := float64(s.Slot.Targets()[t].Advantage)
			delta := advantage - m.mean
			m.count++
			m.mean += delta / m.count
			m.squares += delta * (advantage - m.mean)
		}
	}
	return m
}

// pool returns the moments of all learners' numbers together.
func (p *ppo) pool(own moments) (moments, error) {
	count, sum, sumOfSquares := own.count, own.count*own.mean, own.squares+own.count*own.mean*own.mean
	err := p.peers.sumEach(&count, &sum, &sumOfSquares)
	if count == own.count || err != nil { // No other learner has any.
		return own, err
	}
	return moments{count: count, mean: sum / count, squares: max(0, sumOfSquares-sum*sum/count)}, nil
}
