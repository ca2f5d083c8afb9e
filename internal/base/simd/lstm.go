package simd

// Multiply computes dst[i] = a[i]·b[i].
func Multiply(dst, a, b []float32) { native.multiply(dst, a[:len(dst)], b[:len(dst)]) }

func (portable) multiply(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// LSTMGates are the four gates of an LSTM's units, one after the other: input, forget, candidate and output.
type LSTMGates []float32

// Split returns each gate.
func (g LSTMGates) Split() (in, forget, candidate, out []float32) {
	n := len(g) / 4
	return g[:n], g[n:][:n], g[2*n:][:n], g[3*n:][:n]
}

// Cell computes the new cell state, c = forget·previous + in·candidate.
func (g LSTMGates) Cell(c, previous []float32) { native.lstmCell(g, c[:len(g)/4], previous[:len(g)/4]) }

func (portable) lstmCell(g LSTMGates, c, previous []float32) {
	in, forget, candidate, _ := g.Split()
	for j := range c {
		c[j] = forget[j]*previous[j] + in[j]*candidate[j]
	}
}

// LSTMGradient is the backward pass through one step of an LSTM. All but the gates have a value for each unit.
type LSTMGradient struct {
	Gates, DGates         LSTMGates // DGates is of their values before the activations.
	TanhC                 []float32 // of the new cell state; it may be the output gate of DGates
	PreviousC, DPreviousC []float32
	DY, DNextH, DNextC    []float32
	Keep                  float32 // It is 0 if the next step begins an episode, and else 1.
}

// Run writes DGates and DPreviousC.
func (l *LSTMGradient) Run() { native.lstmGradient(l) }

func (portable) lstmGradient(l *LSTMGradient) {
	in, forget, candidate, out := l.Gates.Split()
	dIn, dForget, dCandidate, dOut := l.DGates.Split()
	for j, s := range l.TanhC {
		dh := l.DY[j] + l.Keep*l.DNextH[j]
		dc := dh*out[j]*(1-s*s) + l.Keep*l.DNextC[j]
		dIn[j] = dc * candidate[j] * in[j] * (1 - in[j])
		dForget[j] = dc * l.PreviousC[j] * forget[j] * (1 - forget[j])
		dCandidate[j] = dc * in[j] * (1 - candidate[j]*candidate[j])
		dOut[j] = dh * s * out[j] * (1 - out[j])
		l.DPreviousC[j] = dc * forget[j]
	}
}
