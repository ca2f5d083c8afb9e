package network_test

import (
	"slices"
	"testing"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/device/devicetest"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/selfcheck/autodiff"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/vtrace"
)

func (r *harness) hasGradients(want [][]float64) {
	r.t.Helper()
	for i, got := range r.export(r.arch.Tensors(), r.gradient) {
		size := rootMeanSquare(want[i])
		if size == 0 {
			r.t.Fatalf("the gradient of %s is all zero, which tests nothing", got.Name)
		}
		relative := func(values []float64) (scaled []float64) {
			for _, v := range values {
				scaled = append(scaled, v/size)
			}
			return scaled
		}
		testkit.Close(r.t, "the scaled gradient of "+got.Name, relative(got.Values), relative(want[i]), 1e-4)
	}
}

// requireBoundary ends the test unless the state counts, and an episode starts between two steps.
func (r *harness) requireBoundary() {
	var carried, boundary bool
	for i := range r.window.Steps() {
		slot, t := r.window.At(i)
		first := slot.Flags()[t].Has(trajectory.First)
		carried, boundary = carried || t == 0 && !first && slices.Max(slot.State()) > 0, boundary || t > 0 && first
	}
	if !carried || !boundary {
		r.t.Fatalf("the window tests too little: a first state: %v, an episode's start: %v", carried, boundary)
	}
}

func TestOutputsAndGradientsMatchGorgonia(t *testing.T) {
	eachModel(t, func(t *testing.T, k testModel) {
		r := k.open(t, 3).perturbed()
		if k.settings.Recurrent() {
			r.requireBoundary()
		}
		r.BeginUpdate()
		// The second pass adds to the first, and is shorter, so it meets what the first has left behind.
		var sum [][]float64
		for pass, rows := range []int{r.window.Len(), r.window.Steps()} {
			outputs, headGradient := r.pass(rows, uint64(pass))
			want, err := r.reference().Backpropagate(headGradient)
			testkit.Must(t, err)
			sameHead(t, outputs, want.Heads, 3e-5)
			for i, before := range sum {
				for j, v := range before {
					want.Gradients[i][j] += v
				}
			}
			sum = want.Gradients
			r.hasGradients(sum)
		}
	})
}

// A narrow layer takes a busy image by lines, and skips the repeats in a flat one.
func TestANarrowLayerMatchesGorgoniaOnFlatAndBusyImages(t *testing.T) {
	narrow := settings{Torso: network.Nature, Channels: []int{16, 16}, Kernels: []int{1, 3}, Strides: []int{1, 1}, Hidden: []int{}}
	r := testModel{spec: pixels(1, 19, 20), settings: narrow, slots: 2, rows: 2}.open(t, 1).perturbed()
	slot, row := r.window.At(1)
	copy(slot.Frame(0, row)[30:], slices.Repeat([]byte{87}, 350))
	r.BeginUpdate()
	outputs, headGradient := r.pass(r.window.Len(), 1)
	want, err := r.reference().Backpropagate(headGradient)
	testkit.Must(t, err)
	sameHead(t, outputs, want.Heads, 3e-5)
	r.hasGradients(want.Gradients)
}

func TestTheLossMatchesGorgonia(t *testing.T) {
	loss := autodiff.Loss{Discount: 0.9, RewardClip: 100, VTrace: vtrace.Params{RhoBar: 1.2, PGRhoBar: 1.1, CBar: 1, Lambda: 0.95}, BaselineCost: 0.5, EntropyCost: 0.1, BoundCost: 0.3}
	test := func(t *testing.T, r *harness) {
		steps := devicetest.NewVTrace(r.dev, r.window.Len())
		r.BeginUpdate()
		r.Forward(r.window)
		r.dev.Evaluate(r.Heads, steps.Evaluation, loss.Discount)
		r.dev.VTrace(loss.VTrace, steps)
		r.dev.Loss(r.Heads, steps.Returns, device.Costs{Baseline: loss.BaselineCost, Entropy: loss.EntropyCost, Bound: loss.BoundCost})
		r.Backward(r.window.Steps())
		totals, err := r.dev.Sync()
		testkit.Must(t, err)

		gradients, losses, err := loss.Differentiate(r.reference())
		testkit.Must(t, err)
		testkit.Close(t, "losses", []float64{totals.PolicyLoss, totals.BaselineLoss, totals.EntropyLoss}, losses[:], 1e-4)
		r.hasGradients(gradients)
	}
	eachModel(t, func(t *testing.T, k testModel) { test(t, k.open(t, 1).perturbed()) })

	r := testModel{spec: spec(box(2), floats("state", 3)), settings: settings{}, slots: 4, rows: 9}.open(t, 1)
	tensors := r.arch.Tensors()
	testkit.Must(t, r.converter.Import(tensors[len(tensors)-1], r.params, func(logStd []float32) error {
		logStd[0] = device.MaxLogStd + 1
		return nil
	}))
	for i := range r.window.Steps() { // or the importance weights would be next to nothing
		slot, row := r.window.At(i)
		slot.LogProbs()[row] -= device.MaxLogStd
	}
	test(t, r)
}
