package cuda

import (
	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
)

func init() { device.Register(constructors, (*Device).Conv) }

const panel = device.Panel

// conv is a layer as three products. A pixel is a place in the output, over all rows.
//
//	forward          Y[pixel, out]  = Σ_tap   X[window(pixel) + tap] · W[tap, out]
//	weight gradient  DW[tap, out]  += Σ_pixel X[window(pixel) + tap] · DY[pixel, out]
//	input gradient   a convolution of DY with rearranged weights
type conv struct {
	device.Conv
	dev                     *Device
	forward, weightGradient product
	inputGradient           *transposedConv // nil in a first layer
}

// Conv is the constructor that NewLayer calls for a convolution.
func (d *Device) Conv(c device.Conv) device.Trainable {
	l, out := &conv{Conv: c, dev: d}, c.Out()
	pixels, taps, panels := arena.Product(c.Rows, c.Pixels()), c.Taps(), out.Pitch/panel
	windows := d.pixelTable("X", c.ConvShape, pixels, unmasked(c.Window))
	x := product{pixels: windows, taps: d.table(columnSide, taps, c.Tap), quads: inQuads(c), columns: out.Pitch}

	p := x
	p.b, p.bPitch, p.bPanel = c.Params, panel, taps*panel
	p.cRows, p.contiguous = d.pixelTable("Y", c.ConvShape, pixels, unmasked(out.Offset)), out.Border == 0
	p.cPanels = d.evenTable(columnSide, panels, panel)
	p.over = overTaps
	if d.options.BatchInvariant {
		p.fittedRows = arena.Product(invariantBatch, c.Pixels())
	}
	l.forward = p
	d.grow(d.parts, p.partValues(pixels, taps))

	if c.DParams.Len > 0 {
		p := x
		if out.Border > 0 {
			p.pixels = d.borderedWindows(c)
		}
		p.b, p.bPitch, p.bPanel = c.DY, out.Pitch, panel
		p.cRows, p.cPanels, p.contiguous = d.evenTable(rowSide, taps, panel), d.evenTable(columnSide, panels, taps*panel), true
		p.over = overPixels
		l.weightGradient = p
		d.grow(d.parts, arena.Product(p.size(taps, arena.Product(c.Rows, withBorder(out).Pixels())).maxParts(), c.DParams.Len))
	}
	if c.DX.Len > 0 {
		l.inputGradient = d.transposedConv(c)
	}
	return l
}

// withBorder returns an image whose pixels are those of another together with its border.
func withBorder(i device.Image) device.Image {
	i.Height, i.Width, i.Border = i.Height+2*i.Border, i.Width+2*i.Border, 0
	return i
}

// borderedWindows is the table of windows for a sum over all of DY. Its border has none.
func (d *Device) borderedWindows(c device.Conv) allocation {
	out := c.Out()
	all := withBorder(out)
	return d.pixelTable("X by DY", c.ConvShape, arena.Product(c.Rows, all.Pixels()), func(i int) (int, uint32) {
		row, y, x := all.Coordinates(i)
		y, x = y-out.Border, x-out.Border
		if min(y, x) < 0 || y >= out.Height || x >= out.Width {
			return 0, uint32(columnSide)
		}
		return c.Window((row*out.Height+y)*out.Width + x), 0
	})
}

// inQuads reports whether every window can be read four floats at a time.
func inQuads(c device.Conv) bool {
	steps := c.X.Offset | c.In.Len()
	if !c.Dense() || c.In.Border > 0 {
		steps |= c.Window(0) | c.Width*c.In.Pitch | c.Stride*c.In.Pitch | c.In.Line()
	}
	return steps%4 == 0
}

// Forward implements device.Layer. The tables repeat with each row, so a range starts at their top.
func (l *conv) Forward(r device.Rows) {
	out := output{c: rowsOf(l.Y, r, l.Out().Len()), bias: l.Params.Slice(l.Weights(), l.Out().Pitch)}
	if l.ReLU {
		out.epilogue = storeReLU
	} else if l.Residual {
		out.epilogue = accumulate
	}
	l.dev.multiply(&l.forward, rowsOf(l.X, r, l.In.Len()), r.N*l.Pixels(), l.Taps(), out)
}

// Backward implements device.Layer.
func (l *conv) Backward(r device.Rows) {
	if t := l.inputGradient; t != nil {
		l.dev.multiply(&t.product, rowsOf(l.DY, r, l.Out().Len()), r.N*t.cells, t.depth, output{c: rowsOf(l.DX, r, l.In.Len())})
	}
}

// PrepareBackward implements device.Trainable.
func (l *conv) PrepareBackward() {
	if t, d := l.inputGradient, l.dev; t != nil {
		d.launch("transpose", blocks(t.b.Len, panel*panel), args{d.buffer(t.b), d.buffer(l.Params), d.whole(t.sources)})
	}
}

// BackwardParams implements device.Trainable. Each part of the sum has the layout of the parameters: bias_gradient
// writes its biases, and the product its weights.
func (l *conv) BackwardParams(rows int) {
	d, pitch := l.dev, l.Out().Pitch
	t := d.fit(&l.weightGradient, l.Taps(), rows*withBorder(l.Out()).Pixels())
	var reluOutput device.Buffer
	if l.ReLU {
		reluOutput = l.Y
	}
	d.launch("bias_gradient", driver.Grid{X: pitch / panel, Y: t.parts}, args{
		d.buffer(l.DY), d.buffer(reluOutput), driver.Int(t.size.depth), driver.Int(pitch), driver.Int(t.partDepth),
		(d.regions[d.parts].at + driver.Pointer(4*l.Weights())).Arg(), driver.Int(l.DParams.Len),
	})
	d.multiplyInParts(&l.weightGradient, l.X, t, output{c: l.DParams, epilogue: accumulate})
}
