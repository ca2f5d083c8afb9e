package cpu

import (
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// cell implements device.Cell, for any arithmetic on one row.
type cell struct {
	rowwise
	dev        *Device
	recurrence device.Recurrence
	state      []device.Buffer // They are in the order of a sequence's state.
}

// next returns the row that follows one in its sequence.
func (l *cell) next(row int) int { return row + l.queue.rows.N }

// units returns a row of a buffer that has the layout of the state.
func (l *cell) units(b device.Buffer, row int) []float32 {
	return l.dev.row(b, row, l.recurrence.Pitch(), l.recurrence.Units)
}

// LoadState implements device.Cell.
func (l *cell) LoadState() {
	w, r := &l.dev.window, &l.recurrence
	keep := l.dev.Floats(r.Keep)[:w.Len()+len(w.Sequences)]
	for i := range keep {
		keep[i] = 1
	}
	for i := range w.Len() {
		slot, t := w.At(i)
		if slot.Flags()[t].Has(trajectory.First) {
			keep[i] = 0
		}
	}
	for i, sequence := range w.Sequences {
		for k, vector := range l.state {
			carry(l.units(vector, i), sequence.State[r.State+k*r.Units:], keep[i])
		}
	}
}

// carry passes a state on to the next step, unless an episode begins there.
func carry(next, state []float32, keep float32) {
	if keep == 0 {
		clear(next)
	} else {
		copy(next, state)
	}
}
