package export

import (
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/export/onnx"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
)

// Weights are the values of an architecture's tensors and statistics, by name, in PyTorch's layouts.
type Weights map[string][]float32

// translation is one time step of a network as an ONNX graph. Its inputs are the fields as a slot
// holds them. Images are batch × channels × height × width from the first convolution on.
type translation struct {
	onnx.Graph
	arch    *network.Architecture
	weights Weights
	values  map[network.Head]onnx.Value

	state     onnx.Value
	nextState []onnx.Value
}

// Model returns a network as the content of an ONNX file. docs/export.md has its inputs and outputs.
func Model(arch *network.Architecture, weights Weights) ([]byte, error) {
	t := &translation{arch: arch, weights: weights, values: map[network.Head]onnx.Value{}}
	layout := arch.Layout(0)
	for _, in := range arch.Inputs {
		t.input(in, layout.Fields)
	}
	if layout.State > 0 {
		t.state = t.Input("state", envs.Float32, onnx.Batch, layout.State)
	}
	for _, l := range arch.Layers {
		if err := t.layer(l); err != nil {
			return nil, err
		}
	}

	t.outputPolicy()
	if tasks := arch.ValueOutputs(); tasks > 1 {
		t.Output("value", t.values[arch.Value], onnx.Batch, tasks)
	} else {
		t.Output("value", t.Rows(t.values[arch.Value]), onnx.Batch)
	}
	if layout.State > 0 {
		t.Output("next_state", t.Concat(t.nextState...), onnx.Batch, layout.State)
	}
	return t.Model("impala", "policy")
}

// outputPolicy gives the graph the logits of the choices and the Gaussian of the vector, of those that there are.
func (t *translation) outputPolicy() {
	space := t.arch.Spec.Action
	elements := len(space.Low)
	options := space.Outputs() - elements
	logits, means := t.values[t.arch.Policy], t.values[t.arch.Policy]
	if options > 0 && elements > 0 {
		logits = t.Op("Slice", logits, t.List(0), t.List(options), t.List(1))
		means = t.Op("Slice", means, t.List(options), t.List(options+elements), t.List(1))
	}
	if options > 0 {
		t.Output("logits", logits, onnx.Batch, options)
	}
	if elements > 0 {
		t.Output("mean", means, onnx.Batch, elements)
		t.Output("log_std", t.Clip(t.values[t.arch.LogStd], device.MinLogStd, device.MaxLogStd), elements)
	}
}

func (t *translation) get(v *network.Variable) onnx.Value    { return t.values[network.Head{Variable: v}] }
func (t *translation) set(v *network.Variable, x onnx.Value) { t.values[network.Head{Variable: v}] = x }

func (t *translation) tensor(w network.Tensor) onnx.Value {
	return t.Floats(onnx.Value("model."+w.Name), t.weights[w.Name], w.Shape...)
}

// input gives an input its fields, flat and one after the other.
func (t *translation) input(in *network.Input, fields []envs.Field) {
	if in.Embedded {
		f := fields[in.Fields[0]]
		t.set(in.Y, t.Rows(t.declare("obs."+f.Name, f), in.Y.Channels))
		return
	}
	var parts []onnx.Value
	for _, i := range in.Fields {
		f := fields[i]
		switch {
		case i < len(t.arch.Spec.Observation):
			parts = append(parts, t.field("obs."+f.Name, f))
		case f.Classes > 0:
			parts = append(parts, t.field(f.Name, f))
		default: // A slot holds the previous continuous action and reward within ±1.
			parts = append(parts, t.Clip(t.field(f.Name, f), -1, 1))
		}
	}
	x := t.Concat(parts...)
	if in.Normalized {
		mean, variance := t.tensor(t.arch.Statistics()[0]), t.tensor(t.arch.Statistics()[1])
		deviation := t.Op("Sqrt", t.Op("Add", variance, t.Scalar(device.VarianceFloor)))
		x = t.Clip(t.Op("Div", t.Op("Sub", x, mean), deviation), -device.MaxDeviations, device.MaxDeviations)
	}
	t.set(in.Y, x)
}

// declare makes a field an input of the graph.
func (t *translation) declare(name string, f envs.Field) onnx.Value {
	shape := []int{onnx.Batch}
	if f.Frames() > 1 {
		shape = append(shape, f.Frames())
	}
	return t.Input(onnx.Value(name), f.DType, append(shape, f.Shape...)...)
}

// field declares a field, and reads it as trajectory.Decode does.
func (t *translation) field(name string, f envs.Field) onnx.Value {
	x := t.declare(name, f)
	if f.Classes > 0 { // OneHot would take −1 for the last class.
		classes := make([]int, f.Classes)
		for i := range classes {
			classes[i] = i
		}
		x = t.Op("Equal", t.Cast(t.Rows(x, f.Frames()*f.Elements(), 1), envs.Int64), t.List(classes...))
	}
	x = t.Cast(x, envs.Float32)
	if f.DType == envs.Uint8 {
		x = t.Op("Mul", x, t.Scalar(1.0/255))
	}
	return t.Rows(x, f.Inputs())
}
