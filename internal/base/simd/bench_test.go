package simd

import (
	"fmt"
	"testing"
)

// BenchmarkPeak measures one core's multiply-add rate, which no kernel can pass.
func BenchmarkPeak(b *testing.B) {
	flop := 0
	for b.Loop() {
		flop += Peak(100_000)
	}
	b.ReportMetric(float64(flop)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

// BenchmarkProduct measures the product on operands that fit the first-level cache.
func BenchmarkProduct(b *testing.B) {
	const rows, depth = 18, 128
	p := Product{
		A: make([]float32, rows*depth), B: make([]float32, MaxPanels*depth*PanelWidth), C: make([]float32, MaxPanels*rows*PanelWidth),
		BStride: depth * PanelWidth, CStride: rows * PanelWidth,
	}
	for i := range int32(rows) {
		p.ARows, p.CRows = append(p.ARows, i*depth), append(p.CRows, i*PanelWidth)
	}
	for k := range int32(depth) {
		p.ACols = append(p.ACols, k)
	}
	for _, p.Panels = range []int{1, 2, MaxPanels} {
		b.Run(fmt.Sprint("panels=", p.Panels), func(b *testing.B) {
			for b.Loop() {
				p.Run()
			}
			b.ReportMetric(float64(2*rows*depth*p.Panels*PanelWidth*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
