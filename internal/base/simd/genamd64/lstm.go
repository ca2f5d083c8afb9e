package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These kernels round after each operation and in the portable ones' order, and so give their bits.

// fold applies an instruction to its operands from left to right, and returns the result in a new vector.
func fold(instruction func(...Op), first Op, more ...Op) VecVirtual {
	v := YMM()
	VMOVUPS(first, v)
	for _, operand := range more {
		instruction(operand, v, v)
	}
	return v
}

func times(first Op, more ...Op) VecVirtual { return fold(VMULPS, first, more...) }
func plus(a, b Op) VecVirtual               { return fold(VADDPS, a, b) }
func minus(a, b Op) VecVirtual              { return fold(VSUBPS, a, b) }

// gates returns the addresses of the four parts of an argument.
func gates(name string) (in, forget, candidate, out Register) {
	parts := []Register{argument(name)}
	for len(parts) < 4 {
		next := argument("n")
		LEAQ(Mem{Base: parts[len(parts)-1], Index: next, Scale: 4}, next)
		parts = append(parts, next)
	}
	return parts[0], parts[1], parts[2], parts[3]
}

func multiply() {
	TEXT("multiplyAVX2", NOSPLIT, "func(dst, a, b *float32, n int)")
	dst, a, b := argument("dst"), argument("a"), argument("b")
	eachVector(func(at func(Register) Mem, _ Register) { VMOVUPS(times(at(a), at(b)), at(dst)) })
	ret()
}

func lstmCell() {
	TEXT("lstmCellAVX2", NOSPLIT, "func(gates, c, previous *float32, n int)")
	in, forget, candidate, _ := gates("gates")
	c, previous := argument("c"), argument("previous")
	eachVector(func(at func(Register) Mem, _ Register) {
		VMOVUPS(plus(times(at(forget), at(previous)), times(at(in), at(candidate))), at(c))
	})
	ret()
}

// lstmGradient has too many arrays for the registers, so it loads the addresses of some in each round.
func lstmGradient() {
	TEXT("lstmGradientAVX2", NOSPLIT, "func(gates, dGates, tanhC, previousC, dPreviousC, dy, dNextH, dNextC *float32, n int, keep float32)")
	in, forget, candidate, out := gates("gates")
	dIn, dForget, dCandidate, dOut := gates("dGates")
	one, keep := constant(1), broadcast("keep")
	eachVector(func(at func(Register) Mem, _ Register) {
		load := func(name string) VecVirtual { return times(at(argument(name))) }
		s := load("tanhC")
		dh := plus(load("dy"), times(keep, load("dNextH")))
		dc := plus(times(dh, at(out), minus(one, times(s, s))), times(keep, load("dNextC")))
		VMOVUPS(times(dc, at(candidate), at(in), minus(one, at(in))), at(dIn))
		VMOVUPS(times(dc, load("previousC"), at(forget), minus(one, at(forget))), at(dForget))
		VMOVUPS(times(dc, at(in), minus(one, times(at(candidate), at(candidate)))), at(dCandidate))
		VMOVUPS(times(dh, s, at(out), minus(one, at(out))), at(dOut))
		VMOVUPS(times(dc, at(forget)), at(argument("dPreviousC")))
	})
	ret()
}
