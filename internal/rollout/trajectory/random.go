package trajectory

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
)

// RandomPool returns n trajectories of noise, with every kind of episode end.
func RandomPool(random *rand.Rand, layout *Layout, n int) *Pool {
	p := NewPool(layout, n)
	for i, slot := range p.Slots {
		slot.Header().Task = int32(i % max(layout.Extras.Tasks, 1))
		slot.randomFlags(random)
		for field := range layout.EnvFields {
			slot.randomFrames(random, field)
		}
		for t := range layout.T {
			slot.randomStep(random, t)
		}
		for t := range layout.T + 1 {
			if t > 0 || slot.Flags()[0].Has(First) {
				slot.SetPreviousActionReward(t)
			}
		}
		fillNormal(random, slot.State())
	}
	return p
}

func (s Slot) randomFlags(random *rand.Rand) {
	s.BeginRow(0, First)
	if s.layout.State > 0 && random.IntN(3) > 0 { // Otherwise the recurrent state would never be read.
		s.Flags()[0] = 0
		s.Header().Episode.Length = 1
		s.RecomputeAges()
	}
	for t := range s.layout.T {
		var next Flags
		end := random.IntN(12)
		switch {
		case s.Flags()[t].Has(Masked):
			next = First
		case end == 0:
			next = Masked
		case end == 1:
			next = First
			fallthrough
		case end == 2:
			s.Flags()[t] |= Terminal
		}
		s.BeginRow(t+1, next)
	}
}

func (s Slot) randomFrames(random *rand.Rand, field int) {
	frames, _ := s.Array(1 + field)
	f := s.layout.Fields[field]
	switch {
	case f.DType == envs.Float32:
		fillNormal(random, arena.View[float32](frames))
	case f.Classes > 0:
		classes := arena.View[int32](frames)
		for i := range classes {
			classes[i] = random.Int32N(int32(f.Classes))
		}
	default:
		for i := range frames {
			frames[i] = byte(random.Uint32())
			if field == s.layout.mask {
				frames[i] %= 2
			}
		}
	}
}

// randomStep takes an action that the mask allows, with a probability near that of a new policy.
func (s Slot) randomStep(random *rand.Rand, t int) {
	logProb := 0.0
	mask := s.Mask(t)
	for i, options := range s.layout.Action.Choices {
		option := random.IntN(options)
		if mask != nil {
			option = max(0, slices.Index(mask[:options], 1))
			mask = mask[options:]
		}
		s.DiscreteAction(t)[i] = int32(option)
		logProb -= math.Log(float64(options))
	}
	fillNormal(random, s.ContinuousAction(t))
	for _, v := range s.ContinuousAction(t) {
		logProb -= 1 + float64(v*v)/2
	}
	s.LogProbs()[t] = float32(logProb * (0.5 + random.Float64()))
	s.Rewards()[t] = float32(random.NormFloat64())
	s.TrainingRewards()[t] = s.Rewards()[t]
}

func fillNormal(random *rand.Rand, values []float32) {
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
}
