package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func TestQuantizeIsWithinHalfAStep(t *testing.T) {
	random := rng.New(1)
	for n := 1; n < 70; n++ {
		for _, shift := range []float32{0, 5, -5} {
			values, levels := testkit.Normal(random, n), make([]byte, n)
			for i := range values {
				values[i] += shift
			}
			r := Quantize(levels, values)
			low, high := min(0, slices.Min(values)), max(0, slices.Max(values))
			if r != (Range{Low: low, Step: (high - low) / 255}) {
				t.Fatalf("%v has the range %v", values, r)
			}
			for i, v := range values {
				if off := r.Low + r.Step*float32(levels[i]) - v; max(off, -off) > 0.501*r.Step {
					t.Fatalf("%v became level %d of %v", v, levels[i], r)
				}
			}
		}
	}
}

func TestQuantizeHidesNoValueThatIsNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Copysign(math.NaN(), -1), math.Inf(1), math.Inf(-1)} {
		for at := range 20 {
			values := testkit.Normal(rng.New(2), 20)
			values[at] = float32(bad)
			if r := Quantize(make([]byte, 20), values); r.Step <= math.MaxFloat32 {
				t.Errorf("with %v at %d the range is %v", bad, at, r)
			}
		}
	}
}

func TestQuantizePanelIsWithinHalfAStep(t *testing.T) {
	const taps = 5 * Int8Group
	weights, got := testkit.Normal(rng.New(3), taps*PanelWidth), make([]int8, taps*PanelWidth)
	for tap := range taps {
		weights[tap*PanelWidth+3] = 0 // as in padding
	}
	var columns Int8Columns
	QuantizePanel(got, &columns, weights)
	for j, scale := range columns.Scale {
		sum, largest := 0, 0
		for tap := range taps {
			level := int(got[(tap/Int8Group*PanelWidth+j)*Int8Group+tap%Int8Group])
			if off := float32(level)*scale - weights[tap*PanelWidth+j]; !(max(off, -off) <= 0.501*scale) {
				t.Errorf("weight %d of output %d is off by %v, at a scale of %v", tap, j, off, scale)
			}
			sum += level
			largest = max(largest, level, -level)
		}
		if columns.Sum[j] != float32(sum)*scale || j != 3 && largest != maxInt8Weight {
			t.Errorf("output %d has levels up to %d that add up to %d, and the sum %v", j, largest, sum, columns.Sum[j])
		}
	}
}

// randomInt8Product has many of the largest values, at which a sum in 16 bits could saturate.
func randomInt8Product(random *rand.Rand, rows, depth int) Int8Product {
	p := Int8Product{Columns: make([]Int8Columns, 1+random.IntN(7)), ReLU: random.IntN(2) == 0, Accumulate: random.IntN(2) == 0}
	var lastRow, lastCol, lastC int
	width := len(p.Columns) * PanelWidth
	p.ARows, lastRow = ascending(random, rows, 0)
	p.ACols, lastCol = ascending(random, depth, Int8Group)
	p.CRows, lastC = ascending(random, rows, int32(width))
	p.C = testkit.Normal(random, lastC+width)
	for range lastRow + lastCol + Int8Group {
		p.A = append(p.A, byte(min(random.IntN(500), math.MaxUint8)))
	}
	for range depth * Int8Group * width {
		p.B = append(p.B, int8(max(-maxInt8Weight, min(random.IntN(301)-150, maxInt8Weight))))
	}
	for range []int{1, rows}[random.IntN(2)] {
		p.Ranges = append(p.Ranges, Range{Low: -random.Float32(), Step: random.Float32() / 255})
	}
	for i := range p.Columns {
		c := &p.Columns[i]
		for j := range PanelWidth {
			c.Scale[j], c.Sum[j], c.Bias[j] = random.Float32()/64, random.Float32(), random.Float32()
		}
	}
	return p
}

func TestInt8ProductMatchesPortableOnOddShapes(t *testing.T) {
	random := rng.New(4)
	for rows := 1; rows <= 30; rows++ {
		for _, depth := range []int{1, 2, 7, 33} {
			p := randomInt8Product(random, rows, depth)
			compareWithPortable(t, fmt.Sprint(rows, "x", depth), p.C, 1e-5,
				func(c []float32) { p.C = c; p.Run() },
				func(c []float32) { p.C = c; portable{}.int8Product(&p) })
		}
	}
}
