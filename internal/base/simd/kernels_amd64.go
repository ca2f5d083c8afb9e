package simd

import "golang.org/x/sys/cpu"

// On amd64 every kernel has a version for AVX2 with FMA. Product also has versions for AVX-512, which give
// the same bits. GODEBUG=cpu.avx512f=off selects AVX2, and GODEBUG=cpu.avx2=off the portable kernels.
var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512 = hasAVX2 && cpu.X86.HasAVX512F
)

const avx2TileRows, avx512TileRows = 6, 9

func (k kernels) name() string {
	switch {
	case hasAVX512:
		return "avx512"
	case hasAVX2:
		return "avx2"
	}
	return k.portable.name()
}

func (k kernels) tileRows() int {
	switch {
	case hasAVX512:
		return avx512TileRows
	case hasAVX2:
		return avx2TileRows
	}
	return k.portable.tileRows()
}

func (k kernels) peak(rounds int) (flop int) {
	if !hasAVX2 || rounds <= 0 {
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
	case !hasAVX2:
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

// The assembly checks no bounds, so each of the next kernels first indexes the farthest elements that it touches.

func (k kernels) findNonzeroColumns(p *Product, scratch []uint16) bool {
	if !hasAVX2 {
		return k.portable.findNonzeroColumns(p, scratch)
	}
	rows, depth := len(p.ARows), len(p.ACols)
	_ = p.A[p.ARows[rows-1]+p.ACols[depth-groupLen]+groupLen-1]
	_ = everyColumn[depth]
	p.Nonzero = NonzeroColumns{lists: scratch}
	for first := 0; first < rows; first += TileRows {
		list := (*[listLen]uint16)(scratch[first/TileRows*listLen:])
		found := nonzeroColumnsAVX2(&list[1], &setBits[0][0], &p.A[0], &p.ARows[first], &p.ACols[0], min(TileRows, rows-first), depth/groupLen)
		list[0] = uint16(depth - found)
		p.Nonzero.skipped += depth - found
	}
	return 10*p.Nonzero.skipped*TileRows >= rows*depth // The search pays if it skips a tenth of the work.
}

func (k kernels) pack(panel, src []float32, rows []int32, flags []int8, sums *[PanelWidth]float32) {
	if !hasAVX2 {
		k.portable.pack(panel, src, rows, flags, sums)
		return
	}
	_ = src[rows[len(rows)-1]+PanelWidth-1]
	_ = panel[len(rows)*PanelWidth-1]
	_ = flags[len(rows)-1]
	packAVX2(&panel[0], &src[0], &sums[0], &rows[0], &flags[0], len(rows))
}

func (k kernels) transpose(dst, src *[PanelWidth * PanelWidth]float32) {
	if !hasAVX2 {
		k.portable.transpose(dst, src)
		return
	}
	transposeAVX2(&dst[0], &src[0])
}

func (k kernels) findRepeats(flags []int8, a []float32, windows, probes []int32) {
	if !hasAVX2 {
		k.portable.findRepeats(flags, a, windows, probes)
		return
	}
	_ = a[windows[len(flags)]+probes[(len(probes)-1)|(ProbeGroup-1)]+Probe-1]
	findRepeatsAVX2(&flags[0], &a[0], &windows[0], &probes[0], len(flags), len(probes))
}

func (k kernels) distinct(dst, table []int32, flags []int8) (n int) {
	done := 0
	if hasAVX2 && len(flags) >= groupLen {
		done = len(flags) / groupLen * groupLen
		_ = dst[done-1]
		_ = table[done-1]
		n = distinctAVX2(&dst[0], &table[0], &flags[0], &setBits[0][0], done/groupLen)
	}
	return n + k.portable.distinct(dst[n:], table[done:], flags[done:])
}

func (k kernels) copyRepeats(y []float32, offsets []int32, flags []int8, panels int) {
	if !hasAVX2 {
		k.portable.copyRepeats(y, offsets, flags, panels)
		return
	}
	_ = y[int(offsets[len(offsets)-1])+panels*PanelWidth-1]
	_ = flags[len(offsets)-1]
	for panel := range panels {
		copyRepeatsAVX2(&y[panel*PanelWidth], &offsets[0], &flags[0], len(offsets))
	}
}

func (k kernels) maxPool(dst []float32, argmax []int32, src []float32, windows, offsets []int32) {
	if !hasAVX2 {
		k.portable.maxPool(dst, argmax, src, windows, offsets)
		return
	}
	last := offsets[len(offsets)-1] + PanelWidth - 1
	_ = dst[last]
	_ = argmax[last]
	_ = src[windows[len(offsets)*MaxPoolWindow-1]+PanelWidth-1]
	maxPoolAVX2(&dst[0], &argmax[0], &src[0], &windows[0], &offsets[0], len(offsets))
}

// assemblyLen returns how many leading elements of n an elementwise kernel's assembly takes. The
// portable kernel takes the rest.
func assemblyLen(n int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ (PanelWidth - 1)
}

func (k kernels) relu(dst, src []float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		reluAVX2(&dst[0], &src[0], n)
	}
	k.portable.relu(dst[n:], src[n:])
}

func (k kernels) reluBackward(grad, y []float32) {
	n := assemblyLen(len(y))
	if n > 0 {
		reluBackwardAVX2(&grad[0], &y[0], n)
	}
	k.portable.reluBackward(grad[n:], y[n:])
}

func (k kernels) addReLUBackward(dst, grad, y []float32) {
	n := assemblyLen(len(y))
	if n > 0 {
		addReLUBackwardAVX2(&dst[0], &grad[0], &y[0], n)
	}
	k.portable.addReLUBackward(dst[n:], grad[n:], y[n:])
}

func (k kernels) derivative(d Derivative, dst, grad, y []float32, accumulate bool) {
	var keep int32 // It masks what dst holds.
	if accumulate {
		keep = -1
	}
	n := assemblyLen(len(y))
	if n > 0 {
		derivativeAVX2(&dst[0], &grad[0], &y[0], n, d.Negative, d.Square, keep)
	}
	k.portable.derivative(d, dst[n:], grad[n:], y[n:], accumulate)
}

func (k kernels) logistic(dst, src []float32, slope, gain, shift float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		logisticAVX2(&dst[0], &src[0], n, slope, gain, shift)
	}
	k.portable.logistic(dst[n:], src[n:], slope, gain, shift)
}

func (k kernels) elu(dst, src []float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		eluAVX2(&dst[0], &src[0], n)
	}
	k.portable.elu(dst[n:], src[n:])
}

func (k kernels) bytesToFloats(dst []float32, src []byte, scale float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		bytesToFloatsAVX2(&dst[0], &src[0], n, scale)
	}
	k.portable.bytesToFloats(dst[n:], src[n:], scale)
}

func (k kernels) sumSquares(x []float32) float64 {
	n := assemblyLen(len(x))
	sum := k.portable.sumSquares(x[n:])
	if n > 0 {
		sum += sumSquaresAVX2(&x[0], n)
	}
	return sum
}

func (k kernels) optimizerStep(s OptimizerStep, w, g, m, v []float32) {
	n := assemblyLen(len(w))
	if n > 0 {
		optimizerStepAVX2(&w[0], &g[0], &m[0], &v[0], n, s.Decay1, s.Gain1, s.Decay2, s.Gain2, s.Rate, s.InnerEpsilon, s.Epsilon, tiny)
	}
	k.portable.optimizerStep(s, w[n:], g[n:], m[n:], v[n:])
}

func (k kernels) filterBytes(f *Filter, dst []float32, row []byte) {
	if !hasAVX2 || f.windows == nil {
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

// The package gen writes the bodies of these, into kernels_amd64.s.

func productAVX2(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

func productPairAVX512(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

//go:noescape
func nonzeroColumnsAVX2(list, setBits *uint16, a *float32, aRows, aCols *int32, rows, groups int) int

//go:noescape
func packAVX2(panel, src, sums *float32, rows *int32, flags *int8, n int)

//go:noescape
func findRepeatsAVX2(flags *int8, a *float32, windows, probes *int32, n, count int)

//go:noescape
func distinctAVX2(dst, table *int32, flags *int8, setBits *uint16, groups int) int

//go:noescape
func copyRepeatsAVX2(y *float32, offsets *int32, flags *int8, n int)

//go:noescape
func transposeAVX2(dst, src *float32)

//go:noescape
func bytesToFloatsAVX2(dst *float32, src *byte, n int, scale float32)

//go:noescape
func reluAVX2(dst, src *float32, n int)

//go:noescape
func reluBackwardAVX2(grad, y *float32, n int)

//go:noescape
func addReLUBackwardAVX2(dst, grad, y *float32, n int)

//go:noescape
func derivativeAVX2(dst, grad, y *float32, n int, negative, square float32, keep int32)

//go:noescape
func logisticAVX2(dst, src *float32, n int, slope, gain, shift float32)

//go:noescape
func eluAVX2(dst, src *float32, n int)

//go:noescape
func maxPoolAVX2(dst *float32, argmax *int32, src *float32, windows, offsets *int32, n int)

//go:noescape
func sumSquaresAVX2(x *float32, n int) float64

//go:noescape
func optimizerStepAVX2(w, grad, m, v *float32, n int, decay1, gain1, decay2, gain2, rate, innerEpsilon, epsilon, tiny float32)

//go:noescape
func filterBytesAVX2(dst *float32, row *byte, weights *float32, picks *uint32, windows *int32, n, all int)

//go:noescape
func addScaledAVX2(sums, values *float32, n int, weight float32)

//go:noescape
func floatsToBytesAVX2(dst *byte, src *float32, n int, low, scale float32)

func peakAVX2(rounds int)

func peakAVX512(rounds int)
