package distribution

import (
	"math"
	"math/rand/v2"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// logSqrt2Pi is log √(2π).
const logSqrt2Pi = 0.91893853320467274178

// gaussian is a diagonal Gaussian over the elements of a continuous action.
type gaussian struct {
	// The standard deviations are the same in row after row, so their exponentials are kept.
	latest [32]struct{ logStd, std float64 }
}

// standardDeviation returns element i's standard deviation and its logarithm.
func (g *gaussian) standardDeviation(head Row, i int) (std, logStd float64) {
	logStd = max(device.MinLogStd, min(float64(head.LogStd[i]), device.MaxLogStd))
	latest := &g.latest[i%len(g.latest)]
	if latest.logStd != logStd || latest.std == 0 {
		latest.logStd, latest.std = logStd, math.Exp(logStd)
	}
	return latest.std, logStd
}

func (g *gaussian) Sample(head Row, slot trajectory.Slot, t int, random *rand.Rand) float64 {
	action := slot.ContinuousAction(t)
	for i, mean := range head.Policy {
		action[i] = mean
		if random != nil {
			std, _ := g.standardDeviation(head, i)
			action[i] += float32(std * random.NormFloat64())
		}
	}
	return g.LogProb(head, slot, t) // This is of the action as it was rounded to float32.
}

func (g *gaussian) LogProb(head Row, slot trajectory.Slot, t int) (logProb float64) {
	for i, action := range slot.ContinuousAction(t) {
		std, logStd := g.standardDeviation(head, i)
		z := (float64(action) - float64(head.Policy[i])) / std
		logProb -= z*z/2 + logStd + logSqrt2Pi
	}
	return logProb
}

// Differentiate gives, with z the action's distance from the mean in standard deviations:
//
//	∂/∂mean    = −Action · z / std + Bound · (the mean's part beyond ±1)
//	∂/∂log std = Action · (1 − z²) − Entropy
func (g *gaussian) Differentiate(gradient, head Row, slot trajectory.Slot, t int, c Coefficients) (logProb, entropy float64) {
	for i, action := range slot.ContinuousAction(t) {
		std, logStd := g.standardDeviation(head, i)
		mean := float64(head.Policy[i])
		z := (float64(action) - mean) / std
		logStdGradient := c.Action*(1-z*z) - c.Entropy
		if beyond := float64(head.LogStd[i]) - logStd; beyond*logStdGradient < 0 { // Descent would lead further past the clamp.
			logStdGradient = 0
		}
		gradient.Policy[i] = float32(c.Bound*(mean-max(-1, min(mean, 1))) - c.Action*z/std)
		gradient.LogStd[i] = float32(logStdGradient)
		logProb -= z*z/2 + logStd + logSqrt2Pi
		entropy += 0.5 + logStd + logSqrt2Pi
	}
	return logProb, entropy
}
