package simd

import (
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func TestTheLSTMsKernelsMatchPortable(t *testing.T) {
	random := rng.New(14)
	for _, n := range []int{1, 7, PanelWidth, 3 * PanelWidth, 50} {
		units := func() []float32 { return testkit.Normal(random, n) }
		l := LSTMGradient{
			Gates: testkit.Normal(random, 4*n), TanhC: units(), PreviousC: units(),
			DY: units(), DNextH: units(), DNextC: units(),
		}
		compareWithPortable(t, "product", units(), 0,
			func(out []float32) { Multiply(out, l.DY, l.TanhC) },
			func(out []float32) { portable{}.multiply(out, l.DY, l.TanhC) })
		compareWithPortable(t, "cell", units(), 1e-6,
			func(out []float32) { l.Gates.Cell(out, l.PreviousC) },
			func(out []float32) { portable{}.lstmCell(l.Gates, out, l.PreviousC) })
		for _, l.Keep = range []float32{0, 1} {
			compareWithPortable(t, "gradient", make([]float32, 5*n), 1e-6,
				func(out []float32) { l.DGates, l.DPreviousC = out[:4*n], out[4*n:]; l.Run() },
				func(out []float32) { l.DGates, l.DPreviousC = out[:4*n], out[4*n:]; portable{}.lstmGradient(&l) })
		}
	}
}
