package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func largestBits() {
	TEXT("largestBitsAVX2", NOSPLIT, "func(x *float32, n int) (signed int32, unsigned uint32)")
	x, signed, unsigned := argument("x"), zero(), zero()
	countDown("panel", argument("n"), 16, func() {
		for half := range 2 {
			v := YMM()
			VMOVDQU(Mem{Base: x, Disp: half * vectorBytes}, v)
			VPMAXSD(v, signed, signed)
			VPMAXUD(v, unsigned, unsigned)
		}
		ADDQ(U8(panelBytes), x)
	})
	reduce := func(v VecVirtual, maximum func(...Op), result string) {
		other, scalar := XMM(), GP32()
		VEXTRACTI128(U8(1), v, other)
		maximum(other, v.AsX(), v.AsX())
		for _, swap := range []U8{0b01_00_11_10, 0b10_11_00_01} {
			VPSHUFD(swap, v.AsX(), other)
			maximum(other, v.AsX(), v.AsX())
		}
		VMOVD(v.AsX(), scalar)
		Store(scalar, Return(result))
	}
	reduce(signed, VPMAXSD, "signed")
	reduce(unsigned, VPMAXUD, "unsigned")
	ret()
}

// lowBits returns a vector whose every element has so many of its lowest bits set.
func lowBits(n int) VecVirtual {
	v := zero()
	VPCMPEQD(v, v, v)
	VPSRLD(U8(32-n), v, v)
	return v
}

func largestMagnitudes() {
	TEXT("largestMagnitudesAVX2", NOSPLIT, "func(largest, panel *float32, taps int)")
	panel, magnitude := argument("panel"), lowBits(31)
	halves := [2]VecVirtual{zero(), zero()}
	countDown("tap", argument("taps"), 1, func() {
		for half, largest := range halves {
			v := YMM()
			VPAND(Mem{Base: panel, Disp: half * vectorBytes}, magnitude, v)
			VPMAXSD(v, largest, largest)
		}
		ADDQ(U8(panelBytes), panel)
	})
	dst := argument("largest")
	for half, largest := range halves {
		VMOVUPS(largest, Mem{Base: dst, Disp: half * vectorBytes})
	}
	ret()
}

func roundPanel() {
	TEXT("roundPanelAVX2", NOSPLIT, "func(dst *int8, sums *int32, panel, scales *float32, groups int)")
	dst, panel, scales, lowByte := argument("dst"), argument("panel"), argument("scales"), lowBits(8)
	halves := [2]VecVirtual{zero(), zero()}
	countDown("group", argument("groups"), 1, func() {
		for half, sum := range halves {
			scale, packed := YMM(), zero()
			VMOVUPS(Mem{Base: scales, Disp: half * vectorBytes}, scale)
			for tap := range int8Group {
				v := YMM()
				VMULPS(Mem{Base: panel, Disp: tap*panelBytes + half*vectorBytes}, scale, v)
				VCVTPS2DQ(v, v)
				VPADDD(v, sum, sum)
				VPAND(lowByte, v, v)
				VPSLLD(U8(8*tap), v, v)
				VPOR(v, packed, packed)
			}
			VMOVDQU(packed, Mem{Base: dst, Disp: half * vectorBytes})
		}
		ADDQ(U32(int8Group*panelBytes), panel)
		ADDQ(U8(panelBytes), dst)
	})
	sums := argument("sums")
	for half, sum := range halves {
		VMOVDQU(sum, Mem{Base: sums, Disp: half * vectorBytes})
	}
	ret()
}
