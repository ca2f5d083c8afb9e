package protocol

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// tensors returns the tensors of the weights, in the protocol's order and under its names.
func tensors(arch *network.Architecture) []network.Tensor {
	all := arch.Tensors()
	for _, t := range arch.Statistics() {
		t.Name = "normalizer." + t.Name
		all = append(all, t)
	}
	return all
}

// Weights returns the shapes of the protocol's weights.
func Weights(arch *network.Architecture) (shapes wire.Weights) {
	for _, t := range tensors(arch) {
		shapes = append(shapes, t.Shape)
	}
	return shapes
}

// Flattener converts between published weights, which are in the kernels' layout, and the protocol's, which are
// the tensors of a checkpoint one after the other.
type Flattener struct {
	dev       *cpu.Device
	params    device.Buffer
	converter *network.LayoutConverter
	tensors   []network.Tensor
}

// NewFlattener takes a flattener's buffers from the arena.
func NewFlattener(a *arena.Arena, arch *network.Architecture, layout *trajectory.Layout) *Flattener {
	dev := cpu.New(a, layout, 0, 1)
	return &Flattener{dev: dev, params: dev.Borrow(arch.Len()), converter: network.NewLayoutConverter(a, dev, arch), tensors: tensors(arch)}
}

// Export passes one tensor of published weights to take, in chunks.
func (f *Flattener) Export(t network.Tensor, params []float32, take func(values []float32) error) error {
	f.dev.Lend(f.params, params)
	return f.converter.Export(t, f.params, take)
}

// Import is the inverse of Export.
func (f *Flattener) Import(t network.Tensor, params []float32, fill func(values []float32) error) error {
	f.dev.Lend(f.params, params)
	return f.converter.Import(t, f.params, fill)
}

// Flatten writes published weights in the protocol's order.
func (f *Flattener) Flatten(flat, params []float32) {
	for _, t := range f.tensors {
		_ = f.Export(t, params, func(values []float32) error { // the CPU does not fail
			flat = flat[copy(flat, values):]
			return nil
		})
	}
}

// Unflatten is the inverse of Flatten.
func (f *Flattener) Unflatten(params, flat []float32) {
	for _, t := range f.tensors {
		_ = f.Import(t, params, func(values []float32) error {
			flat = flat[copy(values, flat):]
			return nil
		})
	}
}
