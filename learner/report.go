package learner

import (
	"time"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Update is the report of one update. In a group it is of all learners together, but for its Batch and its times.
type Update struct {
	Progress Progress              // including this update
	Batch    []trajectory.Sequence // the fresh trajectories
	Steps    int64                 // env steps in the fresh trajectories
	Bonus    float64               // the sum of the exploration bonuses that were added to their rewards

	// Trained counts env steps, each as often as it was learned from, and Descents counts the optimizer's steps.
	// Totals are sums over the former, except for their GradientNorm, which is a sum over the latter.
	Totals            device.Totals
	Trained, Descents int64
	ModelLoss         float64 // the sum of a gorgonia model's own loss over the steps that Trained counts
	// ReturnScale is what the values and the targets in the Totals are normalised by.
	ReturnScale popart.Scale
	// TaskScales has each task's own. With several, ReturnScale is the identity.
	TaskScales []popart.Scale

	LearningRate float64
	LifetimeFill float64 // the share of the lifetime counts' table that is in use
	// PolicyLag is the mean number of updates between the weights that acted and those that learned.
	PolicyLag float64
	// Waited is the time spent waiting for the batch, and Worked the time spent on it.
	Waited, Worked time.Duration
	// Exchanged is the part of Worked that was spent on sums over the group, which includes waiting for its slowest.
	Exchanged time.Duration
}

// ExplainedVariance returns 1 − Var(target − V) / Var(target). It is not finite if the targets are all the same.
func (u *Update) ExplainedVariance() float64 {
	steps := float64(u.Trained)
	meanError := (u.Totals.Target - u.Totals.Value) / steps
	errorVariance := max(0, 2*u.Totals.BaselineLoss/steps-meanError*meanError)
	_, targetVariance := u.targetMoments()
	return 1 - errorVariance/targetVariance
}

func (u *Update) targetMoments() (mean, variance float64) {
	return momentsOf(float64(u.Trained), u.Totals.Target, u.Totals.TargetSquare)
}

func momentsOf(count, sum, squares float64) (mean, variance float64) {
	mean = sum / count
	return mean, max(0, squares/count-mean*mean)
}

// sumReports completes the report of this learner's part of a batch, and makes it that of the whole group.
func (l *Learner) sumReports(u *Update) error {
	var versions float64
	for _, sequence := range u.Batch {
		versions += float64(sequence.Slot.Header().VersionSum)
	}
	steps, trained, t := float64(countSteps(u.Batch)), float64(u.Trained), &u.Totals
	err := l.peers.sumEach(&versions, &steps, &trained, &u.Bonus, &l.modelLoss,
		&t.PolicyLoss, &t.BaselineLoss, &t.EntropyLoss, &t.Value, &t.Target, &t.TargetSquare, &t.KL, &t.Clipped)

	u.Steps, u.Trained = int64(steps), int64(trained)
	u.PolicyLag = float64(l.Progress.Updates) - versions/float64(l.options.Share.All*l.options.Layout.T)
	u.ModelLoss = l.modelLoss
	u.LifetimeFill = l.Bonus.Fill()
	return err
}

func countSteps(batch []trajectory.Sequence) (steps int64) {
	for _, sequence := range batch {
		steps += int64(sequence.Slot.Steps())
	}
	return steps
}
