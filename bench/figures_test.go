package bench

import (
	"math"
	"testing"
	"time"

	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
)

func TestSlowPreprocessingDoesNotLowerTheCeiling(t *testing.T) {
	r := Report{CPUs: 2, FrameSkip: 4, FLOPPerStep: 50e6}
	for _, c := range []struct{ envs, emulator, ceiling float64 }{
		{300e-6, 0, 2500},
		{300e-6, 280e-6, 2500},
		{900e-6, 400e-6, 2000},
	} {
		f := r.combine(Whole{StepsPerSecond: 1000}, Stages{Envs: c.envs, Emulator: c.emulator, Peak: 100e9})
		if math.Abs(f.CeilingStepsPerSecond-c.ceiling) > 1e-6 || math.Abs(f.CeilingShare-1000/c.ceiling) > 1e-9 || f.FramesPerSecond != 4000 {
			t.Errorf("%+v gave %+v", c, f)
		}
	}
	if f := r.combine(Whole{StepsPerSecond: 1000}, Stages{Envs: 1}); f.CeilingStepsPerSecond != 0 || f.CeilingShare != 0 {
		t.Errorf("with no peak there is the ceiling %v", f.CeilingStepsPerSecond)
	}
}

func TestEachFigureHasItsOwnMedian(t *testing.T) {
	of := func(rate, peak float64) Figures {
		return Figures{Whole: Whole{StepsPerSecond: rate}, Stages: Stages{Peak: peak}}
	}
	repeats := []Figures{of(9, 1), of(1, 2), of(2, 7), of(4, 8)}
	if odd, even := medians(repeats[:3]), medians(repeats); odd != of(2, 2) || even != of(3, 4.5) {
		t.Errorf("got %+v and %+v", odd, even)
	}
}

func TestOfTrialsThatTieTheSmallestWins(t *testing.T) {
	of := func(rate float64, bytes int) *Trial {
		return &Trial{Whole: Whole{StepsPerSecond: rate}, PlannedBytes: bytes}
	}
	if trials := []*Trial{of(100, 9), of(99, 5), of(90, 1)}; choose(trials) != trials[1] {
		t.Errorf("it chose %+v", choose(trials))
	}
}

func TestAMeasurementEndsWithAWholeCycle(t *testing.T) {
	w := measurement{cycleUpdates: 4}
	for i := int64(0); i <= w.cycleUpdates; i++ { // the first is the warm-up
		if ends := w.add(&learner.Update{Progress: learner.Progress{Updates: i}, Steps: 1}); ends != (i == w.cycleUpdates) {
			t.Errorf("it ends after %d updates: %v", i, ends)
		}
	}
}

func TestTheWarmUpIsNotCounted(t *testing.T) {
	w := measurement{warmUpdates: 3, cycleUpdates: 1, duration: time.Hour}
	for i := range int64(5) {
		w.add(&learner.Update{Progress: learner.Progress{Updates: i + 1}, Batch: []trajectory.Sequence{}, Steps: 1 << i, PolicyLag: float64(i)})
	}
	if f := w.figures(); w.steps != 8+16 || f.PolicyLag != 3.5 {
		t.Errorf("it counted %v steps at a lag of %v", w.steps, f.PolicyLag)
	}

	s := stopwatch{ctx: t.Context()}
	if first, second := s.lap(100), s.lap(7); !first || second || s.steps != 7 {
		t.Errorf("the turns went on: %v, %v; and it counted %v steps", first, second, s.steps)
	}
}

// An update of 1,000 steps takes a learner 0.1 s, and a gradient of 10 MB takes 10 ms on the link.
func TestAClustersRateFollowsFromItsStages(t *testing.T) {
	r := Report{CPUs: 1, FrameSkip: 4}
	r.Stages = Stages{Learner: 90e-6, GRPC: 20e-6, Envs: 300e-6, Inference: 90e-6, PairSeconds: 1e-3, PairBytes: 10e6}
	link := Link{BitsPerSecond: 8e9, Delay: time.Millisecond}
	all := r.predict(updateShape{steps: 1000, allReduces: 1}, link)
	one, four := all[0], all[2]
	testkit.Close(t, "one learner", []float64{one.StepsPerSecond, one.FramesPerSecond, one.AllReduceShare, one.ActorCores}, []float64{10_000, 40_000, 0, 4}, 1e-9)
	// Each of four sends 15 MB, in 12 hops.
	testkit.Close(t, "four", []float64{four.StepsPerSecond, four.AllReduceShare}, []float64{4000 / 0.127, 0.027 / 0.127}, 1e-9)

	r.WireUp = 1e6 // The trajectories now fill the link.
	testkit.Close(t, "a full link", []float64{r.predict(updateShape{steps: 1000, allReduces: 1}, link)[0].StepsPerSecond}, []float64{1000}, 1e-9)
}
