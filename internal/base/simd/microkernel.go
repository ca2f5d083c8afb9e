package simd

import "math"

// microKernel is the type of a Product's assembly, on any architecture. Its strides are in bytes.
type microKernel func(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32,
	rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)

// unroll is the number of columns in one iteration of a micro-kernel's main loop.
const unroll = 8

// call checks the operands' bounds, and runs a micro-kernel on the panels from first to last.
func (p *Product) call(kernel microKernel, first, last int) {
	rows, depth := len(p.ARows), len(p.ACols)
	// The tables ascend, so these are the farthest elements that the assembly touches.
	_ = p.A[p.ARows[rows-1]+p.ACols[depth-1]]
	_ = p.B[last*p.BStride:][depth*PanelWidth-1]
	_ = p.C[last*p.CStride:][p.CRows[rows-1]+PanelWidth-1]
	_ = biasPanel(p.Bias, last)
	_ = everyColumn[depth]

	tileRows := native.tileRows(p)
	tiles := (rows + tileRows - 1) / tileRows
	nonzero, nonzeroStride, skipped := p.Nonzero.firstList(tiles, tileRows)
	iterations := (tiles*depth - skipped) / unroll
	cacheLines := 2 * (last - first + 1)
	prefetch0, prefetchStride0 := p.takePrefetch(&p.Prefetch[0], iterations, cacheLines)
	prefetch1, prefetchStride1 := p.takePrefetch(&p.Prefetch[1], iterations, cacheLines)
	kernel(&p.A[0], &p.ARows[0], &p.ACols[0], nonzero, &p.B[first*p.BStride], &p.C[first*p.CStride], &p.CRows[0], &biasPanel(p.Bias, first)[0], prefetch0, prefetch1,
		rows, depth, nonzeroStride, 4*p.BStride, 4*p.CStride, prefetchStride0, prefetchStride1, flag(p.Accumulate), floorOf(p.ReLU))
}

// flag returns a condition as the assembly takes it.
func flag(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// floorOf returns the least value that a product stores.
func floorOf(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}

// takePrefetch cuts from pending what one call will prefetch. It returns where the assembly starts, and
// by how many bytes it moves on in each iteration: at most the cache lines that an iteration fetches.
func (p *Product) takePrefetch(pending *[]float32, iterations, cacheLines int) (from *float32, stride int) {
	n := len(*pending)
	if n == 0 || iterations == 0 {
		return &p.B[0], 0
	}
	values := min((n+iterations-1)/iterations, cacheLines*PanelWidth)
	from = &(*pending)[0]
	*pending = (*pending)[min(values*iterations, n):]
	return from, 4 * values
}
