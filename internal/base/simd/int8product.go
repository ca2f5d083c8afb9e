package simd

import "math"

// MaxInt8Depth is the most values in a row of an Int8Product. Up to there, its sums fit 32 bits.
const MaxInt8Depth = math.MaxInt32 / (math.MaxUint8 * maxInt8Weight)

// Int8Product is a Product of operands from Quantize and QuantizePanel. For j < PanelWidth:
//
//	dot = Σ_k Σ_g A[ARows[i]+ACols[k]+g] · B[(k·PanelWidth+j)·Int8Group+g]    for g < Int8Group
//	C[CRows[i]+j] = Bias[j] + Low·Sum[j] + Step·Scale[j]·dot
//
// The integer sums are exact, so VNNI and AVX2 give the same bits. Tables are non-negative and ascend.
type Int8Product struct {
	A            []byte
	ARows, ACols []int32
	Ranges       []Range // There is one for each row, or one for all.
	B            []int8  // Its panels follow each other, and so do those in a row of C.
	Columns      []Int8Columns
	C            []float32
	CRows        []int32
	Accumulate   bool // whether what C holds is added to the result
	ReLU         bool // whether the result is clamped at 0
}

// HasInt8Kernels reports whether this machine has assembly for an Int8Product. Without it, a Product is faster.
func HasInt8Kernels() bool { return native.hasInt8Kernels() }

func (portable) hasInt8Kernels() bool { return false }

// Run computes a panel of the product for each of Columns. It has at least one row and one column.
func (p *Int8Product) Run() { native.int8Product(p) }

func (p *Int8Product) panelLen() int { return len(p.ACols) * PanelWidth * Int8Group }

func (portable) int8Product(p *Int8Product) {
	for panel := range p.Columns {
		columns := &p.Columns[panel]
		for i, row := range p.ARows {
			r := p.Ranges[min(i, len(p.Ranges)-1)]
			c := p.C[panel*PanelWidth+int(p.CRows[i]):][:PanelWidth]
			for j, dot := range p.dots(p.A[row:], p.B[panel*p.panelLen():]) {
				y := columns.Bias[j] + r.Low*columns.Sum[j] + r.Step*(columns.Scale[j]*float32(dot))
				if p.Accumulate {
					y += c[j]
				}
				if p.ReLU {
					y = max(y, 0)
				}
				c[j] = y
			}
		}
	}
}

func (p *Int8Product) dots(a []byte, panel []int8) (dots [PanelWidth]int32) {
	for k, col := range p.ACols {
		x := (*[Int8Group]byte)(a[col:])
		for j := range dots {
			w := (*[Int8Group]int8)(panel[(k*PanelWidth+j)*Int8Group:])
			dots[j] += int32(x[0])*int32(w[0]) + int32(x[1])*int32(w[1]) + int32(x[2])*int32(w[2]) + int32(x[3])*int32(w[3])
		}
	}
	return dots
}
