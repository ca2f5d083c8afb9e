package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// findRepeats stops at a window's first difference, so noise costs it next to nothing.
func findRepeats() {
	TEXT("findRepeatsAssembly", NOSPLIT, "func(flags *int8, a *float32, windows, probes *int32, n, count int)")
	flags, a, windows := argument("flags"), argument("a"), argument("windows")
	countDown("window", argument("n"), 1, func() {
		CMPB(Mem{Base: flags}, U8(0))
		JE(LabelRef("next"))
		pair, probes := [2]Register{GP64(), GP64()}, argument("probes")
		for j, window := range pair {
			MOVLQSX(Mem{Base: windows, Disp: 4 * j}, window)
			LEAQ(Mem{Base: a, Index: window, Scale: 4}, window)
		}
		countDown("group", argument("count"), 4, func() {
			var difference VecVirtual
			for k := range 4 {
				v, probe := YMM(), GP64()
				MOVLQSX(Mem{Base: probes, Disp: 4 * k}, probe)
				VMOVUPS(Mem{Base: pair[0], Index: probe, Scale: 4}, v)
				VXORPS(Mem{Base: pair[1], Index: probe, Scale: 4}, v, v)
				if k > 0 {
					VORPS(difference, v, v)
				}
				difference = v
			}
			VPTEST(difference, difference)
			JNE(LabelRef("differs"))
			ADDQ(U8(4*4), probes)
		})
		JMP(LabelRef("next"))
		Label("differs")
		MOVB(U8(0), Mem{Base: flags})
		Label("next")
		ADDQ(U8(4), windows)
		INCQ(flags)
	})
	ret()
}

func distinct() {
	TEXT("distinctAssembly", NOSPLIT, "func(dst, table *int32, flags *int8, setBits *uint16, groups int) int")
	dst, table, flags, setBits := argument("dst"), argument("table"), argument("flags"), argument("setBits")
	countDown("run", argument("groups"), 1, func() {
		n, order := GP64(), YMM()
		VMOVQ(Mem{Base: flags}, order.AsX())
		VPMOVMSKB(order.AsX(), n.As32())
		XORQ(U32(255), n)
		ADDQ(n, n)
		VPMOVZXWD(Mem{Base: setBits, Index: n, Scale: 8}, order)
		VPSRLD(U8(3), order, order)
		VPERMD(Mem{Base: table}, order, order)
		VMOVDQU(order, Mem{Base: dst})
		POPCNTQ(n, n)
		LEAQ(Mem{Base: dst, Index: n, Scale: 4}, dst)
		ADDQ(U8(4*8), table)
		ADDQ(U8(8), flags)
	})
	SUBQ(address("dst"), dst)
	SHRQ(U8(2), dst)
	Store(dst, ReturnIndex(0))
	ret()
}

// copyRepeats has no branch to mispredict: it stores every output, from the last that does not repeat.
func copyRepeats() {
	TEXT("copyRepeatsAssembly", NOSPLIT, "func(y *float32, offsets *int32, flags *int8, n int)")
	y, offsets, flags, source := argument("y"), argument("offsets"), argument("flags"), GP64()
	XORQ(source, source)
	countDown("place", argument("n"), 1, func() {
		place := GP64()
		MOVLQSX(Mem{Base: offsets}, place)
		CMPB(Mem{Base: flags}, U8(0))
		CMOVQEQ(place, source)
		for half := range 2 {
			v := YMM()
			VMOVUPS(Mem{Base: y, Index: source, Scale: 4, Disp: half * vectorBytes}, v)
			VMOVUPS(v, Mem{Base: y, Index: place, Scale: 4, Disp: half * vectorBytes})
		}
		ADDQ(U8(4), offsets)
		INCQ(flags)
	})
	ret()
}
