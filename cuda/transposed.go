package cuda

import (
	"fmt"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
)

// transposedConv is a layer's input gradient, with each element of DX summed by one thread.
//
// The input is cut into cells of stride x stride places. Every window starts at a cell, so those
// that reach a cell are its own and the ones that start up to reach − 1 cells above and to the left.
// That is a convolution of DY with stride 1, whose outputs are all the values of a cell:
//
//	DX[cell, place, channel] = Σ_{back, out} DY[cell + pad − back, out] · W[back·stride + place, channel, out]
//
// No product is spent on the zeros that a stride would otherwise put between the pixels of DY.
type transposedConv struct {
	product
	cells, depth int        // of one row
	sources      allocation // of each square of the rearranged weights
}

func (d *Device) transposedConv(c device.Conv) *transposedConv {
	given := c.ConvShape
	if c.Dense() { // one cell, with the whole input as its channels
		c.In, c.Height, c.Width, c.Stride = device.Flat(c.Taps(), c.Taps()), 1, 1, 1
	}
	in, out, stride := c.In, c.Out(), c.Stride
	height, width := arena.CeilDiv(in.Height, stride), arena.CeilDiv(in.Width, stride) // in cells
	reachY, reachX := arena.CeilDiv(c.Height, stride), arena.CeilDiv(c.Width, stride)
	if max(stride, reachY, reachX) > maskBits {
		d.host.Fail(fmt.Errorf("on a GPU, a stride and a window's side in strides can be at most %d", maskBits))
	}
	t := &transposedConv{cells: height * width, depth: reachY * reachX * out.Pitch}
	cells, columns := arena.Product(c.Rows, t.cells), stride*stride*in.Pitch

	// The three kinds of index, taken apart.
	cell := func(i int) (row, y, x int) { return i / t.cells, i % t.cells / width, i % width }
	term := func(k int) (backY, backX, output int) {
		return k / out.Pitch / reachX, k / out.Pitch % reachX, k % out.Pitch
	}
	column := func(j int) (placeY, placeX, channel int) {
		return j / in.Pitch / stride, j / in.Pitch % stride, j % in.Pitch
	}

	p := product{over: overTaps, quads: true, contiguous: given.Dense() && given.In.Border == 0, columns: columns, bPitch: panel, bPanel: t.depth * panel}
	p.pixels = d.pixelTable("DY", given, cells, func(i int) (int, uint32) {
		row, y, x := cell(i)
		y, x = y+c.Pad, x+c.Pad
		return row*out.Len() + out.At(y, x), mask(
			outside(reachY, out.Height, func(back int) int { return y - back }),
			outside(reachX, out.Width, func(back int) int { return x - back }))
	})
	p.taps = d.maskedTable(columnSide, t.depth, func(k int) (int, uint32) {
		y, x, output := term(k)
		return output - y*out.Line() - x*out.Pitch, mask(1<<y, 1<<x)
	})
	p.cRows = d.pixelTable("DX", given, cells, func(i int) (int, uint32) {
		row, y, x := cell(i)
		return row*given.In.Len() + given.In.At(y*stride, x*stride), mask(
			outside(stride, in.Height, func(place int) int { return y*stride + place }),
			outside(stride, in.Width, func(place int) int { return x*stride + place }))
	})
	p.cPanels = d.maskedTable(columnSide, columns/panel, func(i int) (int, uint32) {
		if given.Dense() {
			return given.Tap(i * panel), 0
		}
		y, x, channel := column(i * panel)
		return y*in.Line() + x*in.Pitch + channel, mask(1<<y, 1<<x)
	})

	p.b = d.Alloc(arena.TransposedWeights, columns, t.depth)
	t.sources = d.table(rowSide, p.b.Len/panel/panel, func(square int) int {
		backY, backX, output := term(square * panel % t.depth)
		placeY, placeX, channel := column(square * panel / t.depth * panel)
		y, x := backY*stride+placeY, backX*stride+placeX
		if y >= c.Height || x >= c.Width {
			return -1
		}
		return output*c.Taps() + ((y*c.Width+x)*in.Pitch+channel)*panel
	})
	t.product = p
	d.grow(d.parts, p.partValues(cells, t.depth))
	return t
}
