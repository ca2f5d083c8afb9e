package network_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/selfcheck/autodiff"
	"github.com/impala/impala/internal/testkit"
)

type settings = network.Settings

// testModel is an architecture with the size of a window.
type testModel struct {
	name        string
	spec        envs.Spec
	settings    settings
	slots, rows int
}

func screen(name string, stack int, shape ...int) envs.Field {
	return envs.Field{Name: name, DType: envs.Uint8, Shape: shape, Stack: stack}
}

func floats(name string, shape ...int) envs.Field {
	return envs.Field{Name: name, DType: envs.Float32, Shape: shape}
}

func spec(action envs.ActionSpace, fields ...envs.Field) envs.Spec {
	return envs.Spec{Observation: fields, Action: action}
}

func pixels(stack int, shape ...int) envs.Spec {
	return spec(envs.Discrete(18), screen("screen", stack, shape...))
}

func box(n int) envs.ActionSpace {
	return envs.ActionSpace{Low: make([]float32, n), High: make([]float32, n)}
}

var (
	classes = envs.Field{Name: "cell", DType: envs.Int32, Shape: []int{2}, Classes: 3, Stack: 2}
	words   = envs.Field{Name: "words", DType: envs.Int32, Shape: []int{3}, Classes: 23, Stack: 2}
	goal    = envs.Field{Name: "goal", DType: envs.Int32, Classes: 7}
	legal   = envs.Field{Name: "legal", DType: envs.Int8, Shape: []int{9}}
	masked  = envs.ActionSpace{Choices: []int{2, 4, 3}, Mask: "legal"}
)

// testModels use every layer, with sizes that are whole panels and sizes that are not.
var testModels = []testModel{
	{name: "mlp", spec: testkit.FlatSpec(4, 2), settings: settings{}, slots: 3, rows: 7},
	{name: "wide mlp", spec: testkit.FlatSpec(301, 17), settings: settings{Hidden: []int{200, 33, 7}}, slots: 19, rows: 7},
	{name: "mlp wider than a block", spec: testkit.FlatSpec(20, 3), settings: settings{Hidden: []int{112, 1168}}, slots: 3, rows: 7},
	{name: "linear", spec: testkit.FlatSpec(9, 4), settings: settings{Hidden: []int{}}, slots: 2, rows: 2},
	{name: "one unit", spec: spec(box(1), floats("x", 1)), settings: settings{Hidden: []int{1, 3}, LSTM: 1, Activation: "tanh"}, slots: 4, rows: 9},
	{name: "classes and masks", spec: spec(masked, floats("state", 5), classes, screen("small", 2, 3, 4), legal), settings: settings{Hidden: []int{20}, Activation: "elu"}, slots: 4, rows: 9},
	{name: "separate and normalised", spec: spec(box(3), floats("state", 5), classes), settings: settings{Hidden: []int{20, 16}, Activation: "tanh", Separate: true, Normalize: true}, slots: 3, rows: 5},
	{name: "nature", spec: pixels(4, 44, 52), settings: settings{Hidden: []int{48}}, slots: 1, rows: 4},
	{name: "nature of other sizes", spec: pixels(2, 23, 30, 3), settings: settings{Channels: []int{5, 18, 7}, Kernels: []int{5, 2, 1}, Strides: []int{2, 3, 1}, Hidden: []int{40, 24}, Activation: "elu"}, slots: 3, rows: 3},
	{name: "odd panels", spec: pixels(1, 12, 13), settings: settings{Torso: network.Nature, Channels: []int{48, 16}, Kernels: []int{3, 3}, Strides: []int{1, 1}, Hidden: []int{}}, slots: 2, rows: 3},
	{name: "convolutions alone", spec: pixels(1, 9, 8), settings: settings{Torso: network.Nature, Channels: []int{3, 6}, Kernels: []int{3, 3}, Strides: []int{1, 2}, Hidden: []int{}}, slots: 2, rows: 3},
	{name: "resnet", spec: pixels(2, 21, 18), settings: settings{Torso: network.ResNet, Hidden: []int{24}}, slots: 2, rows: 3},
	{name: "narrow resnet", spec: pixels(1, 34, 28), settings: settings{Torso: network.ResNet, Channels: []int{16}, Hidden: []int{}}, slots: 1, rows: 2},
	{name: "resnet of other sizes", spec: pixels(1, 11, 14, 3), settings: settings{Torso: network.ResNet, Channels: []int{5, 18}, Hidden: []int{}, Activation: "tanh"}, slots: 2, rows: 3},
	{name: "resnet down to a pixel", spec: pixels(1, 5, 6), settings: settings{Torso: network.ResNet, Channels: []int{4, 3, 6}, Hidden: []int{9}, Activation: "elu"}, slots: 3, rows: 3},
	{name: "lstm", spec: testkit.FlatSpec(4, 3), settings: settings{Hidden: []int{16}, LSTM: 32}, slots: 4, rows: 9},
	{name: "lstm on the observation", spec: spec(masked, floats("state", 3), legal), settings: settings{Hidden: []int{}, LSTM: 5}, slots: 4, rows: 9},
	{name: "separate lstms", spec: spec(box(2), floats("state", 3)), settings: settings{Hidden: []int{10}, Joined: []int{7}, LSTM: 19, Separate: true}, slots: 4, rows: 9},
	{name: "gru", spec: testkit.FlatSpec(4, 3), settings: settings{Hidden: []int{16}, GRU: 32}, slots: 4, rows: 9},
	{name: "gru of one unit on the observation", spec: spec(masked, floats("state", 3), legal), settings: settings{Hidden: []int{}, GRU: 1}, slots: 4, rows: 9},
	{name: "separate grus", spec: spec(box(2), floats("state", 3)), settings: settings{Hidden: []int{10}, GRU: 19, Separate: true}, slots: 4, rows: 9},
	{name: "dict", spec: spec(box(2), screen("left", 2, 9, 9), floats("state", 3), floats("depth", 8, 11, 2), classes),
		settings: settings{Torso: network.Nature, Channels: []int{6}, Kernels: []int{4}, Strides: []int{2}, Hidden: []int{12}, Separate: true, Normalize: true}, slots: 2, rows: 4},
	{name: "dict with a resnet and an lstm", spec: spec(masked, screen("view", 1, 7, 8, 3), legal),
		settings: settings{Torso: network.ResNet, Channels: []int{6}, Hidden: []int{12}, Joined: []int{20}, LSTM: 9}, slots: 4, rows: 9},
	{name: "average pooling", spec: pixels(2, 13, 16), settings: settings{Channels: []int{5, 18}, Kernels: []int{3, 3}, Strides: []int{2, 1}, Pool: network.PoolAverage, Hidden: []int{9}}, slots: 2, rows: 3},
	{name: "average pooling in a resnet", spec: pixels(1, 9, 11), settings: settings{Torso: network.ResNet, Channels: []int{16}, Pool: network.PoolAverage, Hidden: []int{}, Norm: network.NormLayer}, slots: 2, rows: 3},
	{name: "average pooling into a gru", spec: spec(box(2), screen("view", 1, 7, 8, 3), floats("state", 3)),
		settings: settings{Torso: network.ResNet, Channels: []int{6}, Pool: network.PoolAverage, Hidden: []int{}, Joined: []int{}, Activation: "tanh", GRU: 5}, slots: 4, rows: 9},
	{name: "an embedding alone", spec: spec(envs.Discrete(3), words), settings: settings{Embedding: 16, Hidden: []int{}, Normalize: true}, slots: 3, rows: 7},
	{name: "embeddings among other fields", spec: spec(masked, words, floats("state", 5), classes, legal, goal), settings: settings{Embedding: 3, Hidden: []int{20}, Separate: true, Normalize: true}, slots: 4, rows: 9},
	{name: "an embedding beside an image", spec: spec(box(2), goal, screen("view", 2, 9, 9)),
		settings: settings{Channels: []int{6}, Kernels: []int{4}, Strides: []int{2}, Embedding: 1, Hidden: []int{12}, Joined: []int{7}, Activation: "tanh", LSTM: 5}, slots: 4, rows: 9},
	{name: "layer norm in an mlp", spec: testkit.FlatSpec(4, 2), settings: settings{Hidden: []int{32, 21}, Norm: network.NormLayer}, slots: 19, rows: 7},
	{name: "layer norm in separate lstms", spec: spec(box(2), screen("view", 2, 9, 9), floats("state", 3)),
		settings: settings{Channels: []int{6, 17}, Kernels: []int{4, 3}, Strides: []int{2, 1}, Hidden: []int{12}, Joined: []int{7}, Activation: "elu", LSTM: 5, Separate: true, Norm: network.NormLayer}, slots: 4, rows: 9},
	{name: "layer norm in a resnet", spec: pixels(1, 9, 11), settings: settings{Torso: network.ResNet, Channels: []int{16, 5}, Hidden: []int{9}, Norm: network.NormLayer}, slots: 2, rows: 3},
	{name: "layer norm in a resnet with tanh", spec: pixels(2, 5, 6), settings: settings{Torso: network.ResNet, Channels: []int{18}, Hidden: []int{}, Activation: "tanh", Norm: network.NormLayer}, slots: 2, rows: 3},
}

func eachModel(t *testing.T, test func(t *testing.T, k testModel)) {
	for _, k := range testModels {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

// harness is a new, trainable network, and trajectories to feed it.
type harness struct {
	*network.Network
	t                testing.TB
	arch             *network.Architecture
	dev              *spy
	converter        *network.LayoutConverter
	params, gradient device.Buffer
	window           trajectory.Window
}

// spy keeps the convolutions that a network prepares.
type spy struct {
	*cpu.Device
	convs  []device.Conv
	layers []device.Trainable
}

func (s *spy) NewLayer(d device.Description) device.Layer {
	l := s.Device.NewLayer(d)
	if c, ok := d.(device.Conv); ok {
		s.convs = append(s.convs, c)
		s.layers = append(s.layers, l.(device.Trainable))
	}
	return l
}

func (k testModel) open(t testing.TB, threads int) *harness {
	testkit.Must(t, k.spec.Validate())
	arch, err := network.NewArchitecture(k.spec, k.settings)
	testkit.Must(t, err)
	a := testkit.Arena(t)
	layout := arch.Layout(max(k.rows-1, 1))
	rows := k.slots * k.rows
	r := &harness{t: t, arch: arch, dev: &spy{Device: cpu.New(a, layout, rows, threads)}, window: trajectory.RandomPool(rng.New(1), layout, k.slots).Window(k.rows)}
	t.Cleanup(func() { testkit.Must(t, r.dev.Close()) })
	r.params = r.dev.Alloc("params", arch.Len())
	r.gradient = r.dev.Alloc("gradient", arch.TrainableLen())
	r.Network = network.New(r.dev, arch, rows, r.params, r.gradient)
	r.converter = network.NewLayoutConverter(a, r.dev, arch)
	testkit.Must(t, r.converter.Initialize(r.params, 1))
	return r
}

// perturbed moves the biases and the statistics from their initial values, where they would hide a mistake. It also gives
// screens a flat lower half with one dot, so that some windows repeat.
func (r *harness) perturbed() *harness {
	random := rng.New(3)
	for i := range r.window.Len() {
		slot, t := r.window.At(i)
		for field, f := range r.arch.Layout(0).Fields {
			if frame := slot.Frame(field, t); f.DType == envs.Uint8 && len(f.Shape) > 1 {
				flat := frame[len(frame)/2:]
				copy(flat, bytes.Repeat([]byte{87}, len(flat)))
				flat[random.IntN(len(flat))] = 200
			}
		}
	}
	for _, tensor := range append(r.arch.Tensors(), r.arch.Statistics()...) {
		if len(tensor.Shape) == 1 {
			testkit.Must(r.t, r.converter.Import(tensor, r.params, func(values []float32) error {
				for i := range values {
					values[i] = 0.2 * float32(random.NormFloat64())
					if tensor.Name == "variance" {
						values[i] *= values[i]
					}
				}
				return nil
			}))
		}
	}
	return r
}

func (r *harness) export(tensors []network.Tensor, from device.Buffer) (all []autodiff.Tensor) {
	for _, tensor := range tensors {
		out := autodiff.Tensor{Name: tensor.Name, Shape: tensor.Shape}
		testkit.Must(r.t, r.converter.Export(tensor, from, func(values []float32) error {
			out.Values = append(out.Values, autodiff.Widen(values)...)
			return nil
		}))
		all = append(all, out)
	}
	return all
}

func (r *harness) reference() autodiff.Network {
	return autodiff.Network{
		Settings: r.arch.Settings, Spec: r.arch.Spec, Window: r.window,
		Tensors: r.export(r.arch.Tensors(), r.params), Statistics: r.export(r.arch.Statistics(), r.params),
	}
}

// gather joins what a function gives for each of the first rows of each part of a head.
func (r *harness) gather(head device.Heads, rows int, get func(o device.Head, row, width int) []float32) autodiff.Heads {
	part := func(o device.Head, width int) (all []float64) {
		for i := 0; i < rows && o.Values.Len > 0; i++ {
			all = append(all, autodiff.Widen(get(o, i, width))...)
		}
		return all
	}
	outputs := r.arch.Spec.Action.Outputs()
	return autodiff.Heads{Policy: part(head.Policy, outputs), Value: part(head.Value, 1), LogStd: part(head.LogStd, outputs)}
}

func (r *harness) outputs(head device.Heads, rows int) autodiff.Heads {
	return r.gather(head, rows, func(o device.Head, row, width int) []float32 { return r.dev.Floats(o.Values)[row*o.Pitch:][:width] })
}

// pass runs forward, and backward over the first rows with a random gradient at the head. It returns
// the outputs and that gradient. The head of the other rows is given a gradient that must not be read.
func (r *harness) pass(rows int, seed uint64) (outputs, headGradient autodiff.Heads) {
	r.Forward(r.window)
	outputs = r.outputs(r.Heads, r.window.Len())
	random := rng.New(seed)
	headGradient = r.gather(r.Heads, r.window.Len(), func(o device.Head, row, width int) []float32 {
		gradient := r.dev.Floats(o.Gradient)[row*o.Pitch:][:width]
		copy(gradient, testkit.Normal(random, width))
		if row >= rows {
			return make([]float32, width)
		}
		return gradient
	})
	r.Backward(rows)
	return outputs, headGradient
}

func sameHead(t testing.TB, got, want autodiff.Heads, tolerance float64) {
	t.Helper()
	testkit.Close(t, "policy", got.Policy, want.Policy, tolerance)
	testkit.Close(t, "value", got.Value, want.Value, tolerance)
	testkit.Close(t, "log_std", got.LogStd, want.LogStd, tolerance)
}

func rootMeanSquare(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v * v
	}
	return math.Sqrt(sum / float64(len(values)))
}
