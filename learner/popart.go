package learner

import (
	"math"

	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// ReturnStatistics returns PopArt's statistics, or nil if the learner does not normalise returns.
func (l *Learner) ReturnStatistics() *popart.Statistics {
	if !l.options.NormalizeReturns {
		return nil
	}
	return new(l.returns)
}

// RestoreReturnStatistics follows the loading of weights, with the statistics that they were trained under, if any.
// The values stay as they were, whether or not this learner normalises returns.
func (l *Learner) RestoreReturnStatistics(s *popart.Statistics) {
	switch {
	case l.options.NormalizeReturns && s != nil:
		l.returns = *s
	case l.options.NormalizeReturns:
		l.returns = popart.Guess(1)
	case s != nil:
		l.net.RescaleValue(s.Scale().To(popart.Identity))
	}
}

// guessReturnScale gives PopArt its first σ, from the first batch that has a reward. The value head is not rescaled
// for it, so its random initial outputs take the scale of the returns, and not even the first update depends on that scale.
func (l *Learner) guessReturnScale(batch []trajectory.Sequence) error {
	if !l.options.NormalizeReturns || l.returns.Known() {
		return nil
	}
	squares, rows := sumSquaredReturns(batch, float64(l.options.Discount)), float64(len(batch)*l.options.Layout.T)
	if err := l.peers.sumEach(&squares, &rows); err != nil {
		return err
	}
	l.returns = popart.Guess(math.Sqrt(squares / rows))
	return nil
}

// sumSquaredReturns is of the discounted returns up to the end of each trajectory. It ignores the ends of episodes.
func sumSquaredReturns(batch []trajectory.Sequence, discount float64) (squares float64) {
	for _, sequence := range batch {
		rewards := sequence.Slot.TrainingRewards()
		sum := 0.0
		for t := len(rewards) - 1; t >= 0; t-- {
			sum = float64(rewards[t]) + discount*sum
			squares += sum * sum
		}
	}
	return squares
}

// updateReturnScale adds an update's value targets to PopArt's statistics, and preserves the values.
//
// A batch with no reward is left out. Its targets only repeat the network's own values, so where rewards are rare
// σ would shrink to the size of their noise, and make that noise as large as a real advantage.
func (l *Learner) updateReturnScale(counts batchCounts, u *Update) {
	if !l.options.NormalizeReturns || u.Trained == 0 || counts.rewardSquares == 0 {
		return
	}
	before := l.returns.Scale()
	mean, variance := u.targetMoments()
	l.returns = l.returns.Add(int64(counts.steps), mean, variance)
	l.net.RescaleValue(before.To(l.returns.Scale()))
}
