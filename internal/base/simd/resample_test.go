package simd

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func TestFilterGivesThePortableBitsHoweverFarItsTapsSpread(t *testing.T) {
	random := rng.New(1)
	for rowLen := 1; rowLen < 200; rowLen += 7 {
		for _, spread := range []int{1, 6, 20} {
			outputs := PanelWidth * (1 + random.IntN(3))
			f := NewFilter(testkit.Arena(t), "filter", rowLen, 1+random.IntN(4), outputs, func(_, x int) (int, float32) {
				return min(x*rowLen/outputs+random.IntN(spread), rowLen-1), random.Float32()
			})
			row := make([]byte, rowLen)
			for i := range row {
				row[i] = byte(random.Uint32())
			}
			compareWithPortable(t, fmt.Sprint(rowLen, " bytes, spread ", spread), make([]float32, outputs), 0,
				func(dst []float32) { ApplyFilter(&f, dst, row) },
				func(dst []float32) { portable{}.filterBytes(&f, dst, row) })
		}
	}
}

func TestAddScaledGivesThePortableBits(t *testing.T) {
	random := rng.New(2)
	for n := range 50 {
		values := testkit.Normal(random, n)
		compareWithPortable(t, fmt.Sprint(n), testkit.Normal(random, n), 0,
			func(sums []float32) { AddScaled(sums, 0.37, values) },
			func(sums []float32) { portable{}.addScaled(sums, 0.37, values) })
	}
}

func TestFloatsToBytesRoundsHalvesToEvenAndSaturates(t *testing.T) {
	var src []float32
	var want []byte
	for quarter := range 4*260 + 3 {
		src = append(src, float32(quarter)/2-3)
		want = append(want, byte(min(math.RoundToEven(float64(quarter)/4), 255)))
	}
	got := make([]byte, len(src)+1)
	FloatsToBytes(got, src, -3, 0.5)
	if !slices.Equal(got, append(want, 0)) {
		t.Errorf("got %v, want %v", got, want)
	}
}
