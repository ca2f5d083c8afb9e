package main

import "math"

func relu() {
	function("reluAssembly", "(dst, src *float32, n int)")
	dst, src, zeros := argument("dst"), argument("src"), zero()
	eachVector([]register{dst, src}, func(offset int) {
		v := load(src.at(offset))
		op("VFMAX", zeros, v, v)
		store(v, dst.at(offset))
	})
	op("RET")
}

// unlessZero returns a new vector that has v where the condition is not 0, and 0 elsewhere.
func unlessZero(v, condition, zeros vector) vector {
	masked := newVector()
	op("VFCMEQ", zeros, condition, masked)
	bitwise("VBIC", masked, v, masked)
	return masked
}

func reluBackward() {
	function("reluBackwardAssembly", "(grad, y *float32, n int)")
	grad, y, zeros := argument("grad"), argument("y"), zero()
	eachVector([]register{grad, y}, func(offset int) {
		store(unlessZero(load(grad.at(offset)), load(y.at(offset)), zeros), grad.at(offset))
	})
	op("RET")
}

func addReLUBackward() {
	function("addReLUBackwardAssembly", "(dst, grad, y *float32, n int)")
	dst, grad, y, zeros := argument("dst"), argument("grad"), argument("y"), zero()
	eachVector([]register{dst, grad, y}, func(offset int) {
		v := unlessZero(load(grad.at(offset)), load(y.at(offset)), zeros)
		op("VFADD", load(dst.at(offset)), v, v)
		store(v, dst.at(offset))
	})
	op("RET")
}

// derivative masks y in a term whose factor is 0, so that the term does not bring in a NaN.
func derivative() {
	function("derivativeAssembly", "(dst, grad, y *float32, n int, negative, square float32, keep int32)")
	dst, grad, y := argument("dst"), argument("grad"), argument("y")
	negative, square, keep, zeros, one := broadcast("negative"), broadcast("square"), broadcast("keep"), zero(), constant(1)
	noNegative, noSquare := newVector(), newVector()
	op("VFCMEQ", zeros, negative, noNegative)
	op("VFCMEQ", zeros, square, noSquare)
	eachVector([]register{dst, grad, y}, func(offset int) {
		output, slope, term, factor := load(y.at(offset)), duplicate(one), newVector(), newVector()
		bitwise("VBIC", noNegative, output, term)
		op("VFMINNM", zeros, term, term)
		op("VFMLA", negative, term, slope)
		bitwise("VBIC", noSquare, output, term)
		op("VFMUL", square, term, factor)
		op("VFMLA", factor, term, slope)

		sum := load(dst.at(offset))
		bitwise("VAND", keep, sum, sum)
		op("VFMLA", load(grad.at(offset)), slope, sum)
		store(sum, dst.at(offset))
	})
	op("RET")
}

// exponential loads its constants, and returns what computes eˣ in a new vector. With k the nearest whole
// number to x / ln 2, that is 2ᵏ times a Taylor series in the remainder, whose error is below 2e-7.
func exponential() func(x vector) vector {
	const limit, degree = 40, 6 // far from overflow and from denormals
	const mantissaBits = 23
	lower, upper, log2E, ln2 := constant(-limit), constant(limit), constant(math.Log2E), constant(math.Ln2)
	terms, factorial := []vector{constant(1)}, float32(1) // by their power
	for power := 1; power <= degree; power++ {
		factorial *= float32(power)
		terms = append(terms, constant(1/factorial))
	}
	return func(x vector) vector {
		remainder, k := newVector(), newVector()
		op("VFMAX", lower, x, remainder)
		op("VFMIN", upper, remainder, remainder)
		op("VFMUL", log2E, remainder, k)
		op("VFRINTN", k, k)
		op("VFMLS", ln2, k, remainder)
		sum := terms[degree]
		for power := degree - 1; power >= 0; power-- {
			next := duplicate(terms[power])
			op("VFMLA", remainder, sum, next)
			sum = next
		}
		op("VFCVTZS", k, k) // A NaN becomes 0, which leaves the sum a NaN.
		op("VSHL", mantissaBits, k, k)
		op("VADD", k, sum, sum)
		return sum
	}
}

func logistic() {
	function("logisticNEON", "(dst, src *float32, n int, slope, gain, shift float32)")
	dst, src, exp, one := argument("dst"), argument("src"), exponential(), constant(1)
	slope, gain, shift := broadcast("slope"), broadcast("gain"), broadcast("shift")
	eachVector([]register{dst, src}, func(offset int) {
		exponent := zero()
		op("VFMLS", load(src.at(offset)), slope, exponent)
		v := exp(exponent)
		op("VFADD", one, v, v)
		op("VFDIV", v, gain, v)
		op("VFADD", shift, v, v)
		store(v, dst.at(offset))
	})
	op("RET")
}

func elu() {
	function("eluAssembly", "(dst, src *float32, n int)")
	dst, src, exp, one, zeros := argument("dst"), argument("src"), exponential(), constant(1), zero()
	eachVector([]register{dst, src}, func(offset int) {
		x, isNegative := load(src.at(offset)), newVector()
		below := exp(x)
		op("VFSUB", one, below, below)
		op("VFCMGT", x, zeros, isNegative)
		bitwise("VBIT", isNegative, below, x)
		store(x, dst.at(offset))
	})
	op("RET")
}

func maxPool() {
	const window = 9
	function("maxPoolAssembly", "(dst *float32, argmax *int32, src *float32, windows, offsets *int32, n int)")
	dst, argmax, src, windows, offsets := argument("dst"), argument("argmax"), argument("src"), argument("windows"), argument("offsets")

	// input loads the kth input of a window, and fills another vector with its offset.
	input := func(k int) (values []vector, here vector) {
		offset, here := newRegister(), newVector()
		op("MOVW", windows.at(4*k), offset)
		op("VDUP", offset, here)
		op("ADD", offset.shifted(2), src, offset)
		return loadRow(offset, panelVectors), here
	}
	countDown("pixel", argument("n"), 1, func() {
		largest, first := input(0)
		where := []vector{duplicate(first), duplicate(first), duplicate(first), duplicate(first)}
		for k := 1; k < window; k++ {
			scope(func() {
				values, here := input(k)
				for j, v := range values {
					wins, isNumber := newVector(), newVector()
					op("VFCMGT", largest[j], v, wins)
					op("VFCMEQ", v, v, isNumber)
					bitwise("VORN", isNumber, wins, wins)
					bitwise("VBIT", wins, v, largest[j])
					bitwise("VBIT", wins, here, where[j])
				}
			})
		}
		storeRow(largest, locate(dst, offsets.at(0)))
		storeRow(where, locate(argmax, offsets.at(0)))
		op("ADD", 4*window, windows)
		op("ADD", 4, offsets)
	})
	op("RET")
}
