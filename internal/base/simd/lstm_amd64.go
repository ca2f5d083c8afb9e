package simd

func (k kernels) multiply(dst, a, b []float32) {
	n := assemblyLen(len(dst))
	if n > 0 {
		multiplyAVX2(&dst[0], &a[0], &b[0], n)
	}
	k.portable.multiply(dst[n:], a[n:], b[n:])
}

// The assembly takes an LSTM only if its units are whole panels.

func (k kernels) lstmCell(g LSTMGates, c, previous []float32) {
	if assemblyLen(len(c)) < len(c) {
		k.portable.lstmCell(g, c, previous)
		return
	}
	lstmCellAVX2(&g[0], &c[0], &previous[0], len(c))
}

func (k kernels) lstmGradient(l *LSTMGradient) {
	n := len(l.TanhC)
	if assemblyLen(n) < n {
		k.portable.lstmGradient(l)
		return
	}
	lstmGradientAVX2(&l.Gates[:4*n][0], &l.DGates[:4*n][0], &l.TanhC[0], &l.PreviousC[:n][0], &l.DPreviousC[:n][0],
		&l.DY[:n][0], &l.DNextH[:n][0], &l.DNextC[:n][0], n, l.Keep)
}

// The package genamd64 writes the bodies of these, into kernels_amd64.s.

//go:noescape
func multiplyAVX2(dst, a, b *float32, n int)

//go:noescape
func lstmCellAVX2(gates, c, previous *float32, n int)

//go:noescape
func lstmGradientAVX2(gates, dGates, tanhC, previousC, dPreviousC, dy, dNextH, dNextC *float32, n int, keep float32)
