package network

import (
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Gated is what an LSTM and a GRU share: two matrix products, whose results a cell turns into the next state.
type Gated struct {
	Units         int
	Input, Hidden *Affine // They compute the gates from X and from h, which is the output of the step before.
	State         int     // It is the offset of h, and then of any other state, in the recurrent state.
	X, Y          *Variable
}

// gatedShape tells the kinds of gated core apart.
type gatedShape struct {
	gates, stateVectors int // Each has a value for each unit.
	inputBias           initializer
}

// newGated gives a core its tensors, under the names that PyTorch has for a first layer, and its part of the state.
func (a *Architecture) newGated(name string, x *Variable, units int, shape gatedShape) Gated {
	outputs := shape.gates * units
	input := a.newAffine(denseShape(x.Image, outputs))
	hidden := a.newAffine(denseShape(wholePanels(units), outputs))
	a.addWeight(input, name+".weight_ih_l0", 0, a.weightInitializer(1, outputs), outputs, x.Channels)
	a.addWeight(hidden, name+".weight_hh_l0", 0, a.weightInitializer(1, outputs), outputs, units)
	a.addBias(input, name+".bias_ih_l0", 0, shape.inputBias, outputs)
	a.addBias(hidden, name+".bias_hh_l0", 0, constant(0), outputs)
	return Gated{
		Units: units, Input: input, Hidden: hidden, State: a.reserveState(shape.stateVectors * units),
		X: x, Y: &Variable{Image: wholePanels(units)},
	}
}

// signatureWith returns the signature of a core that keeps so many buffers of gates.
func (l *Gated) signatureWith(gateBuffers int) signature {
	return signature{
		inputs:              []*Variable{l.X},
		outputs:             []*Variable{l.Y},
		backwardReadsInputs: true,
		privateValues:       2 * (l.Hidden.In.Len() + gateBuffers*l.Hidden.Out().Len()), // These are h and the gates, with gradients.
		flop:                l.Input.flop(!l.X.observed).plus(l.Hidden.flop(true)),
	}
}

// stateRows is how many rows a buffer of the state has for each of the window's. The state has one more time step
// than the window, and a time step has at most all its rows.
const stateRows = 2

// allocGates returns a buffer for the result of either product.
func (l *Gated) allocGates(b *builder) operand {
	pitch := l.Input.Out().Pitch
	return operand{data: b.alloc(pitch), gradient: b.allocForTraining(pitch)}
}

// allocRecurrence returns the memory that every cell has.
func (l *Gated) allocRecurrence(b *builder, y operand) device.Recurrence {
	return device.Recurrence{
		Units: l.Units, State: l.State, Y: y.data, DY: y.gradient,
		H: b.alloc(stateRows * y.Pitch), DH: b.allocForTraining(stateRows * y.Pitch), Keep: b.alloc(stateRows),
	}
}

// gatedMemory is the buffers of a cell, by what the core does with them.
type gatedMemory struct {
	device.Recurrence
	inputGates, hiddenGates operand
	state                   []device.Buffer // They are in the order of a sequence's state.
	stateGradients          []device.Buffer // They flow from one time step to the one before.
}

// unroll returns the pass through the core, from its input.
func (l *Gated) unroll(b *builder, x operand, cell device.Description, m gatedMemory) pass {
	h := operand{data: m.H, gradient: m.DH}
	return b.unroll(&gatedCore{
		dev:    b.dev,
		memory: m,
		input:  b.feedForward(l.Input.describe(b, x, m.inputGates)),
		hidden: b.newLayer(l.Hidden.describe(b, h, m.hiddenGates)).(device.Trainable),
		cell:   b.newLayer(cell).(device.Cell),
	})
}

// gatedCore implements core.
type gatedCore struct {
	dev    device.Device
	memory gatedMemory
	input  pass
	hidden device.Trainable
	cell   device.Cell
}

func (c *gatedCore) loadState() { c.cell.LoadState() }

func (c *gatedCore) readStates(first int, into []trajectory.Sequence, scratch []float32) error {
	m := &c.memory
	pitch := m.Pitch()
	for i, vector := range m.state {
		if err := c.dev.Read(scratch, vector.Slice(first*pitch, len(into)*pitch)); err != nil {
			return err
		}
		for row, sequence := range into {
			copy(sequence.State[m.State+i*m.Units:][:m.Units], scratch[row*pitch:])
		}
	}
	return nil
}

func (c *gatedCore) beginForward(e extent) { c.input.forward(e) }

func (c *gatedCore) forwardStep(step device.Rows) {
	c.hidden.Forward(step)
	c.cell.Forward(step)
}

func (c *gatedCore) beginBackward(afterLast device.Rows) {
	pitch := c.memory.Pitch()
	for _, gradient := range c.memory.stateGradients {
		c.dev.Zero(gradient.Slice(afterLast.First*pitch, afterLast.N*pitch))
	}
}

func (c *gatedCore) backwardStep(step device.Rows) {
	c.cell.Backward(step)
	if step.First > 0 { // The state before the first time step needs no gradient.
		c.hidden.Backward(step)
	}
}

func (c *gatedCore) endBackward(e extent) {
	c.hidden.BackwardParams(e.rows)
	c.input.backward(e)
}
