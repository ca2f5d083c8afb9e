package simd

// LineWindow is the number of pixels in a window of a LineProduct.
const LineWindow = 3

// LineProduct is a convolution along some lines of an image, with one panel of outputs:
//
//	C[CRows[i]+x·PanelWidth+j] = Bias[j] + Σ_k A[ARows[i]+x·Channels+k] · B[k·PanelWidth+j]    for x < Width, k < LineWindow·Channels
//
// It gives the bits of the Product with those windows as its rows, but loads each value of A once for the three windows that hold it.
type LineProduct struct {
	A, B, C      []float32
	ARows, CRows []int32
	Width        int // at least LineWindow
	Channels     int // a whole number of panels
	Bias         []float32
	// These are as in a Product.
	Accumulate, ReLU bool
}

// PrefersLines reports whether a LineProduct is faster on this machine than the Product.
func PrefersLines() bool { return native.prefersLines() }

func (portable) prefersLines() bool { return false }

// Run computes the product, which has at least one line.
func (p *LineProduct) Run() { native.lineProduct(p) }

func (portable) lineProduct(p *LineProduct) {
	for i, line := range p.ARows {
		for x := range p.Width {
			window := p.A[int(line)+x*p.Channels:][:LineWindow*p.Channels]
			for j, sum := range biasPanel(p.Bias, 0) {
				c := &p.C[int(p.CRows[i])+x*PanelWidth+j]
				if p.Accumulate {
					sum += *c
				}
				for k, a := range window {
					sum += a * p.B[k*PanelWidth+j]
				}
				*c = max(sum, floorOf(p.ReLU))
			}
		}
	}
}
