package plot

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

// samples are like the scores of seeds: normal, with a heavy tail, or success rates with ties.
func samples() (all [][]float64) {
	random := rng.New(1)
	for _, runs := range []int{2, 3, 4, 5, 7, 8, 10, 20, 30} {
		for _, draw := range []func() float64{
			random.NormFloat64,
			func() float64 { return 100 * math.Exp(2*random.NormFloat64()) },
			func() float64 { return float64(random.IntN(11)) / 10 },
		} {
			sample := make([]float64, runs)
			for i := range sample {
				sample[i] = draw()
			}
			all = append(all, sample)
		}
	}
	return all
}

func TestTheEstimatesAgreeWithSciPys(t *testing.T) {
	data, err := json.Marshal(samples())
	testkit.Must(t, err)
	var references []struct {
		IQM, Low, High float64
		// Both bootstraps are random. These are the bounds of chance around Low and High.
		LowRange  [2]float64 `json:"low_range"`
		HighRange [2]float64 `json:"high_range"`
	}
	testkit.Must(t, json.Unmarshal(testkit.RunPython(t, "testdata/scipy_estimates.py", string(data)), &references))

	var deviations []float64
	for i, sample := range samples() {
		got, want := estimateOf(sample), references[i]
		rounding := 1e-12 * max(slices.Max(sample), -slices.Min(sample))
		within := func(v float64, bounds [2]float64) bool { return v >= bounds[0]-rounding && v <= bounds[1]+rounding }
		if math.Abs(got.iqm-want.IQM) > rounding || !within(got.low, want.LowRange) || !within(got.high, want.HighRange) {
			t.Errorf("the estimate of %v is %+v, and SciPy's is %+v", sample, got, want)
		}
		if width := want.High - want.Low; width > 0 {
			deviations = append(deviations, math.Abs(got.low-want.Low)/width, math.Abs(got.high-want.High)/width)
		}
	}
	slices.Sort(deviations)
	t.Logf("%d ends differ by a median of %.2f%% of their interval's width, and by at most %.2f%%",
		len(deviations), 100*deviations[len(deviations)/2], 100*deviations[len(deviations)-1])
}

func TestAnEstimateIgnoresTheOrderOfTheRunsAndFollowsTheirScale(t *testing.T) {
	random := rng.New(2)
	for _, sample := range samples() {
		e := estimateOf(sample)
		if e.low < slices.Min(sample) || e.low > e.iqm || e.iqm > e.high || e.high > slices.Max(sample) {
			t.Errorf("the estimate of %v is %+v", sample, e)
		}
		var doubled []float64
		for _, i := range random.Perm(len(sample)) {
			doubled = append(doubled, 2*sample[i])
		}
		if got := estimateOf(doubled); got != (estimate{iqm: 2 * e.iqm, low: 2 * e.low, high: 2 * e.high, runs: e.runs}) {
			t.Errorf("twice the values of %+v give %+v", e, got)
		}
	}
}
