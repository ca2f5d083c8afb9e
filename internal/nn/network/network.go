package network

import (
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Network is an architecture with its memory on a device.
type Network struct {
	// Heads hold the output of Forward, and take the gradient for Backward.
	Heads device.Heads

	arch             *Architecture
	fields           []envs.Field
	dev              device.Device
	params, gradient device.Buffer
	inputs           []device.Buffer
	passes           []pass
	trainable        []device.Trainable
	cores            []core
	last             extent // It is the extent of the last Forward.
}

// New builds a network for up to rows rows at once, which reads params and accumulates into gradient.
// Their lengths are the architecture's Len and TrainableLen. With an empty gradient the network only infers.
func New(dev device.Device, arch *Architecture, rows int, params, gradient device.Buffer) *Network {
	return build(dev, arch, rows, params, gradient, true)
}

// NewPolicy builds a network that only acts. It has no value head, and leaves out a separate critic.
func NewPolicy(dev device.Device, arch *Architecture, rows int, params device.Buffer) *Network {
	return build(dev, arch, rows, params, device.Buffer{}, false)
}

func build(dev device.Device, arch *Architecture, rows int, params, gradient device.Buffer, withValue bool) *Network {
	n := &Network{arch: arch, fields: arch.Layout(0).Fields, dev: dev, params: params, gradient: gradient}
	if arch.Custom != nil {
		rows = max(rows, MinRows)
	}
	b := &builder{Network: n, plan: arch.planMemory(), rows: rows, buffers: map[*storage]device.Buffer{}}
	for _, in := range arch.Inputs {
		n.inputs = append(n.inputs, b.operand(in.Y).data)
	}
	for i := range arch.Layers {
		if withValue || i < arch.criticFrom || i >= arch.criticTo {
			n.passes = append(n.passes, b.buildLayer(i)...)
		}
	}
	n.Heads = device.Heads{Policy: b.head(arch.Policy), LogStd: b.head(arch.LogStd)}
	if withValue {
		n.Heads.Value = b.head(arch.Value)
		n.Heads.ValueOutputs = arch.ValueOutputs()
	}
	return n
}

func (n *Network) trains() bool { return n.gradient.Len > 0 }

// Forward stages a window and computes the heads for each of its rows.
func (n *Network) Forward(w trajectory.Window) {
	n.dev.Stage(w)
	for i, in := range n.arch.Inputs {
		n.observe(in, n.inputs[i])
	}
	for _, c := range n.cores {
		c.loadState()
	}
	n.last = extent{rows: w.Len(), sequences: len(w.Sequences)}
	n.Recompute()
}

// observe writes an input of the staged window to x.
func (n *Network) observe(in *Input, x device.Buffer) {
	if in.Embedded {
		n.dev.ObserveClasses(in.Fields[0], x)
		return
	}
	offset := 0
	for _, field := range in.Fields {
		n.dev.Observe(field, from(x, offset), in.Y.Len(), in.Y.Border)
		offset += n.fields[field].Inputs()
	}
	if in.Normalized {
		n.dev.Normalize(x, n.arch.statistics[0].in(n.params), n.arch.statistics[1].in(n.params))
	}
}

// Recompute computes the heads from the observations of the last Forward, whose slots may be gone,
// and returns how many rows they are.
func (n *Network) Recompute() (rows int) {
	if n.last.rows > 0 {
		for _, p := range n.passes {
			p.forward(n.last)
		}
	}
	return n.last.rows
}

// ReadStates writes, to the State of each of into, the recurrent state that the same sequence of the last Forward has
// after its last row. scratch has the architecture's StateScratchLen.
func (n *Network) ReadStates(into []trajectory.Sequence, scratch []float32) error {
	for _, c := range n.cores {
		if err := c.readStates(n.last.rows, into, scratch); err != nil {
			return err
		}
	}
	return nil
}

// BeginUpdate clears the gradient. It comes after any change of the parameters and before the
// next Backward.
func (n *Network) BeginUpdate() {
	n.dev.Zero(n.gradient)
	for _, l := range n.trainable {
		l.PrepareBackward()
	}
}

// Backward backpropagates the heads' gradient over the first rows of the last Forward, which are whole time
// steps, and adds to the gradient of the parameters. It overwrites the activations of those rows.
func (n *Network) Backward(rows int) {
	for _, p := range slices.Backward(n.passes) {
		p.backward(extent{rows: rows, sequences: n.last.sequences})
	}
}
