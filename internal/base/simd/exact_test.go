package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

// fusedProduct returns the C of a product that rounds once for each column. A float64 holds the product of two
// float32 values exactly, so this does not depend on what the compiler fuses.
func fusedProduct(p *Product) []float32 {
	c := slices.Clone(p.C)
	for panel := range p.Panels {
		for i, row := range p.ARows {
			for j, sum := range biasPanel(p.Bias, panel) {
				place := &c[panel*p.CStride+int(p.CRows[i])+j]
				if p.Accumulate {
					sum += *place
				}
				for k, col := range p.ACols {
					sum = float32(float64(sum) + float64(p.A[row+col])*float64(p.B[panel*p.BStride+k*PanelWidth+j]))
				}
				if p.ReLU {
					sum = max(sum, 0)
				}
				*place = sum
			}
		}
	}
	return c
}

// The products of all instruction sets therefore agree with each other.
func TestProductIsExactlyAChainOfFusedMultiplyAdds(t *testing.T) {
	if Name() == "go" {
		t.Skip("the portable kernel rounds as the compiler chooses")
	}
	random := rng.New(12)
	for rows := 1; rows <= 20; rows++ {
		p := randomProduct(random, rows, 1+random.IntN(40))
		want := fusedProduct(&p)
		p.Run()
		testkit.Close(t, "C", p.C, want, 0)
	}
}

// Each instruction set has its own rules for these values, in comparisons and in minima.
func TestNaNsInfinitiesAndNegativeZerosMatchPortable(t *testing.T) {
	if Name() == "go" {
		t.Skip("this CPU runs the portable kernels themselves")
	}
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	y := slices.Repeat([]float32{nan, 1, inf, float32(math.Copysign(0, -1)), -nan, -2, 0}, PanelWidth)
	grad, before := slices.Repeat([]float32{3, nan}, len(y)/2), slices.Repeat([]float32{nan, 5}, len(y)/2)
	windows := []int32{0, 1, 2, 2, 2, 8, 9, 9, 15} // Some channels meet no NaN, some one, and some several.

	// kernelSet is what this test calls on both the native and the portable kernels.
	type kernelSet interface {
		reluBackward(grad, y []float32)
		addReLUBackward(dst, grad, y []float32)
		derivative(d Derivative, dst, grad, y []float32, accumulate bool)
		maxPool(dst []float32, argmax []int32, src []float32, windows, offsets []int32)
	}
	for name, run := range map[string]func(k kernelSet, out []float32){
		"relu backward":     func(k kernelSet, out []float32) { k.reluBackward(out, y) },
		"add relu backward": func(k kernelSet, out []float32) { k.addReLUBackward(out, y, y) },
		"identity":          func(k kernelSet, out []float32) { k.derivative(Derivative{}, out, grad, y, false) },
		"elu backward":      func(k kernelSet, out []float32) { k.derivative(Derivative{Negative: 1}, out, grad, y, false) },
		"tanh backward":     func(k kernelSet, out []float32) { k.derivative(Derivative{Square: -1}, out, grad, y, false) },
		"max-pool":          func(k kernelSet, out []float32) { k.maxPool(out, make([]int32, PanelWidth), y, windows, []int32{0}) },
	} {
		got, want := slices.Clone(before), slices.Clone(before)
		run(native, got)
		run(portable{}, want)
		if slices.Compare(got, want) != 0 { // Unlike ==, this takes two NaNs as equal.
			t.Errorf("%s gives %v, want %v", name, got, want)
		}
	}
}
