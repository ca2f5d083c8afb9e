package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func pack() {
	TEXT("packAssembly", NOSPLIT, "func(panel, src, sums *float32, rows *int32, flags *int8, n int)")
	panel, src, sums, rows, flags := argument("panel"), argument("src"), argument("sums"), argument("rows"), argument("flags")
	totals, last := [2]VecVirtual{YMM(), YMM()}, [2]VecVirtual{zero(), zero()}
	// The first row adds to zeros. It moves on to the panel's start whatever its flag is.
	step := GP64()
	MOVBQSX(Mem{Base: flags}, step)
	INCQ(step)
	SHLQ(U8(6), step)
	SUBQ(step, panel)
	for half, total := range totals {
		VMOVUPS(Mem{Base: sums, Disp: half * vectorBytes}, total)
	}
	countDown("row", argument("n"), 1, func() {
		row := GP64()
		MOVLQSX(Mem{Base: rows}, row)
		keep := YMM()
		VPBROADCASTB(Mem{Base: flags}, keep)
		MOVBQSX(Mem{Base: flags}, step)
		SHLQ(U8(6), step)
		LEAQ(Mem{Base: panel, Index: step, Scale: 1, Disp: panelBytes}, panel)
		for half, total := range totals {
			v := YMM()
			VMOVUPS(Mem{Base: src, Index: row, Scale: 4, Disp: half * vectorBytes}, v)
			VANDPS(keep, last[half], last[half])
			VADDPS(v, last[half], last[half])
			VMOVUPS(last[half], Mem{Base: panel, Disp: half * vectorBytes})
			VADDPS(v, total, total)
		}
		ADDQ(U8(4), rows)
		INCQ(flags)
	})
	for half, total := range totals {
		VMOVUPS(total, Mem{Base: sums, Disp: half * vectorBytes})
	}
	ret()
}

// transpose moves eight rows by four columns at a time: two 4x4 transposes, one in each half of
// four vectors.
func transpose() {
	TEXT("transposeAssembly", NOSPLIT, "func(dst, src *float32)")
	dst, src := argument("dst"), argument("src")
	at := func(base Register, row, col int) Mem { return Mem{Base: base, Disp: row*panelBytes + col*4} }
	for row := 0; row < 16; row += 8 {
		for col := 0; col < 16; col += 4 {
			var in, pairs [4]VecVirtual
			for i := range in {
				in[i], pairs[i] = YMM(), YMM()
				VBROADCASTF128(at(src, row+i, col), in[i])
				VINSERTF128(U8(1), at(src, row+i+4, col), in[i], in[i])
			}
			VUNPCKLPS(in[1], in[0], pairs[0])
			VUNPCKHPS(in[1], in[0], pairs[1])
			VUNPCKLPS(in[3], in[2], pairs[2])
			VUNPCKHPS(in[3], in[2], pairs[3])
			for i := range 2 {
				even, odd := YMM(), YMM()
				VUNPCKLPD(pairs[i+2], pairs[i], even)
				VUNPCKHPD(pairs[i+2], pairs[i], odd)
				VMOVUPS(even, at(dst, col+2*i, row))
				VMOVUPS(odd, at(dst, col+2*i+1, row))
			}
		}
	}
	ret()
}
