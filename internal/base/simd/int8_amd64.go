package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// GODEBUG=cpu.avx512vnni=off selects AVX2 for an Int8Product alone.
var hasVNNI = hasAVX512 && cpu.X86.HasAVX512VNNI

func (k kernels) hasInt8Kernels() bool { return hasAssembly || k.portable.hasInt8Kernels() }

func (k kernels) largestBits(x []float32) (signed int32, unsigned uint32) {
	n := assemblyLen(len(x))
	signed, unsigned = k.portable.largestBits(x[n:])
	if n == 0 {
		return signed, unsigned
	}
	leadingSigned, leadingUnsigned := largestBitsAVX2(&x[0], n)
	return max(signed, leadingSigned), max(unsigned, leadingUnsigned)
}

func (k kernels) largestMagnitudes(largest *[PanelWidth]float32, panel []float32) {
	if !hasAssembly {
		k.portable.largestMagnitudes(largest, panel)
		return
	}
	largestMagnitudesAVX2(&largest[0], &panel[0], len(panel)/PanelWidth)
}

func (k kernels) roundPanel(dst []int8, sums *[PanelWidth]int32, panel []float32, scales *[PanelWidth]float32) {
	if !hasAssembly {
		k.portable.roundPanel(dst, sums, panel, scales)
		return
	}
	roundPanelAVX2(&dst[0], &sums[0], &panel[0], &scales[0], len(panel)/PanelWidth/Int8Group)
}

func (k kernels) int8Product(p *Int8Product) {
	if !hasAssembly {
		k.portable.int8Product(p)
		return
	}
	rows, depth, panels := len(p.ARows), len(p.ACols), len(p.Columns)
	_ = p.A[p.ARows[rows-1]+p.ACols[depth-1]+Int8Group-1]
	_ = p.B[panels*p.panelLen()-1]
	_ = p.C[int(p.CRows[rows-1])+panels*PanelWidth-1]
	rangeStride := 0
	if len(p.Ranges) > 1 {
		_ = p.Ranges[rows-1]
		rangeStride = int(unsafe.Sizeof(Range{}))
	}
	for panel := 0; panel < panels; {
		kernel, taken := int8ProductAVX2, 1
		switch {
		case hasVNNI && panel+MaxPanels <= panels:
			kernel, taken = int8ProductQuadVNNI, MaxPanels
		case hasVNNI && panel+1 < panels:
			kernel, taken = int8ProductPairVNNI, 2
		case hasVNNI:
			kernel = int8ProductVNNI
		}
		kernel(&p.A[0], &p.ARows[0], &p.ACols[0], &p.Ranges[0].Low, &p.B[panel*p.panelLen()], &p.Columns[panel].Scale[0],
			&p.C[panel*PanelWidth], &p.CRows[0], rows, depth, rangeStride, p.panelLen(), flag(p.Accumulate), floorOf(p.ReLU))
		panel += taken
	}
}

// The package genamd64 writes the bodies of these, into kernels_amd64.s.

//go:noescape
func largestBitsAVX2(x *float32, n int) (signed int32, unsigned uint32)

//go:noescape
func largestMagnitudesAVX2(largest, panel *float32, taps int)

//go:noescape
func roundPanelAVX2(dst *int8, sums *int32, panel, scales *float32, groups int)

func int8ProductAVX2(a *byte, aRows, aCols *int32, ranges *float32, b *int8, columns, c *float32, cRows *int32,
	rows, depth, rangeStride, bStride, accumulate int, floor float32)

func int8ProductVNNI(a *byte, aRows, aCols *int32, ranges *float32, b *int8, columns, c *float32, cRows *int32,
	rows, depth, rangeStride, bStride, accumulate int, floor float32)

func int8ProductPairVNNI(a *byte, aRows, aCols *int32, ranges *float32, b *int8, columns, c *float32, cRows *int32,
	rows, depth, rangeStride, bStride, accumulate int, floor float32)

func int8ProductQuadVNNI(a *byte, aRows, aCols *int32, ranges *float32, b *int8, columns, c *float32, cRows *int32,
	rows, depth, rangeStride, bStride, accumulate int, floor float32)
