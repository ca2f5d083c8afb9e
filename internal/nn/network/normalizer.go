package network

import (
	"errors"
	"math"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Normalizer keeps the statistics in a network's parameters up to date. Those of classes and of a mask
// keep their initial values, which changes nothing. A network with no statistics has a nil Normalizer.
type Normalizer struct {
	dev            device.Device
	arch           *Architecture
	fields         []int
	mean, variance device.Buffer

	row, means, variances []float32
	// totals has the number of steps, and then sums and squares, which are of the deviations from the running mean.
	totals, sums, squares []float64
	sumOverLearners       func([]float64) error
}

// NewNormalizer returns the normalizer of some parameters. Its own memory comes from the host's arena.
// sumOverLearners adds to some values those of any other learners that share the batches.
func NewNormalizer(a *arena.Arena, dev device.Device, arch *Architecture, params device.Buffer, sumOverLearners func([]float64) error) *Normalizer {
	i := slices.IndexFunc(arch.Inputs, func(in *Input) bool { return in.Normalized })
	if i < 0 {
		return nil
	}
	const label = "normalizer"
	n := arch.Inputs[i].Y.Len()
	return &Normalizer{
		dev:       dev,
		arch:      arch,
		fields:    arch.Inputs[i].Fields,
		mean:      arch.statistics[0].in(params),
		variance:  arch.statistics[1].in(params),
		row:       arena.Take[float32](a, label, n),
		means:     arena.Take[float32](a, label, n),
		variances: arena.Take[float32](a, label, n),
		totals:    arena.Take[float64](a, label, 1+2*n),

		sumOverLearners: sumOverLearners,
	}
}

// Update adds a batch's observations to the running mean and variance, which have seen before steps so far.
func (z *Normalizer) Update(batch []trajectory.Sequence, before int64) error {
	if z == nil {
		return nil
	}
	if err := errors.Join(z.dev.Read(z.means, z.mean), z.dev.Read(z.variances, z.variance)); err != nil {
		return err
	}
	clear(z.totals)
	z.sums, z.squares = z.totals[1:][:len(z.means)], z.totals[1+len(z.means):]
	for field, first := range z.numericFields {
		z.totals[0] = z.sumDeviations(batch, field, first)
	}
	if err := z.sumOverLearners(z.totals); err != nil {
		return err
	}
	for field, first := range z.numericFields {
		z.merge(first, first+z.arch.Spec.Observation[field].Inputs(), float64(before), z.totals[0])
	}
	z.dev.Write(z.mean, z.means)
	z.dev.Write(z.variance, z.variances)
	return nil
}

// numericFields yields each field that has statistics, and where its inputs start.
func (z *Normalizer) numericFields(yield func(field, first int) bool) {
	first := 0
	for _, field := range z.fields {
		f := &z.arch.Spec.Observation[field]
		if f.Classes == 0 && f.Name != z.arch.Spec.Action.Mask && !yield(field, first) {
			return
		}
		first += f.Inputs()
	}
}

// sumDeviations sums a field's deviations from the running mean, and their squares. Its inputs start at first.
// It returns the number of steps in the sums.
func (z *Normalizer) sumDeviations(batch []trajectory.Sequence, field, first int) (steps float64) {
	f := &z.arch.Spec.Observation[field]
	n, elements := f.Inputs(), f.Elements()
	row := z.row[:n]
	means := z.means[first:][:n]
	sums := z.sums[first:][:n]
	squares := z.squares[first:][:n]
	for _, sequence := range batch {
		flags := sequence.Slot.Flags()
		for t := range len(flags) - 1 {
			if flags[t].Has(trajectory.Masked) {
				continue
			}
			for k := range f.Frames() {
				trajectory.Decode(row[k*elements:], sequence.Slot.Stacked(field, t, k), f)
			}
			for j, v := range row {
				deviation := float64(v) - float64(means[j])
				sums[j] += deviation
				squares[j] += deviation * deviation
			}
			steps++
		}
	}
	return steps
}

// merge adds the sums over added steps to the statistics of the inputs in [first, end), which are of before steps.
func (z *Normalizer) merge(first, end int, before, added float64) {
	if added == 0 {
		return
	}
	all := before + added
	for j := first; j < end; j++ {
		shift := z.sums[j] / all
		variance := (before*float64(z.variances[j])+z.squares[j])/all - shift*shift
		z.means[j] = float32(float64(z.means[j]) + shift)
		z.variances[j] = float32(max(0, min(variance, math.MaxFloat32)))
	}
}
