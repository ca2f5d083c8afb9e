package preprocess

import (
	"bytes"
	"math"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
)

// Resizer writes a frame at another size, in which each pixel is the average of the area under it.
// It is not safe for concurrent use.
//
// It sums in float32, along a row first, and rounds halves to even. In NumPy, to the bit:
//
//	def resize(image, height, width):
//	    sums = average(average(image.astype(np.float32), 1, width), 0, height)
//	    if image.dtype.kind == "u":
//	        sums = np.minimum(np.rint(sums), np.iinfo(image.dtype).max)
//	    return sums.astype(image.dtype)
//
//	def average(image, axis, new):
//	    image = np.moveaxis(image, axis, -1)
//	    old = image.shape[-1]
//	    start = np.arange(new) * old
//	    sums = np.zeros((*image.shape[:-1], new), np.float32)
//	    for tap in range(old // new + 2):
//	        at = start // new + tap
//	        overlap = np.minimum(start + old, (at + 1) * new) - np.maximum(start, at * new)
//	        weight = (np.maximum(overlap, 0) / old).astype(np.float32)
//	        sums += weight * image[..., np.minimum(at, old - 1)]
//	    return np.moveaxis(sums, -1, axis)
//
// That is what OpenCV's INTER_AREA does when it shrinks by a fraction, as for Atari. By whole factors,
// and when it grows an image, OpenCV rounds otherwise and a uint8 may differ by 1. Where one side
// grows and the other shrinks, OpenCV does not average.
type Resizer func(dst, src []byte)

// NewResizer returns the Resizer for the frames of an image field.
func NewResizer(a *arena.Arena, f envs.Field, height, width int) Resizer {
	g := geometry{
		rows:     axis{old: f.Shape[0], new: height},
		columns:  axis{old: f.Shape[1], new: width},
		channels: arena.Product(f.Shape[2:]...),
	}
	switch {
	case f.DType == envs.Uint8 && g.fitsBlocks():
		return newBlockResizer(a, g).resize
	case f.DType == envs.Uint8:
		return newAreaResizer(a, g, roundToBytes).resize
	case f.DType == envs.Uint16:
		return newAreaResizer(a, g, roundToUint16).resize
	case f.DType == envs.Float32:
		return newAreaResizer(a, g, convertTo[float32]).resize
	}
	return newAreaResizer(a, g, convertTo[float64]).resize
}

type geometry struct {
	rows, columns axis
	channels      int
}

// axis is a side's length before and after.
type axis struct{ old, new int }

// tap returns the kth old pixel under new pixel i, and its weight in that. Past the last one, it
// returns the last with a weight of 0.
func (x axis) tap(i, k int) (at int, weight float32) {
	// In units of 1/new of an old pixel, every edge is a whole number.
	from, to := i*x.old, (i+1)*x.old
	at = from/x.new + k
	overlap := min(to, (at+1)*x.new) - max(from, at*x.new)
	return min(at, (to-1)/x.new), float32(float64(max(overlap, 0)) / float64(x.old))
}

// taps returns the most old pixels under a new one.
func (x axis) taps() (most int) {
	for i := range x.new {
		most = max(most, ((i+1)*x.old-1)/x.new-i*x.old/x.new+1)
	}
	return most
}

// period returns the fewest new pixels that cover a whole number of old ones.
func (x axis) period() int {
	n := 1
	for n*x.old%x.new != 0 {
		n++
	}
	return n
}

// areaResizer resizes any image.
type areaResizer[T simd.Pixel] struct {
	geometry
	rowTaps          int
	period           int         // new rows after which their weights repeat
	sameAs           []int32     // for each old row, the first of its run of equal rows
	rowAt            []int32     // [new rows, taps]
	rowWeights       []float32   // likewise
	columnFilter     simd.Filter // It resizes one row.
	resizedRow, sums []float32   // [new columns, channels], in whole panels
	store            func(dst []T, sums []float32)
}

func newAreaResizer[T simd.Pixel](a *arena.Arena, g geometry, store func([]T, []float32)) *areaResizer[T] {
	rowTaps := g.rows.taps()
	elements := arena.Product(g.columns.new, g.channels)
	padded := arena.Align(elements, simd.PanelWidth)
	columnTap := func(k, x int) (at int, weight float32) {
		x = min(x, elements-1)
		at, weight = g.columns.tap(x/g.channels, k)
		return at*g.channels + x%g.channels, weight
	}
	r := &areaResizer[T]{
		geometry:     g,
		rowTaps:      rowTaps,
		period:       g.rows.period(),
		sameAs:       arena.Take[int32](a, label, g.rows.old),
		rowAt:        arena.Take[int32](a, label, g.rows.new, rowTaps),
		rowWeights:   arena.Take[float32](a, label, g.rows.new, rowTaps),
		columnFilter: simd.NewFilter(a, label, g.columns.old*g.channels, g.columns.taps(), padded, columnTap),
		resizedRow:   arena.Take[float32](a, label, padded),
		sums:         arena.Take[float32](a, label, padded),
		store:        store,
	}
	for i := range r.rowWeights {
		at, weight := g.rows.tap(i/rowTaps, i%rowTaps)
		r.rowAt[i], r.rowWeights[i] = int32(at), weight
	}
	return r
}

func (r *areaResizer[T]) resize(dst, src []byte) {
	out := arena.View[T](dst)
	rowBytes := len(src) / r.rows.old
	row := func(i int32) []byte { return src[int(i)*rowBytes:][:rowBytes] }
	// Most rows of a game's screen repeat the one above.
	r.sameAs[0] = 0
	for i := int32(1); int(i) < len(r.sameAs); i++ {
		r.sameAs[i] = i
		if bytes.Equal(row(i), row(i-1)) {
			r.sameAs[i] = r.sameAs[i-1]
		}
	}
	width := r.columns.new * r.channels
	resized := int32(-1) // the old row that resizedRow was made from.
	for y := range r.rows.new {
		// The same weights of the same rows give the same pixels.
		if earlier := y - r.period; earlier >= 0 && r.sameAs[r.rowAt[(y+1)*r.rowTaps-1]] <= r.rowAt[earlier*r.rowTaps] {
			copy(out[y*width:][:width], out[earlier*width:])
			continue
		}
		clear(r.sums)
		for i := y * r.rowTaps; i < (y+1)*r.rowTaps && r.rowWeights[i] > 0; i++ {
			if first := r.sameAs[r.rowAt[i]]; first != resized {
				simd.ApplyFilter(&r.columnFilter, r.resizedRow, arena.View[T](row(first)))
				resized = first
			}
			simd.AddScaled(r.sums, r.rowWeights[i], r.resizedRow)
		}
		r.store(out[y*width:], r.sums[:width])
	}
}

func roundToBytes(dst []byte, sums []float32) { simd.FloatsToBytes(dst, sums, 0, 1) }

func roundToUint16(dst []uint16, sums []float32) {
	for x, sum := range sums {
		dst[x] = uint16(min(math.RoundToEven(float64(sum)), math.MaxUint16))
	}
}

func convertTo[T float32 | float64](dst []T, sums []float32) {
	for x, sum := range sums {
		dst[x] = T(sum)
	}
}
