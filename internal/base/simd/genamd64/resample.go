package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// filterBytes has a quad in each half of a vector, since a shuffle of bytes stays within a half.
func filterBytes() {
	TEXT("filterBytesAVX2", NOSPLIT, "func(dst *float32, row *byte, weights *float32, picks *uint32, windows *int32, n, all int)")
	dst, row, weights, picks, windows := argument("dst"), argument("row"), argument("weights"), argument("picks"), argument("windows")
	eachVector(func(at func(Register) Mem, i Register) {
		sum, entry := zero(), GP64()
		MOVQ(i, entry)
		Label("tap")
		v, lower, upper := YMM(), GP64(), GP64()
		// An offset of four bytes for each four entries makes the entry an index in bytes.
		MOVLQSX(Mem{Base: windows, Index: entry, Scale: 1}, lower)
		MOVLQSX(Mem{Base: windows, Index: entry, Scale: 1, Disp: 4}, upper)
		VBROADCASTI128(Mem{Base: row, Index: lower, Scale: 1}, v)
		VINSERTI128(U8(1), Mem{Base: row, Index: upper, Scale: 1}, v, v)
		VPSHUFB(Mem{Base: picks, Index: entry, Scale: 4}, v, v)
		VCVTDQ2PS(v, v)
		VMULPS(Mem{Base: weights, Index: entry, Scale: 4}, v, v)
		VADDPS(v, sum, sum)
		ADDQ(address("n"), entry)
		CMPQ(entry, address("all"))
		JL(LabelRef("tap"))
		VMOVUPS(sum, at(dst))
	})
	ret()
}

func addScaled() {
	TEXT("addScaledAVX2", NOSPLIT, "func(sums, values *float32, n int, weight float32)")
	sums, values, weight := argument("sums"), argument("values"), broadcast("weight")
	eachVector(func(at func(Register) Mem, _ Register) {
		v := YMM()
		VMULPS(at(values), weight, v)
		VADDPS(at(sums), v, v)
		VMOVUPS(v, at(sums))
	})
	ret()
}

func floatsToBytes() {
	TEXT("floatsToBytesAVX2", NOSPLIT, "func(dst *byte, src *float32, n int, low, scale float32)")
	dst, src, low, scale := argument("dst"), argument("src"), broadcast("low"), broadcast("scale")
	countDown("panel", argument("n"), 16, func() {
		halves := [2]VecVirtual{YMM(), YMM()}
		for i, v := range halves {
			VMOVUPS(Mem{Base: src, Disp: i * vectorBytes}, v)
			VSUBPS(low, v, v)
			VMULPS(scale, v, v)
			VCVTPS2DQ(v, v)
		}
		words, upper := halves[0], XMM()
		VPACKSSDW(halves[1], halves[0], words)
		VEXTRACTI128(U8(1), words, upper)
		VPACKUSWB(upper, words.AsX(), upper)
		VPSHUFD(U8(0b11_01_10_00), upper, upper) // Packing has interleaved the halves.
		VMOVDQU(upper, Mem{Base: dst})
		ADDQ(U8(panelBytes), src)
		ADDQ(U8(16), dst)
	})
	ret()
}
