package simd

import "golang.org/x/sys/cpu"

// On amd64 every kernel has a version for AVX2 with FMA. The products and the logistic function also have versions
// for AVX-512, which give the same bits. GODEBUG=cpu.avx512f=off selects AVX2, and GODEBUG=cpu.avx2=off the portable kernels.
var (
	hasAssembly = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512   = hasAssembly && cpu.X86.HasAVX512F
)

func (k kernels) name() string {
	switch {
	case hasAVX512:
		return "avx512"
	case hasAssembly:
		return "avx2"
	}
	return k.portable.name()
}

// microKernel returns the assembly that suits a product, and the rows and the panels of its tile.
func (p *Product) microKernel() (kernel microKernel, rows, panels int) {
	switch {
	case !hasAVX512:
		return productAVX2, minTileRows, 1
	case p.Panels == MaxPanels:
		return productQuadAVX512, minTileRows, MaxPanels
	case p.PairedRows && p.Panels == 2:
		return productPairedRowsPairAVX512, 12, 2
	case p.PairedRows:
		return productPairedRowsAVX512, 18, 1
	case p.Panels == 2:
		return productPairAVX512, 9, 2
	}
	return productAVX512, 9, 1
}

func (k kernels) tileRows(p *Product) int {
	if !hasAssembly {
		return k.portable.tileRows(p)
	}
	_, rows, _ := p.microKernel()
	return rows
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
	if !hasAssembly {
		k.portable.product(p)
		return
	}
	kernel, _, panels := p.microKernel()
	for first := 0; first < p.Panels; first += panels {
		p.call(kernel, first, first+panels-1)
	}
}

func (k kernels) prefersLines() bool { return hasAVX512 || k.portable.prefersLines() }

func (k kernels) lineProduct(p *LineProduct) {
	if !hasAVX512 {
		k.portable.lineProduct(p)
		return
	}
	lines := len(p.ARows)
	_ = p.A[int(p.ARows[lines-1])+(p.Width+LineWindow-1)*p.Channels-1]
	_ = p.B[LineWindow*p.Channels*PanelWidth-1]
	_ = p.C[int(p.CRows[lines-1])+max(p.Width, LineWindow)*PanelWidth-1]
	lineProductAVX512(&p.A[0], &p.ARows[0], &p.B[0], &p.C[0], &p.CRows[0], &biasPanel(p.Bias, 0)[0],
		lines, p.Width, p.Channels, flag(p.Accumulate), floorOf(p.ReLU))
}

func (k kernels) logistic(dst, src []float32, slope, gain, shift float32) {
	n := assemblyLen(len(src))
	if n > 0 && hasAVX512 {
		logisticAVX512(&dst[0], &src[0], n, slope, gain, shift)
	} else if n > 0 {
		logisticAVX2(&dst[0], &src[0], n, slope, gain, shift)
	}
	k.portable.logistic(dst[n:], src[n:], slope, gain, shift)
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

func productQuadAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productPairedRowsAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productPairedRowsPairAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

//go:noescape
func lineProductAVX512(a *float32, aRows *int32, b, c *float32, cRows *int32, bias *float32, rows, width, channels, accumulate int, floor float32)

//go:noescape
func filterBytesAVX2(dst *float32, row *byte, weights *float32, picks *uint32, windows *int32, n, all int)

//go:noescape
func addScaledAVX2(sums, values *float32, n int, weight float32)

//go:noescape
func floatsToBytesAVX2(dst *byte, src *float32, n int, low, scale float32)

//go:noescape
func logisticAVX2(dst, src *float32, n int, slope, gain, shift float32)

//go:noescape
func logisticAVX512(dst, src *float32, n int, slope, gain, shift float32)

func peakAVX2(rounds int)

func peakAVX512(rounds int)
