package plot

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/impala/impala/internal/base/rng"
)

// estimate is the interquartile mean (IQM) of some runs' values, with its 95% percentile bootstrap interval, as in
// Agarwal et al. 2021, "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
type estimate struct {
	iqm, low, high float64
	runs           int
}

const (
	resampleCount = 10_000
	tail          = 0.025 // This share of the resamples lies beyond each end of the interval.
)

// estimateOf depends only on the values, and not on their order or on chance.
func estimateOf(values []float64) estimate {
	sorted := slices.Sorted(slices.Values(values))
	meanAt := func(ranks []int) (mean float64) {
		for i, rank := range ranks {
			mean += (sorted[rank] - mean) / float64(i+1) // This is exact for equal values.
		}
		return mean
	}
	b := bootstrapOf(len(values))
	iqms, counts := make([]float64, len(b.resamples)), slices.Clone(b.counts)
	for i, ranks := range b.resamples {
		iqms[i] = meanAt(ranks)
	}
	stat.SortWeighted(iqms, counts)
	return estimate{
		iqm:  meanAt(b.sample),
		low:  stat.Quantile(tail, stat.Empirical, iqms, counts),
		high: stat.Quantile(1-tail, stat.Empirical, iqms, counts),
		runs: len(values),
	}
}

// bootstrap is the resamples of n values. Each is given as the ranks of the values in its middle half, which
// are all that its IQM depends on. Few of those are distinct: 35 for 5 values.
type bootstrap struct {
	sample    []int // This is the middle half of the values themselves.
	resamples [][]int
	counts    []float64 // This is how often each was drawn.
}

// bootstraps has the bootstrap of each n so far, which all points of all curves share.
var bootstraps sync.Map

func bootstrapOf(n int) bootstrap {
	if b, drawn := bootstraps.Load(n); drawn {
		return b.(bootstrap)
	}
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	b := bootstrap{sample: middleHalf(ranks)}

	random := rng.New(uint64(n))
	drawn := make([][]int, resampleCount)
	for i := range drawn {
		for j := range ranks {
			ranks[j] = random.IntN(n)
		}
		drawn[i] = middleHalf(ranks)
	}
	slices.SortFunc(drawn, slices.Compare)
	for i, resample := range drawn {
		if i == 0 || !slices.Equal(resample, drawn[i-1]) {
			b.resamples = append(b.resamples, resample)
			b.counts = append(b.counts, 0)
		}
		b.counts[len(b.counts)-1]++
	}
	bootstraps.Store(n, b)
	return b
}

// middleHalf leaves out the lowest and the highest quarter, rounded down as in SciPy's trim_mean.
func middleHalf(ranks []int) []int {
	quarter := len(ranks) / 4
	return slices.Sorted(slices.Values(ranks))[quarter : len(ranks)-quarter]
}
