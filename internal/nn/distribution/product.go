package distribution

import (
	"math/rand/v2"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// product is the distribution of an action with both choices and a vector. They are independent, so their
// log-probabilities add up, and so do their entropies.
type product struct {
	choices *categorical // It reads the logits, with which a row starts.
	vector  *gaussian
}

// gaussianPart returns the means, with which a row ends, and their LogStd.
func gaussianPart(r Row) Row {
	return Row{Policy: r.Policy[len(r.Policy)-len(r.LogStd):], LogStd: r.LogStd}
}

func (p product) Sample(head Row, slot trajectory.Slot, t int, random *rand.Rand) float64 {
	return p.choices.Sample(head, slot, t, random) + p.vector.Sample(gaussianPart(head), slot, t, random)
}

func (p product) LogProb(head Row, slot trajectory.Slot, t int) float64 {
	return p.choices.LogProb(head, slot, t) + p.vector.LogProb(gaussianPart(head), slot, t)
}

func (p product) Differentiate(gradient, head Row, slot trajectory.Slot, t int, c Coefficients) (logProb, entropy float64) {
	logProb, entropy = p.choices.Differentiate(gradient, head, slot, t, c)
	vectorLogProb, vectorEntropy := p.vector.Differentiate(gaussianPart(gradient), gaussianPart(head), slot, t, c)
	return logProb + vectorLogProb, entropy + vectorEntropy
}
