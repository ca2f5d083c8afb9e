package simd

import "golang.org/x/sys/cpu"

// On amd64 every kernel has a version for AVX2 with FMA. Product also has versions for AVX-512, which give
// the same bits. GODEBUG=cpu.avx512f=off selects AVX2, and GODEBUG=cpu.avx2=off the portable kernels.
var (
	hasAssembly = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512   = hasAssembly && cpu.X86.HasAVX512F
)

const avx2TileRows, avx512TileRows = 6, 9

func (k kernels) name() string {
	switch {
	case hasAVX512:
		return "avx512"
	case hasAssembly:
		return "avx2"
	}
	return k.portable.name()
}

func (k kernels) tileRows() int {
	switch {
	case hasAVX512:
		return avx512TileRows
	case hasAssembly:
		return avx2TileRows
	}
	return k.portable.tileRows()
}

func (k kernels) peak(rounds int) (flop int) {
	if !hasAssembly || rounds <= 0 {
		return k.portable.peak(rounds)
	}
	const registers = 12
	if hasAVX512 {
		peakAVX512(rounds)
		return rounds * registers * 16 * 2
	}
	peakAVX2(rounds)
	return rounds * registers * 8 * 2
}

func (k kernels) product(p *Product) {
	switch {
	case !hasAssembly:
		k.portable.product(p)
	case hasAVX512 && p.Pair:
		p.call(productPairAVX512, 0, 1)
	case hasAVX512:
		p.call(productAVX512, 0, 0)
	default:
		for panel := range p.Panels() {
			p.call(productAVX2, panel, panel)
		}
	}
}

func (k kernels) filterBytes(f *Filter, dst []float32, row []byte) {
	if !hasAssembly || f.windows == nil {
		k.portable.filterBytes(f, dst, row)
		return
	}
	filterBytesAVX2(&dst[0], &row[0], &f.weights[0], &f.picks[0], &f.windows[0], len(dst), len(f.weights))
}

func (k kernels) addScaled(sums []float32, weight float32, values []float32) {
	n := assemblyLen(len(sums))
	if n > 0 {
		addScaledAVX2(&sums[0], &values[0], n, weight)
	}
	k.portable.addScaled(sums[n:], weight, values[n:])
}

func (k kernels) floatsToBytes(dst []byte, src []float32, low, scale float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		floatsToBytesAVX2(&dst[0], &src[0], n, low, scale)
	}
	k.portable.floatsToBytes(dst[n:], src[n:], low, scale)
}

// The package genamd64 writes the bodies of these, into kernels_amd64.s.

func productAVX2(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productPairAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

//go:noescape
func filterBytesAVX2(dst *float32, row *byte, weights *float32, picks *uint32, windows *int32, n, all int)

//go:noescape
func addScaledAVX2(sums, values *float32, n int, weight float32)

//go:noescape
func floatsToBytesAVX2(dst *byte, src *float32, n int, low, scale float32)

func peakAVX2(rounds int)

func peakAVX512(rounds int)
