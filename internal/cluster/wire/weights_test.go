package wire

import (
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func TestInt8WeightsAreWithinHalfAStepOfTheirRowAndSmallTensorsAreExact(t *testing.T) {
	tensors := []struct {
		shape     []int
		quantized bool
	}{
		{[]int{32, 4, 8, 8}, true}, {[]int{32}, false}, {[]int{125, 33}, true}, {[]int{6, 512}, false},
		{[]int{5000}, false}, {[]int{1024, 31}, false}, {[]int{128, 32}, true},
	}
	var w Weights
	var values []float32
	random := rng.New(1)
	for _, tensor := range tensors {
		w = append(w, tensor.shape)
		for range tensor.shape[0] { // The rows differ in scale by many powers of ten.
			scale := float32(math.Pow(10, 8*random.Float64()-6))
			for _, v := range testkit.Normal(random, Weights{tensor.shape[1:]}.Len()) {
				values = append(values, scale*v)
			}
		}
	}
	encoded, decoded := make([]byte, w.Int8Bytes()), make([]float32, w.Len())
	testkit.NoAllocations(t, func() error {
		w.EncodeInt8(encoded, values)
		w.DecodeInt8(decoded, encoded)
		return nil
	})
	for _, tensor := range tensors {
		n := Weights{tensor.shape[1:]}.Len()
		for range tensor.shape[0] {
			want, got := values[:n], decoded[:n]
			values, decoded = values[n:], decoded[n:]
			if slices.Equal(got, want) == tensor.quantized {
				t.Fatalf("a row of the tensor %v is exact: %v", tensor.shape, tensor.quantized)
			}
			step := (max(slices.Max(want), 0) - min(slices.Min(want), 0)) / 255
			for i := range want {
				if miss := max(got[i]-want[i], want[i]-got[i]); miss > 0.501*step {
					t.Fatalf("in the tensor %v, %v comes back as %v, where a step is %v", tensor.shape, want[i], got[i], step)
				}
			}
		}
	}
}
