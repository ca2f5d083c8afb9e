package simd

import (
	"math"
	"slices"

	"github.com/impala/impala/internal/base/arena"
)

// These kernels resample an image. They round each product before they add it, so every version gives the same bits.

// Filter computes each of its outputs as a weighted sum of a few values from a row of pixels.
type Filter struct {
	// Both are [taps, outputs].
	at      []int32
	weights []float32

	rowLen, outputs int

	// The assembly takes a row of bytes. For each tap, four neighbouring outputs share one window of it.
	windows []int32  // [taps, outputs/quadLen]: where each starts. It is nil if some do not fit one.
	picks   []uint32 // [taps, outputs]: a shuffle that turns a byte of the window into an integer
}

const quadLen, windowBytes = 4, 16

// NewFilter returns a filter for rows of so many values. It has whole panels of outputs, and tap returns what each reads.
func NewFilter(a *arena.Arena, label arena.Label, rowLen, taps, outputs int, tap func(k, output int) (at int, weight float32)) Filter {
	f := Filter{
		at:      arena.Take[int32](a, label, taps, outputs),
		weights: arena.Take[float32](a, label, taps, outputs),
		rowLen:  rowLen,
		outputs: outputs,
		windows: arena.Take[int32](a, label, taps, outputs/quadLen),
		picks:   arena.Take[uint32](a, label, taps, outputs),
	}
	if a.Err() != nil {
		return Filter{}
	}
	for i := range f.at {
		at, weight := tap(i/outputs, i%outputs)
		f.at[i], f.weights[i] = int32(at), weight
	}
	if rowLen < windowBytes || !f.findWindows() {
		f.windows = nil
	}
	return f
}

func (f *Filter) findWindows() (fit bool) {
	const zeroUpperBytes = 0x80808000
	for quad := range f.windows {
		at := f.at[quad*quadLen:][:quadLen]
		start := min(slices.Min(at), int32(f.rowLen-windowBytes))
		if slices.Max(at) >= start+windowBytes {
			return false
		}
		f.windows[quad] = start
		for i := range at {
			f.picks[quad*quadLen+i] = zeroUpperBytes | uint32(at[i]-start)
		}
	}
	return true
}

// Pixel is the type of an image's values.
type Pixel interface {
	uint8 | uint16 | float32 | float64
}

// ApplyFilter computes dst[x] = Σ_k weights[k, x] · row[at[k, x]], for all the filter's outputs.
func ApplyFilter[T Pixel](f *Filter, dst []float32, row []T) {
	dst = dst[:f.outputs]
	if bytes, ok := any(row).([]byte); ok {
		native.filterBytes(f, dst, bytes[:f.rowLen])
		return
	}
	applyFilter(f, dst, row)
}

func (portable) filterBytes(f *Filter, dst []float32, row []byte) { applyFilter(f, dst, row) }

func applyFilter[T Pixel](f *Filter, dst []float32, row []T) {
	clear(dst)
	for first := 0; first < len(f.at); first += len(dst) {
		at, weights := f.at[first:][:len(dst)], f.weights[first:][:len(dst)]
		for x := range dst {
			dst[x] += float32(weights[x] * float32(row[at[x]])) // The conversion forbids a fused multiply-add.
		}
	}
}

// AddScaled computes sums[i] += weight · values[i].
func AddScaled(sums []float32, weight float32, values []float32) {
	native.addScaled(sums, weight, values[:len(sums)])
}

func (portable) addScaled(sums []float32, weight float32, values []float32) {
	for i, value := range values {
		sums[i] += float32(weight * value)
	}
}

// FloatsToBytes computes dst[i] = min((src[i] − low) · scale, 255), and rounds halves to even. No value is below low.
func FloatsToBytes(dst []byte, src []float32, low, scale float32) {
	native.floatsToBytes(dst[:len(src)], src, low, scale)
}

func (portable) floatsToBytes(dst []byte, src []float32, low, scale float32) {
	const rounder = 1 << 23 // From here a float32 has no fraction, and its low bits count in ones.
	for i, v := range src {
		dst[i] = byte(min(math.Float32bits(float32((v-low)*scale)+rounder)%rounder, math.MaxUint8))
	}
}
