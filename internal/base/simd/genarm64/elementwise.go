package main

// eachVector runs body on the n elements of some arrays of float32, a vector at a time. n is a positive
// multiple of panelWidth. The current elements lie offset bytes after each array's register.
func eachVector(arrays []register, body func(offset int)) {
	countDown("panel", argument("n"), panelWidth, func() {
		for j := range panelVectors {
			scope(func() { body(j * vectorBytes) })
		}
		for _, array := range arrays {
			op("ADD", panelBytes, array)
		}
	})
}

func bytesToFloats() {
	function("bytesToFloatsAssembly", "(dst *float32, src *byte, n int, scale float32)")
	dst, src, scale := argument("dst"), argument("src"), broadcast("scale")
	countDown("panel", argument("n"), panelWidth, func() {
		bytes, halves, values := load(src.at(0)), newVectors(2), newVectors(panelVectors)
		op("VUXTL", bytes.as("B8"), halves[0].as("H8"))
		op("VUXTL2", bytes.as("B16"), halves[1].as("H8"))
		for i, half := range halves {
			op("VUXTL", half.as("H4"), values[2*i])
			op("VUXTL2", half.as("H8"), values[2*i+1])
		}
		for _, v := range values {
			op("VUCVTF", v, v)
			op("VFMUL", scale, v, v)
		}
		storeRow(values, dst)
		op("ADD", panelWidth, src)
		op("ADD", panelBytes, dst)
	})
	op("RET")
}

// sumSquares keeps eight sums, and adds them up in the same order as on amd64.
func sumSquares() {
	function("sumSquaresAssembly", "(x *float32, n int) float64")
	x := argument("x")
	sums := [4]vector{zero().as("D2"), zero().as("D2"), zero().as("D2"), zero().as("D2")}
	countDown("eight", argument("n"), 2*lanes, func() {
		for i, v := range loadRow(x, 2) {
			low, high := newVector().as("D2"), newVector().as("D2")
			op("VFCVTL", v.as("S2"), low)
			op("VFCVTL2", v, high)
			op("VFMLA", low, low, sums[2*i])
			op("VFMLA", high, high, sums[2*i+1])
		}
		op("ADD", 2*vectorBytes, x)
	})
	total, upper := sums[0], newVector().as("D2")
	op("VFADD", sums[2], sums[0], total)
	op("VFADD", sums[3], sums[1], upper)
	op("VFADD", upper, total, total)
	op("VDUP", total.as("D[1]"), upper)
	op("FADDD", upper.scalar(), total.scalar())
	op("FMOVD", total.scalar(), result())
	op("RET")
}

func optimizerStep() {
	function("optimizerStepAssembly", "(w, grad, m, v *float32, n int, decay1, gain1, decay2, gain2, rate, innerEpsilon, epsilon, tiny float32)")
	w, g, m, v := argument("w"), argument("grad"), argument("m"), argument("v")
	decay1, gain1, decay2, gain2 := broadcast("decay1"), broadcast("gain1"), broadcast("decay2"), broadcast("gain2")
	rate, innerEpsilon, epsilon, tiny := broadcast("rate"), broadcast("innerEpsilon"), broadcast("epsilon"), broadcast("tiny")

	// blend adds the decayed moment to its new term, flushes it and stores it.
	blend := func(term, decay vector, moment string) {
		isTiny := newVector()
		op("VFMLA", load(moment), decay, term)
		op("VFACGT", term, tiny, isTiny)
		bitwise("VBIC", isTiny, term, term)
		store(term, moment)
	}
	eachVector([]register{w, g, m, v}, func(offset int) {
		grad, first, second := load(g.at(offset)), newVector(), newVector()
		op("VFMUL", grad, gain1, first)
		op("VFMUL", grad, gain2, second)
		op("VFMUL", grad, second, second)
		blend(first, decay1, m.at(offset))
		blend(second, decay2, v.at(offset))
		op("VFADD", innerEpsilon, second, second)
		op("VFSQRT", second, second)
		op("VFADD", epsilon, second, second)
		op("VFDIV", second, first, first)
		weight := load(w.at(offset))
		op("VFMLS", rate, first, weight)
		store(weight, w.at(offset))
	})
	op("RET")
}
