package cuda

import (
	"cmp"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
)

// epilogue is what becomes of a sum, once it has its bias. The kernels have the same values.
type epilogue int

const (
	store epilogue = iota
	storeReLU
	accumulate
)

// product is a matrix product C = A·B, ready to launch. product.cuh explains its fields.
type product struct {
	pixels, taps allocation
	quads        bool

	b              device.Buffer
	bPitch, bPanel int

	cRows, cPanels allocation
	columns        int
	contiguous     bool // C has no gaps, which lets the sum be cut into parts

	over sumOver
	// fittedRows, if not 0, is the number of rows of C whose tiling serves for any number. A sum is then always cut
	// at the same places.
	fittedRows int
	last       tiling // most calls have the size of the one before
}

// invariantBatch is the number of the network's rows that a batch-invariant device fits its products to.
const invariantBatch = 64

// output is where a product goes.
type output struct {
	c, bias  device.Buffer
	epilogue epilogue
}

func (p *product) size(rows, depth int) productSize {
	return productSize{rows: rows, columns: p.columns, depth: depth, splittable: p.contiguous}
}

// partValues returns the scratch that the parts of the sums may need, with up to so many rows of C.
func (p *product) partValues(rows, depth int) int {
	if p.fittedRows == 0 {
		return p.size(rows, depth).partValues()
	}
	if parts := p.size(p.fittedRows, depth).maxParts(); parts > 1 {
		return arena.Product(parts, rows, p.columns)
	}
	return 0
}

// fit returns the tiling of a product with so many rows of C.
func (d *Device) fit(p *product, rows, depth int) *tiling {
	if size := p.size(rows, depth); size != p.last.size {
		p.last = d.tiler.choose(p.over, p.size(cmp.Or(p.fittedRows, rows), depth))
		p.last.size = size
		p.last.tiles = p.last.countIn(size)
	}
	return &p.last
}

// multiply computes so many rows of C, with A starting at a.
func (d *Device) multiply(p *product, a device.Buffer, rows, depth int, out output) {
	t := d.fit(p, rows, depth)
	if t.parts == 1 {
		d.launchProduct(p, a, t, d.at(out.c), out)
		return
	}
	d.multiplyInParts(p, a, t, out)
}

// multiplyInParts passes through the scratch, where each part is as long as out.c.
func (d *Device) multiplyInParts(p *product, a device.Buffer, t *tiling, out output) {
	d.launchProduct(p, a, t, d.regions[d.parts].at, output{c: out.c})
	d.launch("add_parts", gridStride(out.c.Len), args{
		d.buffer(out.c), d.buffer(out.bias), driver.Int(out.bias.Len), d.whole(d.parts), driver.Int(t.parts),
		driver.Int(out.c.Len), driver.Int(int(out.epilogue)),
	})
}

func (d *Device) launchProduct(p *product, a device.Buffer, t *tiling, to driver.Pointer, out output) {
	d.launch(t.name, driver.Grid{X: t.tiles, Y: t.parts}, args{
		d.buffer(a), d.whole(p.pixels), d.whole(p.taps), driver.Bool(p.quads),
		d.buffer(p.b), driver.Int(p.bPitch), driver.Int(p.bPanel),
		to.Arg(), d.whole(p.cRows), d.whole(p.cPanels), d.buffer(out.bias), driver.Int(int(out.epilogue)),
		driver.Int(t.size.rows), driver.Int(p.columns), driver.Int(t.size.depth), driver.Int(t.partDepth), driver.Int(out.c.Len),
	})
}
