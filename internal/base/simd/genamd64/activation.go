package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func relu() {
	TEXT("reluAssembly", NOSPLIT, "func(dst, src *float32, n int)")
	dst, src, zeros := argument("dst"), argument("src"), zero()
	eachVector(func(at func(Register) Mem, _ Register) {
		v := YMM()
		VMAXPS(at(src), zeros, v) // In this order a NaN survives.
		VMOVUPS(v, at(dst))
	})
	ret()
}

// masked returns the gradient where y is not 0.
func masked(grad, y Mem, zeros VecVirtual) VecVirtual {
	v := YMM()
	VCMPPS(notEqual, y, zeros, v)
	VANDPS(grad, v, v)
	return v
}

func reluBackward() {
	TEXT("reluBackwardAssembly", NOSPLIT, "func(grad, y *float32, n int)")
	grad, y, zeros := argument("grad"), argument("y"), zero()
	eachVector(func(at func(Register) Mem, _ Register) { VMOVUPS(masked(at(grad), at(y), zeros), at(grad)) })
	ret()
}

func addReLUBackward() {
	TEXT("addReLUBackwardAssembly", NOSPLIT, "func(dst, grad, y *float32, n int)")
	dst, grad, y, zeros := argument("dst"), argument("grad"), argument("y"), zero()
	eachVector(func(at func(Register) Mem, _ Register) {
		v := masked(at(grad), at(y), zeros)
		VADDPS(at(dst), v, v)
		VMOVUPS(v, at(dst))
	})
	ret()
}

func derivative() {
	TEXT("derivativeAssembly", NOSPLIT, "func(dst, grad, y *float32, n int, negative, square float32, keep int32)")
	dst, grad, y := argument("dst"), argument("grad"), argument("y")
	negative, square, keep, zeros, one := broadcast("negative"), broadcast("square"), broadcast("keep"), zero(), constant(1)
	hasNegative, hasSquare := YMM(), YMM()
	VCMPPS(notEqual, negative, zeros, hasNegative)
	VCMPPS(notEqual, square, zeros, hasSquare)
	eachVector(func(at func(Register) Mem, _ Register) {
		below, squared, factor, sum := YMM(), YMM(), YMM(), YMM()
		VANDPS(at(y), hasNegative, below)
		VANDPS(at(y), hasSquare, squared)
		VMINPS(zeros, below, below) // in this order a NaN becomes 0
		VFMADD213PS(one, negative, below)
		VMULPS(squared, square, factor)
		VFMADD132PS(squared, below, factor)
		VANDPS(at(dst), keep, sum)
		VFMADD231PS(at(grad), factor, sum)
		VMOVUPS(sum, at(dst))
	})
	ret()
}

func constant(value float32) VecVirtual { return avx2.constant(value) }

func (w tileShape) constant(value float32) VecVirtual {
	bits, v := GP32(), w.vector()
	MOVL(U32(math.Float32bits(value)), bits)
	VMOVD(bits, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

// exponential loads its constants, and returns what replaces x by eˣ. With k the nearest whole number
// to x / ln 2, that is 2ᵏ times a Taylor series in the remainder, whose error is below 2e-7.
func exponential(w tileShape) func(x VecVirtual) {
	const limit, degree = 40, 6 // far from overflow and from denormals
	lower, upper, log2E, ln2 := w.constant(-limit), w.constant(limit), w.constant(math.Log2E), w.constant(math.Ln2)
	terms, factorial := []VecVirtual{w.constant(1)}, float32(1) // from the first power on
	for power := 2; power <= degree; power++ {
		factorial *= float32(power)
		terms = append(terms, w.constant(1/factorial))
	}
	return func(x VecVirtual) {
		k, sum := w.vector(), w.vector()
		VMAXPS(x, lower, x) // In this order a NaN survives.
		VMINPS(x, upper, x)
		VMULPS(log2E, x, k)
		if w.wide() {
			VRNDSCALEPS(U8(0), k, k)
		} else {
			VROUNDPS(U8(0), k, k)
		}
		VFNMADD231PS(ln2, k, x)
		VMOVAPS(terms[degree-1], sum)
		for i := degree - 2; i >= 0; i-- {
			VFMADD213PS(terms[i], x, sum)
		}
		VFMADD213PS(terms[0], sum, x)
		VCVTPS2DQ(k, k) // a NaN becomes the sign bit, which the shift drops
		VPSLLD(U8(23), k, k)
		VPADDD(k, x, x)
	}
}

func logistic(w tileShape) {
	TEXT("logistic"+w.name, NOSPLIT, "func(dst, src *float32, n int, slope, gain, shift float32)")
	dst, src, exp, one := argument("dst"), argument("src"), exponential(w), w.constant(1)
	w.eachVector(func(at func(Register) Mem, _ Register) {
		v := w.vector()
		VXORPS(v.AsY(), v.AsY(), v.AsY())
		VFNMADD231PS(at(src), w.broadcast("slope"), v)
		exp(v)
		VADDPS(one, v, v)
		VDIVPS(v, w.broadcast("gain"), v)
		VADDPS(w.broadcast("shift"), v, v)
		VMOVUPS(v, at(dst))
	})
	ret()
}

func elu() {
	TEXT("eluAssembly", NOSPLIT, "func(dst, src *float32, n int)")
	dst, src, exp, one := argument("dst"), argument("src"), exponential(avx2), constant(1)
	eachVector(func(at func(Register) Mem, _ Register) {
		x, below := YMM(), YMM()
		VMOVUPS(at(src), x)
		VMOVAPS(x, below)
		exp(below)
		VSUBPS(one, below, below)
		VBLENDVPS(x, below, x, x) // by the sign
		VMOVUPS(x, at(dst))
	})
	ret()
}

func maxPool() {
	const window = 9
	TEXT("maxPoolAssembly", NOSPLIT, "func(dst *float32, argmax *int32, src *float32, windows, offsets *int32, n int)")
	dst, argmax, src, windows, offsets := argument("dst"), argument("argmax"), argument("src"), argument("windows"), argument("offsets")
	countDown("pixel", argument("n"), 1, func() {
		largest, where, offset := [2]VecVirtual{YMM(), YMM()}, [2]VecVirtual{YMM(), YMM()}, GP64()
		at := func(base Register, half int) Mem {
			return Mem{Base: base, Index: offset, Scale: 4, Disp: half * vectorBytes}
		}
		for k := range window {
			here := YMM()
			MOVLQSX(Mem{Base: windows, Disp: 4 * k}, offset)
			VPBROADCASTD(Mem{Base: windows, Disp: 4 * k}, here)
			for half := range largest {
				if k == 0 {
					VMOVUPS(at(src, half), largest[half])
					VMOVAPS(here, where[half])
					continue
				}
				v, wins, nan := YMM(), YMM(), YMM()
				VMOVUPS(at(src, half), v)
				VCMPPS(less, v, largest[half], wins)
				VCMPPS(unordered, v, v, nan)
				VORPS(nan, wins, wins)
				VBLENDVPS(wins, v, largest[half], largest[half])
				VBLENDVPS(wins, here, where[half], where[half])
			}
		}
		MOVLQSX(Mem{Base: offsets}, offset)
		for half := range largest {
			VMOVUPS(largest[half], at(dst, half))
			VMOVUPS(where[half], at(argmax, half))
		}
		ADDQ(U8(4*window), windows)
		ADDQ(U8(4), offsets)
	})
	ret()
}
