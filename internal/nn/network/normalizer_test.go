package network_test

import (
	"testing"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

func TestTheNormalizerHasTheMomentsOfAllStepsSoFar(t *testing.T) {
	state := floats("state", 3)
	state.Stack = 2
	r := testModel{spec: spec(masked, classes, state, legal), settings: settings{Normalize: true}, slots: 9, rows: 12}.open(t, 1)
	for _, s := range r.window.Sequences {
		frames, _ := s.Slot.Array(2)
		for i, v := range arena.View[float32](frames) {
			arena.View[float32](frames)[i] = []float32{1000 + v, 0.01 * v, 7}[i%3]
		}
	}

	z := network.NewNormalizer(testkit.Arena(t), r.dev, r.arch, r.params, func([]float64) error { return nil })
	var steps, skipped int
	columns := make([][]float64, state.Inputs())
	for _, batch := range [][]trajectory.Sequence{r.window.Sequences[:1], r.window.Sequences[1:5], r.window.Sequences[5:]} {
		testkit.Must(t, z.Update(batch, int64(steps)))
		for _, s := range batch {
			for row, flags := range s.Slot.Flags()[:r.window.Rows-1] {
				if flags.Has(trajectory.Masked) {
					skipped++
					continue
				}
				for j := range columns {
					columns[j] = append(columns[j], float64(arena.View[float32](s.Slot.Stacked(1, row, j/3))[j%3]))
				}
				steps++
			}
		}

		got := r.export(r.arch.Statistics(), r.params)
		for j, mean := range got[0].Values {
			wantMean, wantVariance := 0.0, 1.0 // of classes and of the mask
			if own := j - classes.Inputs(); own >= 0 && own < len(columns) {
				wantMean, wantVariance = moments(columns[own])
			}
			testkit.Close(t, "mean", []float64{mean}, []float64{wantMean}, 1e-6)
			testkit.Close(t, "the variance over the right one", []float64{(got[1].Values[j] + 1e-12) / (wantVariance + 1e-12)}, []float64{1}, 1e-4)
		}
	}
	if skipped == 0 {
		t.Error("no row was masked, which tests too little")
	}
}

func moments(values []float64) (mean, variance float64) {
	for _, v := range values {
		mean += v / float64(len(values))
	}
	for _, v := range values {
		variance += (v - mean) * (v - mean) / float64(len(values))
	}
	return mean, variance
}
