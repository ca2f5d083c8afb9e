package simd

// Product is a matrix product whose left operand and result are addressed through tables of offsets:
//
//	C[CRows[i]+j] = Bias[j] + Σ_k A[ARows[i]+ACols[k]] · B[k·PanelWidth+j]    for j < PanelWidth
//
// With the right tables it is a dense layer, a direct convolution, or either of their gradients.
// The sum runs in the order of k, whatever the number of rows, so neither blocking nor threads
// change a result. Tables are non-negative and ascend, and rows of C do not overlap.
type Product struct {
	A            []float32
	ARows, ACols []int32
	// Nonzero is the columns that are worth multiplying. With a finite B, it changes nothing but the sign of a zero.
	Nonzero    NonzeroColumns
	B          []float32
	C          []float32
	CRows      []int32
	Bias       []float32 // PanelWidth values for each panel, or nil for zeros
	Accumulate bool      // whether what C holds is added to the result
	ReLU       bool      // whether the result is clamped at 0
	// Panels is 1, 2 or MaxPanels. Each lies a stride after the one before, in B and in C. A kernel with enough
	// registers loads each value of A once for all.
	Panels           int
	BStride, CStride int
	// PairedRows says that the rows are in pairs of neighbours in A, so that one load may serve both. It does not go with Nonzero.
	PairedRows bool
	// Prefetch is memory that later products will use. Run brings some of it into the cache while
	// it computes, and leaves the rest here. It changes no result.
	Prefetch [2][]float32
}

// MaxPanels is the most panels that a Product has.
const MaxPanels = 4

// Run computes the product, which has at least one row, and from one to MaxDepth columns.
func (p *Product) Run() { native.product(p) }

// zeros has all panels, since the assembly reads their biases through one pointer.
var zeros [MaxPanels * PanelWidth]float32

func biasPanel(bias []float32, panel int) *[PanelWidth]float32 {
	if bias == nil {
		return (*[PanelWidth]float32)(zeros[:])
	}
	return (*[PanelWidth]float32)(bias[panel*PanelWidth:])
}

func (portable) product(p *Product) {
	for panel := range p.Panels {
		for i, row := range p.ARows {
			c := (*[PanelWidth]float32)(p.C[panel*p.CStride:][p.CRows[i]:])
			p.computeRow(c, biasPanel(p.Bias, panel), p.A[row:], p.B[panel*p.BStride:])
		}
	}
}

func (p *Product) computeRow(c, bias *[PanelWidth]float32, a, panel []float32) {
	if !p.Accumulate {
		clear(c[:])
	}
	for j, v := range bias {
		c[j] += v
	}
	// Eight sums at a time stay in registers.
	for j := 0; j < PanelWidth; j += 8 {
		s := (*[8]float32)(c[j:])
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for k, col := range p.ACols {
			x, b := a[col], (*[8]float32)(panel[k*PanelWidth+j:])
			s0, s1, s2, s3 = s0+x*b[0], s1+x*b[1], s2+x*b[2], s3+x*b[3]
			s4, s5, s6, s7 = s4+x*b[4], s5+x*b[5], s6+x*b[6], s7+x*b[7]
		}
		*s = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
	if p.ReLU {
		for j := range c {
			c[j] = max(c[j], 0)
		}
	}
}
