package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

// sparseProduct has columns in groups, and an A that is mostly zeros.
func sparseProduct(random *rand.Rand, rows, depth int) Product {
	p := randomProduct(random, rows, depth)
	p.PairedRows = false
	for k := range p.ACols {
		p.ACols[k] = int32(k + k/groupLen*3)
	}
	for i := range p.ARows {
		p.ARows[i] = int32(i * 2 * depth)
	}
	p.A = make([]float32, rows*2*depth)
	for range random.IntN(len(p.A) / 2) {
		p.A[random.IntN(len(p.A))] = float32(random.NormFloat64())
	}
	return p
}

func TestSkippingTheZeroColumnsOfEachTileChangesNoValue(t *testing.T) {
	if Name() == "go" {
		t.Skip("the portable kernel multiplies every column")
	}
	random := rng.New(11)
	for rows := 1; rows <= 40; rows++ {
		for _, depth := range []int{groupLen, 5 * groupLen, MaxDepth} {
			p := sparseProduct(random, rows, depth)
			skipped := 0
			for tile := range slices.Chunk(p.ARows, native.tileRows(&p)) {
				for _, col := range p.ACols {
					if !slices.ContainsFunc(tile, func(row int32) bool { return p.A[row+col] != 0 }) {
						skipped++
					}
				}
			}
			whole := p
			whole.C = slices.Clone(p.C)
			whole.Run()
			p.FindNonzeroColumns(make([]uint16, NonzeroScratchLen(rows)))
			if p.Nonzero.skipped != skipped {
				t.Errorf("%d x %d: it leaves out %d columns of %d", rows, depth, p.Nonzero.skipped, skipped)
			}
			p.Run()
			testkit.Close(t, "C", p.C, whole.C, 0)
		}
	}
}

func TestANaNIsNotSkipped(t *testing.T) {
	p := Product{
		A: make([]float32, groupLen), ARows: []int32{0}, ACols: []int32{0, 1, 2, 3, 4, 5, 6, 7},
		B: make([]float32, groupLen*PanelWidth), C: make([]float32, PanelWidth), CRows: []int32{0}, Panels: 1,
	}
	p.A[5] = float32(math.NaN())
	p.FindNonzeroColumns(make([]uint16, NonzeroScratchLen(1)))
	p.Run()
	if !math.IsNaN(float64(p.C[0])) {
		t.Errorf("got %v", p.C[0])
	}
}

func TestListsThatWereFoundForMorePanelsChangeNoValue(t *testing.T) {
	p := sparseProduct(rng.New(1), 20, 5*groupLen)
	p.Panels = 1
	whole := p
	whole.C = slices.Clone(p.C)
	whole.Run()
	p.Panels = MaxPanels
	p.FindNonzeroColumns(make([]uint16, NonzeroScratchLen(20)))
	p.Panels = 1
	p.Run()
	testkit.Close(t, "C", p.C, whole.C, 0)
}
