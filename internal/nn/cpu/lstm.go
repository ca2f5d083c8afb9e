package cpu

import (
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

func init() { device.Register(constructors, newLSTMCell) }

// lstmCell implements device.Cell.
type lstmCell struct {
	device.LSTMCell
	cell
}

func newLSTMCell(d *Device, c device.LSTMCell) device.Cell {
	l := &lstmCell{LSTMCell: c, cell: cell{dev: d, recurrence: c.Recurrence, state: []device.Buffer{c.H, c.C}}}
	l.rowwise = rowwise{
		queue:    &d.queue,
		forward:  rowOp{run: eachRow(l.forwardRow), values: 2 * c.GatePitch()},
		backward: rowOp{run: eachRow(l.backwardRow), values: 2 * c.GatePitch(), dx: c.DGates},
	}
	return l
}

func (l *lstmCell) gates(b device.Buffer, row int) simd.LSTMGates {
	return l.dev.row(b, row, l.GatePitch(), 4*l.Units)
}

func (l *lstmCell) forwardRow(i int) {
	gates := l.gates(l.Gates, i)
	in, forget, candidate, out := gates.Split()
	simd.Sigmoid(in, in)
	simd.Sigmoid(forget, forget)
	simd.Tanh(candidate, candidate)
	simd.Sigmoid(out, out)

	next := l.next(i)
	y := l.units(l.Y, i)
	h, c := l.units(l.H, next), l.units(l.C, next)
	gates.Cell(c, l.units(l.C, i))
	simd.Tanh(y, c)
	simd.Multiply(y, y, out)
	keep := l.dev.Floats(l.Keep)[next]
	carry(h, y, keep)
	carry(c, c, keep)
}

func (l *lstmCell) backwardRow(i int) {
	next := l.next(i)
	g := simd.LSTMGradient{
		Gates: l.gates(l.Gates, i), DGates: l.gates(l.DGates, i),
		PreviousC: l.units(l.C, i), DPreviousC: l.units(l.DC, i),
		DY: l.units(l.DY, i), DNextH: l.units(l.DH, next), DNextC: l.units(l.DC, next),
		Keep: l.dev.Floats(l.Keep)[next],
	}
	_, _, _, g.TanhC = g.DGates.Split() // It borrows that memory until the gradient is known.
	g.Gates.Cell(g.TanhC, g.PreviousC)
	simd.Tanh(g.TanhC, g.TanhC)
	g.Run()
}
