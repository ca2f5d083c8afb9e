package network

import (
	"slices"

	"github.com/impala/impala/internal/nn/device"
)

// ValueWeight and ValueBias name the tensors of a built-in network's value head.
const (
	ValueWeight = "value.weight"
	ValueBias   = "value.bias"
)

// ValueOutputs returns the width of the value head: a built-in one has an output for each task.
func (a *Architecture) ValueOutputs() int {
	if lookup(a.Settings.Torso) != nil {
		return 1
	}
	return max(a.Settings.Tasks, 1)
}

// IsValueHead reports whether a tensor has a part for each of those outputs.
func (a *Architecture) IsValueHead(t Tensor) bool {
	return a.Custom == nil && (t.Name == ValueWeight || t.Name == ValueBias)
}

// RescaleValue changes the value head's parameters so that its output y for a task becomes factor·y + shift. It leaves
// a registered model as it is, since the last layer of that is not known.
func (n *Network) RescaleValue(task int, factor, shift float64) {
	if n.arch.Custom != nil {
		return
	}
	t := n.arch.tensors[slices.IndexFunc(n.arch.tensors, func(t Tensor) bool { return t.Name == ValueWeight })]
	head := n.params.Slice(t.affine.offset, t.affine.Params())
	panelLen := t.affine.Taps() * device.Panel
	output := t.firstOutput + task
	lane := output % device.Panel
	n.dev.Rescale(device.Rescale{
		Weights: head.Slice(output/device.Panel*panelLen+lane, panelLen-lane),
		Bias:    head.Slice(t.affine.Weights()+output, 1),
		Factor:  float32(factor),
		Shift:   float32(shift),
	})
}
