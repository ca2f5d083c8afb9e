package cpu

import (
	"errors"
	"math"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

const lanes = simd.PanelWidth

// The kernels read the device's weight layout as it is.
var _ = [1]struct{}{}[device.Panel-lanes]

// The block sizes keep a block of a panel, and the activations that it meets, in the second-level
// cache even when a sibling thread takes half of it.
const (
	// So many rows are whole tiles of either size. Blocks change the rounding, so they must not follow the CPU.
	wholeTiles = 18
	// So many taps are whole tiles of the weight gradient, whose rows are paired.
	wholeTapTiles = 2 * wholeTiles
	pixelBlock    = 12 * wholeTiles
	tapBlock      = simd.MaxDepth
)

// largeWeights is the size from which a dense layer is split by its weights, which a thread then reads once
// for all rows. Every other layer is split by rows.
const largeWeights = 64 << 10

// maxUnsearched is the width up to which a dense product costs too little to look for zeros first.
const maxUnsearched = simd.MaxPanels * lanes

func init() { device.Register(constructors, newConv) }

// conv is a layer as three matrix products over the same tables of offsets. A pixel is a position in the output,
// over a span of rows, and its window starts at windows[pixel] in their X:
//
//	forward          Y[pixel, out]                = Σ_tap   X[windows[pixel]+taps[tap]] · W[tap, out]
//	weight gradient  DW[tap, out]                += Σ_pixel X[windows[pixel]+taps[tap]] · DY[pixel, out]
//	input gradient   DX[windows[pixel]+taps[tap]] += Σ_out   DY[pixel, out] · W[tap, out]
type conv struct {
	device.Conv
	dev               *Device
	dense, large      bool // For large, see largeWeights.
	sparseX, sparseDY bool // They may have zeros that are worth looking for.
	prefetchX         bool // No operation has just written X.
	inLen, outLen     int  // These are the values in a row.
	pixels            int  // These are the pixels in one row's output.
	pitch             int  // It is the output's.
	panels            int

	span    int     // The tables cover so many rows: one, or as many as a block holds.
	blocks  split   // It divides a span's pixels.
	windows []int32 // It has the offset of each pixel's window in X.
	taps    []int32 // It has the offset of each tap in a window.
	offsets []int32 // It has the offset of each pixel in Y.
	repeats repeats // A flipped convolution looks for none.
	// In a narrow layer, these have the entries of windows and of offsets at which a line starts.
	lineWindows, lineOffsets []int32

	forward, reluBackward, backward rowOp

	// These are for training only.
	tapRows    []int32       // It has the offset of each tap in a panel.
	outputs    []int32       // It is 0, 1, 2 and so on.
	packed     []float32     // For each thread, it has a block of two panels of DY.
	transposed device.Buffer // It has the weights as [tap panel][out][lanes].
	// With padding, the input gradient is the forward pass of this convolution with a flipped kernel, which
	// stores each value once. The transposed weights are in its order.
	flipped *conv

	// These belong to the jobs in progress: that of a large layer, and the weight gradient.
	rows, weightRows device.Rows
	grid, weightGrid grid
}

func newConv(d *Device, c device.Conv) device.Trainable {
	if d.useInt8 && suitsInt8(c) {
		return newInt8Conv(d, c)
	}
	l := newForwardConv(d, c, c.Out())
	l.repeats = d.newRepeats(c)
	if c.DParams.Len > 0 {
		l.tapRows = d.table(c.Taps(), func(tap int) int { return tap * lanes })
		l.packed = arena.Take[float32](d.arena, scratchLabel, d.pool.threads, 2, pixelBlock, lanes)
		l.reluBackward = rowOp{run: l.backwardReLU, values: l.outLen, prefetch: c.Y, pitch: l.outLen, dx: c.DY}
	}
	if c.DX.Len == 0 {
		return l
	}
	l.backward = rowOp{values: l.inLen, multiplyAdds: l.forward.multiplyAdds, prefetch: c.DX, pitch: l.inLen, dx: c.DX}
	if c.Pad > 0 {
		shape := device.ConvShape{In: c.Out(), Height: c.Height, Width: c.Width, Stride: 1, Pad: c.Pad, Outputs: c.In.Pitch}
		l.transposed = d.Alloc(arena.TransposedWeights, shape.Params())
		l.flipped = newForwardConv(d, device.Conv{ConvShape: shape, Rows: c.Rows, Params: l.transposed, X: c.DY, Y: c.DX}, c.In)
		l.flipped.sparseX = c.ReLU
		l.flipped.prefetchX = true
		l.backward.run = l.flipped.forward.run
		return l
	}
	l.outputs = d.table(c.Outputs, func(out int) int { return out })
	l.transposed = d.Alloc(arena.TransposedWeights, c.Weights())
	l.backward.run = func(thread int, r device.Rows) { l.inputGradient(thread, r, 0, len(l.taps)/lanes) }
	return l
}

// newForwardConv prepares the forward pass. A flipped convolution's output may have a wider border than its
// shape gives.
func newForwardConv(d *Device, c device.Conv, out device.Image) *conv {
	span := max(1, min(pixelBlock/out.Pixels(), c.Rows))
	if max(arena.Product(span, max(c.In.Len(), out.Len())), arena.Product(c.Taps(), lanes)) > math.MaxInt32 {
		d.arena.Fail(errors.New("a layer takes more than 2^31 values at once"))
	}
	pixels := span * out.Pixels()
	l := &conv{
		Conv:     c,
		dev:      d,
		dense:    c.Dense(),
		large:    c.Dense() && c.Weights() >= largeWeights,
		sparseX:  c.In.Pitch%lanes == 0 && (!c.Dense() || c.Outputs > maxUnsearched),
		sparseDY: c.ReLU && c.Outputs%lanes == 0 && (!c.Dense() || c.Taps() > maxUnsearched),
		inLen:    c.In.Len(),
		outLen:   out.Len(),
		pixels:   out.Pixels(),
		pitch:    out.Pitch,
		panels:   out.Pitch / lanes,
		span:     span,
		blocks:   evenSplit(pixels, 1, pixelBlock, wholeTiles),
		windows:  d.table(pixels, c.Window),
		taps:     d.table(c.Taps(), c.Tap),
		offsets:  d.table(pixels, out.Offset),
	}
	l.forward = rowOp{values: l.outLen, multiplyAdds: l.pixels * c.Weights(), prefetch: c.Y, pitch: l.outLen}
	l.forward.run = func(thread int, r device.Rows) { l.compute(thread, r, 0, l.panels) }
	if l.isNarrow() {
		l.lineWindows = d.table(out.Height, func(y int) int { return c.Window(y * out.Width) })
		l.lineOffsets = d.table(out.Height, func(y int) int { return out.Offset(y * out.Width) })
		l.forward.run = l.computeNarrow
	}
	return l
}

func (d *Device) table(n int, offset func(i int) int) []int32 {
	table := arena.Take[int32](d.arena, scratchLabel, n)
	for i := range table {
		table[i] = int32(offset(i))
	}
	return table
}

// work returns the multiply-adds of one product over some rows.
func (l *conv) work(r device.Rows) int { return r.N * l.forward.multiplyAdds }

// panelsAtOnce returns how many of some panels one product takes.
func panelsAtOnce(panels int) int {
	if panels >= simd.MaxPanels {
		return simd.MaxPanels
	}
	return min(panels, 2)
}

// pairOf returns some rows of a panel and of the next, as far as those are before the end. Panels are step apart.
func pairOf(matrix []float32, step, from, to, panel, endPanel int) (pair [2][]float32) {
	for i := range min(2, endPanel-panel) {
		pair[i] = matrix[(panel+i)*step:][from*lanes : to*lanes]
	}
	return pair
}

// block is the pixels in [from, to) of the span that starts at a row.
type block struct{ row, from, to int }

// block returns one of the blocks that make up some rows. Those after the last are empty.
func (l *conv) block(r device.Rows, i int) block {
	parts := l.blocks.parts()
	row := r.First + i/parts*l.span
	from, to := l.blocks.part(i % parts)
	return block{row: row, from: from, to: min(to, (r.End()-row)*l.pixels)}
}

func (b block) empty() bool { return b.from >= b.to }

// toPrefetch returns a block's part of y, which is Y or DY, and the part of x that it is the first to read, unless x is nil.
// The hardware cannot foresee the order in which windows read them.
func (l *conv) toPrefetch(b block, x, y []float32) (ahead [2][]float32) {
	if b.empty() || l.dense {
		return ahead
	}
	ahead[0] = y[b.row*l.outLen:][l.offsets[b.from]:l.offsets[b.to-1]]
	first := b.row * l.inLen
	reach := l.taps[len(l.taps)-1]
	switch {
	case x == nil:
	case b.from == 0: // Planes are read side by side, so this takes them whole.
		ahead[1] = x[first:][:l.windows[b.to-1]+reach]
	case l.In.Planes == 1:
		ahead[1] = x[first:][l.windows[b.from-1]+reach : l.windows[b.to-1]+reach]
	}
	return ahead
}
