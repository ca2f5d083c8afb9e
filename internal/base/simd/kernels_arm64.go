package simd

import "golang.org/x/sys/cpu"

// On arm64 the assembly is for NEON. GODEBUG=cpu.all=off selects the portable kernels.
var hasAssembly = cpu.ARM64.HasASIMD

func (k kernels) name() string {
	if !hasAssembly {
		return k.portable.name()
	}
	return "neon"
}

func (k kernels) peak(rounds int) (flop int) {
	if !hasAssembly || rounds <= 0 {
		return k.portable.peak(rounds)
	}
	peakNEON(rounds)
	return rounds * minTileRows * PanelWidth * 2 // A round has a multiply-add for each sum of a tile.
}

func (k kernels) product(p *Product) {
	if !hasAssembly {
		k.portable.product(p)
		return
	}
	for panel := range p.Panels {
		p.call(productNEON, panel, panel)
	}
}

func (k kernels) logistic(dst, src []float32, slope, gain, shift float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		logisticNEON(&dst[0], &src[0], n, slope, gain, shift)
	}
	k.portable.logistic(dst[n:], src[n:], slope, gain, shift)
}

// The package genarm64 writes the bodies of these, into kernels_arm64.s.

func productNEON(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

//go:noescape
func logisticNEON(dst, src *float32, n int, slope, gain, shift float32)

func peakNEON(rounds int)
