package learner

import (
	"math"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// returnNormalizer is PopArt, with statistics for each task. A run without tasks has one.
type returnNormalizer struct {
	statistics []popart.Statistics // They stay zero unless returns are normalised.
	scales     []popart.Scale      // of those, during an update
	sums       []float64           // [tasks, taskSums]
}

// These are the places of a task's sums over a batch.
const (
	sumRows = iota
	sumSquaredReturns
	sumSteps
	sumSquaredRewards
	sumTargets
	sumSquaredTargets
	taskSums
)

func newReturnNormalizer(a *arena.Arena, tasks int) returnNormalizer {
	tasks = max(tasks, 1)
	return returnNormalizer{
		statistics: make([]popart.Statistics, tasks),
		scales:     make([]popart.Scale, tasks),
		sums:       arena.Take[float64](a, arena.Reports, tasks, taskSums),
	}
}

func (n *returnNormalizer) sumsOf(task int) []float64 { return n.sums[task*taskSums:][:taskSums] }

func (n *returnNormalizer) hasSeveralTasks() bool { return len(n.statistics) > 1 }

// commonScale returns the scale of figures that are summed over all tasks. Several have none, so theirs stay normalised.
func (n *returnNormalizer) commonScale() popart.Scale {
	if n.hasSeveralTasks() {
		return popart.Identity
	}
	return n.scales[0]
}

// ReturnStatistics returns PopArt's statistics of each task, or nil if the learner does not normalise returns.
func (l *Learner) ReturnStatistics() []popart.Statistics {
	if !l.options.NormalizeReturns {
		return nil
	}
	return slices.Clone(l.returns.statistics)
}

// RestoreReturnStatistics follows the loading of weights, with each task's statistics that they were trained under,
// if any. The values stay as they were, whether or not this learner normalises returns.
func (l *Learner) RestoreReturnStatistics(trained []popart.Statistics) {
	for task := range l.returns.statistics {
		switch {
		case l.options.NormalizeReturns && trained != nil:
			l.returns.statistics[task] = trained[task]
		case l.options.NormalizeReturns:
			l.returns.statistics[task] = popart.Guess(1)
		case trained != nil:
			factor, shift := trained[task].Scale().To(popart.Identity)
			l.net.RescaleValue(task, factor, shift)
		}
	}
}

// fixReturnScales sets the scales under which a batch is learned from.
func (l *Learner) fixReturnScales(batch []trajectory.Sequence, u *Update) error {
	n := &l.returns
	if l.options.NormalizeReturns && slices.Contains(n.statistics, popart.Statistics{}) {
		if err := l.guessReturnScales(batch); err != nil {
			return err
		}
	}
	for task, s := range n.statistics {
		n.scales[task] = s.Scale()
	}
	u.ReturnScale, u.TaskScales = n.commonScale(), n.scales
	return nil
}

// guessReturnScales gives a task its first σ, from the first batch in which it has a reward. The value head is not rescaled
// for it, so its random initial outputs take the scale of the returns, and not even the first update depends on that scale.
func (l *Learner) guessReturnScales(batch []trajectory.Sequence) error {
	n := &l.returns
	clear(n.sums)
	for _, sequence := range batch {
		sums := n.sumsOf(sequence.Slot.Task())
		sums[sumRows] += float64(l.options.Layout.T)
		addSquaredReturns(&sums[sumSquaredReturns], sequence.Slot, float64(l.options.Discount))
	}
	if err := l.peers.sum(n.sums); err != nil {
		return err
	}
	for task, s := range n.statistics {
		if sums := n.sumsOf(task); !s.Known() && sums[sumRows] > 0 {
			n.statistics[task] = popart.Guess(math.Sqrt(sums[sumSquaredReturns] / sums[sumRows]))
		}
	}
	return nil
}

// addSquaredReturns is of the discounted returns up to the end of a trajectory. It ignores the ends of episodes.
func addSquaredReturns(squares *float64, slot trajectory.Slot, discount float64) {
	rewards, flags := slot.TrainingRewards(), slot.Flags()
	sum := 0.0
	for t := len(rewards) - 1; t >= 0; t-- {
		sum *= discount
		if !flags[t].Has(trajectory.Masked) {
			sum += float64(rewards[t])
		}
		*squares += sum * sum
	}
}

// updateReturnScales adds an update's value targets to the statistics, and preserves the values.
//
// A task with no reward in the batch is left out. Its targets only repeat the network's own values, so where rewards are
// rare σ would shrink to the size of their noise, and make that noise as large as a real advantage.
func (l *Learner) updateReturnScales(batch []trajectory.Sequence, u *Update) error {
	if !l.options.NormalizeReturns || u.Trained == 0 {
		return nil
	}
	n := &l.returns
	n.sumBatch(batch)
	if err := l.peers.sum(n.sums); err != nil {
		return err
	}
	for task, s := range n.statistics {
		sums := n.sumsOf(task)
		if sums[sumSquaredRewards] == 0 {
			continue
		}
		mean, variance := u.targetMoments()
		if n.hasSeveralTasks() {
			mean, variance = momentsOf(sums[sumSteps], sums[sumTargets], sums[sumSquaredTargets])
		}
		n.statistics[task] = s.Add(int64(sums[sumSteps]), mean, variance)
		factor, shift := s.Scale().To(n.statistics[task].Scale())
		l.net.RescaleValue(task, factor, shift)
	}
	return nil
}

// sumBatch takes the targets from the slots if there are several tasks, since a device's totals are of all together.
func (n *returnNormalizer) sumBatch(batch []trajectory.Sequence) {
	clear(n.sums)
	for _, sequence := range batch {
		slot := sequence.Slot
		sums := n.sumsOf(slot.Task())
		sums[sumSteps] += float64(slot.Steps())
		addSquaredReturns(&sums[sumSquaredRewards], slot, 0)
		if !n.hasSeveralTasks() {
			continue
		}
		for t, target := range slot.Targets() {
			if !slot.Flags()[t].Has(trajectory.Masked) {
				sums[sumTargets] += float64(target.Return)
				sums[sumSquaredTargets] += float64(target.Return) * float64(target.Return)
			}
		}
	}
}
