package cuda

import (
	"fmt"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
)

// sumOver is what a product sums over, as the kernels' names have it.
type sumOver string

const (
	overTaps   sumOver = "taps"
	overPixels sumOver = "pixels"
)

// tile is the part of a product's C that one block computes.
type tile struct{ rows, columns int }

// countIn returns how many such tiles cover a product's C.
func (t tile) countIn(size productSize) int {
	return arena.CeilDiv(size.rows, t.rows) * arena.CeilDiv(size.columns, t.columns)
}

// tiles are those for which product.cuh has a kernel.
var tiles = map[sumOver][]tile{
	overTaps:   {{128, 64}, {128, 32}, {256, 16}},
	overPixels: {{128, 64}, {128, 32}, {48, 32}, {48, 16}},
}

// The limits of split-K, which cuts a sum into parts when C alone has too few tiles to fill the GPU.
const (
	depthUnit = 64 // the deepest slice of any kernel
	// minDepth keeps a part's multiplying well above the cost of storing and adding it.
	minDepth = 128
	// maxPartValues bounds all parts together, so that a plan can size their scratch with no GPU at hand.
	// It is 512 blocks of the largest tile, which fill a card of up to 170 multiprocessors.
	maxPartValues = 512 * 128 * 64
)

// productSize is the sides of C, and the length of each of its sums.
type productSize struct {
	rows, columns, depth int
	splittable           bool // C has no gaps, so its parts can lie one after the other
}

// maxParts returns into how many parts the sums may be cut on any GPU.
func (s productSize) maxParts() int {
	if !s.splittable {
		return 1
	}
	return max(1, min(s.depth/minDepth, maxPartValues/arena.Product(s.rows, s.columns)))
}

// partValues returns the scratch that the parts may need, at this size or with fewer rows.
func (s productSize) partValues() int {
	if !s.splittable || s.depth < 2*minDepth {
		return 0
	}
	return min(arena.Product(s.depth/minDepth, s.rows, s.columns), maxPartValues)
}

// productKernel is the kernel of one tile on the GPU at hand.
type productKernel struct {
	tile
	name           string
	residentBlocks int // on one multiprocessor at once
}

// tiler fits products to a GPU.
type tiler struct {
	multiprocessors int
	kernels         map[sumOver][]productKernel
}

func newTiler(ctx driver.Context, precision Precision, multiprocessors int) tiler {
	t := tiler{multiprocessors: max(1, multiprocessors), kernels: map[sumOver][]productKernel{}}
	for _, over := range []sumOver{overTaps, overPixels} {
		for _, shape := range tiles[over] {
			name := fmt.Sprintf("%s_over_%s_%dx%d", precision, over, shape.rows, shape.columns)
			t.kernels[over] = append(t.kernels[over], productKernel{tile: shape, name: name, residentBlocks: max(1, ctx.ResidentBlocks(name))})
		}
	}
	return t
}

// tiling is a way to launch a product: a block for each tile of each part.
type tiling struct {
	size productSize
	productKernel
	tiles, parts, partDepth int
}

// choose returns the tiling with the least cost.
func (t *tiler) choose(over sumOver, size productSize) (best tiling) {
	for i, kernel := range t.kernels[over] {
		candidate := t.split(kernel, size)
		if i == 0 || t.cost(candidate) < t.cost(best) {
			best = candidate
		}
	}
	return best
}

// split cuts the sums into as many parts as the GPU has room for in one wave of blocks.
func (t *tiler) split(kernel productKernel, size productSize) tiling {
	count := kernel.countIn(size)
	parts := max(1, min(t.multiprocessors*kernel.residentBlocks/count, size.maxParts()))
	partDepth := arena.Align(arena.CeilDiv(size.depth, parts), depthUnit)
	return tiling{size: size, productKernel: kernel, tiles: count, parts: arena.CeilDiv(size.depth, partDepth), partDepth: partDepth}
}

// cost estimates the work of the busiest multiprocessor, in multiply-adds. It counts what a tile wastes
// beyond the edges of C, and what a last wave wastes by leaving multiprocessors idle. Its two constants
// are reckoned from the kernels' instructions, and have not been fitted on hardware.
func (t *tiler) cost(c tiling) int {
	const (
		loadCost  = 12 // of bringing one factor into shared memory
		minInWave = 2  // a block that is alone waits for its loads, and takes about as long as two
	)
	blocks, wave := c.tiles*c.parts, t.multiprocessors*c.residentBlocks
	inTurn := blocks / wave * c.residentBlocks
	if last := blocks % wave; last > 0 {
		inTurn += max(arena.CeilDiv(last, t.multiprocessors), minInWave)
	}
	return inTurn * c.partDepth * (c.rows*c.columns + loadCost*(c.rows+c.columns))
}
