package metrics

import (
	"math"
	"time"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/learner"
)

// interval sums the updates since the last line.
type interval struct {
	updates, steps                      float64
	trainedSteps, optimizerSteps        float64
	bonus, lifetimeFill                 float64
	totals                              device.Totals
	value                               float64 // the sum of V, in the units of the rewards
	explainedVariance, explainedUpdates float64
	popArtMean, popArtStd               float64
	learningRate, lag                   float64
	waited, worked                      time.Duration
	exchanged                           time.Duration // by the first learner, with the others
	summing                             time.Duration // the part of that in which none was still waiting for its batch
	acting                              acting
	modelLoss                           float64
	games, points                       float64 // against past policies
}

func (i *interval) addGames(games, points float64) {
	i.games += games
	i.points += points
}

func (i *interval) add(u *learner.Update, others []Digest) {
	i.updates++
	i.steps += float64(u.Steps)
	i.trainedSteps += float64(u.Trained)
	i.optimizerSteps += float64(u.Descents)
	i.totals.Add(u.Totals)
	i.modelLoss += u.ModelLoss
	i.addValues(u)
	i.bonus += u.Bonus
	i.lifetimeFill = u.LifetimeFill
	i.learningRate += u.LearningRate
	i.lag += u.PolicyLag
	i.acting.add(actingOf(u))
	waited := u.Waited // by the learner that got its batch last
	for _, d := range others {
		i.acting.add(actingIn(d))
		waited = max(waited, time.Duration(d[digestWaited]))
	}
	forOthers := min(waited-u.Waited, u.Exchanged)
	i.waited += u.Waited + forOthers
	i.worked += u.Worked - forOthers
	i.exchanged += u.Exchanged
	i.summing += u.Exchanged - forOthers
}

func (i *interval) addValues(u *learner.Update) {
	scale := u.ReturnScale
	i.value += scale.Std*u.Totals.Value + scale.Mean*float64(u.Trained)
	i.popArtMean += scale.Mean
	i.popArtStd += scale.Std
	if explained := u.ExplainedVariance(); isFinite(explained) {
		i.explainedVariance += max(explained, minExplainedVariance)
		i.explainedUpdates++
	}
}

// minExplainedVariance keeps one batch of nearly equal targets from outweighing all the others of an interval.
const minExplainedVariance = -1

// describe sets a line's means. An interval with no update leaves them as they were.
func (i *interval) describe(l *Line, run Run) {
	if i.updates == 0 {
		return
	}
	l.LearningRate = mean(i.learningRate, i.updates)
	l.GradientNorm = mean(i.totals.GradientNorm, i.optimizerSteps)
	l.PolicyLag = mean(i.lag, i.updates)
	l.ValueMean = mean(i.value, i.trainedSteps)
	l.ExplainedVariance = mean(i.explainedVariance, i.explainedUpdates)
	l.Entropy = mean(-i.totals.EntropyLoss, i.trainedSteps)
	l.PolicyLoss = mean(i.totals.PolicyLoss, i.trainedSteps)
	l.BaselineLoss = mean(i.totals.BaselineLoss, i.trainedSteps)
	l.EntropyLoss = mean(i.totals.EntropyLoss, i.trainedSteps)
	if i.games > 0 {
		l.WinRate = mean(i.points, i.games)
	}
	if run.PopArt && len(run.Tasks) <= 1 {
		l.PopArtMean = mean(i.popArtMean, i.updates)
		l.PopArtStd = mean(i.popArtStd, i.updates)
	}
	if run.PPO {
		l.KL = mean(i.totals.KL, i.trainedSteps)
		l.ClipFraction = mean(i.totals.Clipped, i.trainedSteps)
	}
	if run.ModelLoss {
		l.ModelLoss = mean(i.modelLoss, i.trainedSteps)
	}
	if run.Episodic {
		l.BonusMean = mean(i.bonus, i.steps)
		l.EpisodicFill = new(i.acting.episodicFill)
	}
	if run.Lifetime {
		l.BonusMean = mean(i.bonus, i.steps)
		l.LifetimeFill = new(i.lifetimeFill)
	}
	if run.Learners > 1 {
		l.AllReduceShare = mean(i.exchanged.Seconds(), (i.waited + i.worked).Seconds())
	}
	l.Bottleneck = new(i.bottleneck(l.Nodes > 0, run.TakesTurns))
}

// bottleneck blames the learner if it hardly waits, the network if that is mostly for the all-reduce or if the actors
// wait as well, and otherwise what they spend most on.
// Where the two take turns both always wait, so the longer turn counts.
func (i *interval) bottleneck(remote, takesTurns bool) string {
	a := i.acting
	busy := i.waited < i.worked/4 || takesTurns && i.waited < i.worked
	switch {
	case busy && i.summing > i.worked/2:
		return Network
	case busy:
		return Learner
	case remote && !takesTurns && a.idle > (a.envs+a.inference)/4:
		return Network
	case a.inference > a.envs:
		return Inference
	}
	return Envs
}

// mean returns nil where JSON could not hold the result.
func mean(sum, n float64) *float64 {
	if !isFinite(sum / n) {
		return nil
	}
	return new(sum / n)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
