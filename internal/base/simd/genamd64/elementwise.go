package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS.
const (
	less = U8(1)
	// These hold for a NaN.
	unordered = U8(3)
	notEqual  = U8(4)
	notLess   = U8(5)
)

// eachVector runs body on the n elements of the arguments, a vector at a time. n is a positive
// multiple of sixteen. at gives the address of the current elements in an array of float32.
func eachVector(body func(at func(array Register) Mem, i Register)) { avx2.eachVector(body) }

func (w tileShape) eachVector(body func(at func(array Register) Mem, i Register)) {
	i, lanes := GP64(), int(w.vector().Size()/4)
	XORQ(i, i)
	countDown("vector", argument("n"), lanes, func() {
		body(func(array Register) Mem { return Mem{Base: array, Index: i, Scale: 4} }, i)
		ADDQ(U8(lanes), i)
	})
}

func bytesToFloats() {
	TEXT("bytesToFloatsAssembly", NOSPLIT, "func(dst *float32, src *byte, n int, scale float32)")
	dst, src, scale := argument("dst"), argument("src"), broadcast("scale")
	eachVector(func(at func(Register) Mem, i Register) {
		v := YMM()
		VPMOVZXBD(Mem{Base: src, Index: i, Scale: 1}, v)
		VCVTDQ2PS(v, v)
		VMULPS(scale, v, v)
		VMOVUPS(v, at(dst))
	})
	ret()
}

func sumSquares() {
	TEXT("sumSquaresAssembly", NOSPLIT, "func(x *float32, n int) float64")
	x := argument("x")
	sums := [2]VecVirtual{zero(), zero()}
	eachVector(func(at func(Register) Mem, _ Register) {
		for half, sum := range sums {
			v := YMM()
			VCVTPS2PD(at(x).Offset(half*vectorBytes/2), v)
			VFMADD231PD(v, v, sum)
		}
	})
	VADDPD(sums[1], sums[0], sums[0])
	total := XMM()
	VEXTRACTF128(U8(1), sums[0], total)
	VADDPD(sums[0].AsX(), total, total)
	VHADDPD(total, total, total)
	VZEROUPPER()
	Store(total, ReturnIndex(0))
	RET()
}

func optimizerStep() {
	TEXT("optimizerStepAssembly", NOSPLIT, "func(w, grad, m, v *float32, n int, decay1, gain1, decay2, gain2, rate, innerEpsilon, epsilon, tiny float32)")
	w, g, m, v := argument("w"), argument("grad"), argument("m"), argument("v")
	decay1, gain1, decay2, gain2 := broadcast("decay1"), broadcast("gain1"), broadcast("decay2"), broadcast("gain2")
	rate, innerEpsilon, epsilon, tiny := broadcast("rate"), broadcast("innerEpsilon"), broadcast("epsilon"), broadcast("tiny")
	magnitude := lowBits(31)

	// blend adds the decayed moment to its new term, flushes it and stores it.
	blend := func(term, decay VecVirtual, moment Mem) {
		keep := YMM()
		VFMADD231PS(moment, decay, term)
		VANDPS(magnitude, term, keep)
		VCMPPS(notLess, tiny, keep, keep)
		VANDPS(keep, term, term)
		VMOVUPS(term, moment)
	}
	eachVector(func(at func(Register) Mem, _ Register) {
		grad, first, second, weight := YMM(), YMM(), YMM(), YMM()
		VMOVUPS(at(g), grad)
		VMULPS(grad, gain1, first)
		VMULPS(grad, gain2, second)
		VMULPS(grad, second, second)
		blend(first, decay1, at(m))
		blend(second, decay2, at(v))
		VADDPS(innerEpsilon, second, second)
		VSQRTPS(second, second)
		VADDPS(epsilon, second, second)
		VDIVPS(second, first, first)
		VMOVUPS(at(w), weight)
		VFNMADD231PS(rate, first, weight)
		VMOVUPS(weight, at(w))
	})
	ret()
}
