//go:build amd64 || arm64

package simd

// Both architectures have assembly for the kernels of this file. It checks no bounds, so each first indexes the farthest
// elements that it touches.

func (k kernels) findNonzeroColumns(p *Product, scratch []uint16) bool {
	if !hasAssembly {
		return k.portable.findNonzeroColumns(p, scratch)
	}
	rows, depth := len(p.ARows), len(p.ACols)
	_ = p.A[p.ARows[rows-1]+p.ACols[depth-groupLen]+groupLen-1]
	_ = everyColumn[depth]
	tileRows := k.tileRows(p)
	p.Nonzero = NonzeroColumns{lists: scratch, tileRows: tileRows}
	for first := 0; first < rows; first += tileRows {
		list := (*[listLen]uint16)(scratch[first/tileRows*listLen:])
		found := nonzeroColumnsAssembly(&list[1], &setBits[0][0], &p.A[0], &p.ARows[first], &p.ACols[0], min(tileRows, rows-first), depth/groupLen)
		list[0] = uint16(depth - found)
		p.Nonzero.skipped += depth - found
	}
	return 10*p.Nonzero.skipped*tileRows >= rows*depth // The search pays if it skips a tenth of the work.
}

func (k kernels) pack(panel, src []float32, rows []int32, flags []int8, sums *[PanelWidth]float32) {
	if !hasAssembly {
		k.portable.pack(panel, src, rows, flags, sums)
		return
	}
	_ = src[rows[len(rows)-1]+PanelWidth-1]
	_ = panel[len(rows)*PanelWidth-1]
	_ = flags[len(rows)-1]
	packAssembly(&panel[0], &src[0], &sums[0], &rows[0], &flags[0], len(rows))
}

func (k kernels) transpose(dst, src *[PanelWidth * PanelWidth]float32) {
	if !hasAssembly {
		k.portable.transpose(dst, src)
		return
	}
	transposeAssembly(&dst[0], &src[0])
}

func (k kernels) findRepeats(flags []int8, a []float32, windows, probes []int32) {
	if !hasAssembly {
		k.portable.findRepeats(flags, a, windows, probes)
		return
	}
	_ = a[windows[len(flags)]+probes[(len(probes)-1)|(ProbeGroup-1)]+Probe-1]
	findRepeatsAssembly(&flags[0], &a[0], &windows[0], &probes[0], len(flags), len(probes))
}

func (k kernels) distinct(dst, table []int32, flags []int8) (n int) {
	done := 0
	if hasAssembly && len(flags) >= groupLen {
		done = len(flags) / groupLen * groupLen
		_ = dst[done-1]
		_ = table[done-1]
		n = distinctAssembly(&dst[0], &table[0], &flags[0], &setBits[0][0], done/groupLen)
	}
	return n + k.portable.distinct(dst[n:], table[done:], flags[done:])
}

func (k kernels) copyRepeats(y []float32, offsets []int32, flags []int8, panels int) {
	if !hasAssembly {
		k.portable.copyRepeats(y, offsets, flags, panels)
		return
	}
	_ = y[int(offsets[len(offsets)-1])+panels*PanelWidth-1]
	_ = flags[len(offsets)-1]
	for panel := range panels {
		copyRepeatsAssembly(&y[panel*PanelWidth], &offsets[0], &flags[0], len(offsets))
	}
}

func (k kernels) maxPool(dst []float32, argmax []int32, src []float32, windows, offsets []int32) {
	if !hasAssembly {
		k.portable.maxPool(dst, argmax, src, windows, offsets)
		return
	}
	last := offsets[len(offsets)-1] + PanelWidth - 1
	_ = dst[last]
	_ = argmax[last]
	_ = src[windows[len(offsets)*MaxPoolWindow-1]+PanelWidth-1]
	maxPoolAssembly(&dst[0], &argmax[0], &src[0], &windows[0], &offsets[0], len(offsets))
}

// assemblyLen returns how many leading elements of n an elementwise kernel's assembly takes. The
// portable kernel takes the rest.
func assemblyLen(n int) int {
	if !hasAssembly {
		return 0
	}
	return n &^ (PanelWidth - 1)
}

func (k kernels) relu(dst, src []float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		reluAssembly(&dst[0], &src[0], n)
	}
	k.portable.relu(dst[n:], src[n:])
}

func (k kernels) reluBackward(grad, y []float32) {
	n := assemblyLen(len(y))
	if n > 0 {
		reluBackwardAssembly(&grad[0], &y[0], n)
	}
	k.portable.reluBackward(grad[n:], y[n:])
}

func (k kernels) addReLUBackward(dst, grad, y []float32) {
	n := assemblyLen(len(y))
	if n > 0 {
		addReLUBackwardAssembly(&dst[0], &grad[0], &y[0], n)
	}
	k.portable.addReLUBackward(dst[n:], grad[n:], y[n:])
}

func (k kernels) derivative(d Derivative, dst, grad, y []float32, accumulate bool) {
	var keep int32 // It masks what dst holds.
	if accumulate {
		keep = -1
	}
	n := assemblyLen(len(y))
	if n > 0 {
		derivativeAssembly(&dst[0], &grad[0], &y[0], n, d.Negative, d.Square, keep)
	}
	k.portable.derivative(d, dst[n:], grad[n:], y[n:], accumulate)
}

func (k kernels) elu(dst, src []float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		eluAssembly(&dst[0], &src[0], n)
	}
	k.portable.elu(dst[n:], src[n:])
}

func (k kernels) bytesToFloats(dst []float32, src []byte, scale float32) {
	n := assemblyLen(len(src))
	if n > 0 {
		bytesToFloatsAssembly(&dst[0], &src[0], n, scale)
	}
	k.portable.bytesToFloats(dst[n:], src[n:], scale)
}

func (k kernels) sumSquares(x []float32) float64 {
	n := assemblyLen(len(x))
	sum := k.portable.sumSquares(x[n:])
	if n > 0 {
		sum += sumSquaresAssembly(&x[0], n)
	}
	return sum
}

func (k kernels) optimizerStep(s OptimizerStep, w, g, m, v []float32) {
	n := assemblyLen(len(w))
	if n > 0 {
		optimizerStepAssembly(&w[0], &g[0], &m[0], &v[0], n, s.Decay1, s.Gain1, s.Decay2, s.Gain2, s.Rate, s.InnerEpsilon, s.Epsilon, tiny)
	}
	k.portable.optimizerStep(s, w[n:], g[n:], m[n:], v[n:])
}

// The packages genamd64 and genarm64 write the bodies of these.

//go:noescape
func nonzeroColumnsAssembly(list, setBits *uint16, a *float32, aRows, aCols *int32, rows, groups int) int

//go:noescape
func packAssembly(panel, src, sums *float32, rows *int32, flags *int8, n int)

//go:noescape
func findRepeatsAssembly(flags *int8, a *float32, windows, probes *int32, n, count int)

//go:noescape
func distinctAssembly(dst, table *int32, flags *int8, setBits *uint16, groups int) int

//go:noescape
func copyRepeatsAssembly(y *float32, offsets *int32, flags *int8, n int)

//go:noescape
func transposeAssembly(dst, src *float32)

//go:noescape
func bytesToFloatsAssembly(dst *float32, src *byte, n int, scale float32)

//go:noescape
func reluAssembly(dst, src *float32, n int)

//go:noescape
func reluBackwardAssembly(grad, y *float32, n int)

//go:noescape
func addReLUBackwardAssembly(dst, grad, y *float32, n int)

//go:noescape
func derivativeAssembly(dst, grad, y *float32, n int, negative, square float32, keep int32)

//go:noescape
func eluAssembly(dst, src *float32, n int)

//go:noescape
func maxPoolAssembly(dst *float32, argmax *int32, src *float32, windows, offsets *int32, n int)

//go:noescape
func sumSquaresAssembly(x *float32, n int) float64

//go:noescape
func optimizerStepAssembly(w, grad, m, v *float32, n int, decay1, gain1, decay2, gain2, rate, innerEpsilon, epsilon, tiny float32)
