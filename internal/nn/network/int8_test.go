package network_test

import (
	"slices"
	"testing"

	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/selfcheck/autodiff"
	"github.com/impala/impala/internal/testkit"
)

// inInt8 returns a network with the same weights and window, which only infers, and quantizes what it can.
func (r *harness) inInt8(threads int) *harness {
	rows := r.window.Len()
	dev := cpu.New(testkit.Arena(r.t), r.arch.Layout(max(r.window.Rows-1, 1)), rows, threads)
	r.t.Cleanup(func() { testkit.Must(r.t, dev.Close()) })
	dev.UseInt8()
	q := &harness{t: r.t, arch: r.arch, dev: &spy{Device: dev}, params: dev.Borrow(r.arch.Len()), window: r.window}
	q.Network = network.New(q.dev, r.arch, rows, q.params, device.Buffer{})
	dev.Lend(q.params, r.dev.Floats(r.params))
	dev.Quantize()
	return q
}

func (r *harness) infer() autodiff.Heads {
	r.Forward(r.window)
	return r.outputs(r.Heads, r.window.Len())
}

// These have the layers that are quantized at their real sizes: on signed inputs, and adding to a result.
var largeModels = []testModel{
	{name: "atari", spec: testkit.Atari, settings: settings{Torso: network.Nature}, slots: 11, rows: 1},
	{name: "atari with a resnet", spec: testkit.Atari, settings: settings{Torso: network.ResNet}, slots: 2, rows: 1},
	{name: "wide tanh", spec: testkit.FlatSpec(260, 5), settings: settings{Hidden: []int{272, 256}, Activation: "tanh"}, slots: 230, rows: 1},
	{name: "wide lstm", spec: testkit.FlatSpec(4, 5), settings: settings{Hidden: []int{256}, LSTM: 128}, slots: 3, rows: 4},
}

func TestInt8StaysNearFloat32(t *testing.T) {
	for i, k := range slices.Concat(largeModels, testModels) {
		t.Run(k.name, func(t *testing.T) {
			r := k.open(t, 1).perturbed()
			want, got := r.infer().Policy, r.inInt8(1).infer().Policy
			for j := range got {
				got[j] -= want[j]
			}
			relative := rootMeanSquare(got) / rootMeanSquare(want)
			if !(relative < 0.08) {
				t.Errorf("the policy is off by %.3f of its size", relative)
			}
			if relative == 0 && i < len(largeModels) {
				t.Error("nothing was quantized")
			}
		})
	}
}

// Lockstep relies on this, where actors have different numbers of envs.
func TestInt8GivesARowTheSameBitsInAnyBatch(t *testing.T) {
	for _, k := range largeModels[:3] {
		t.Run(k.name, func(t *testing.T) {
			q := k.open(t, 1).perturbed().inInt8(2)
			together := q.infer().Policy
			q.window.Sequences = q.window.Sequences[k.slots-1:]
			alone := q.infer().Policy
			if !slices.Equal(alone, together[len(together)-len(alone):]) {
				t.Error("the last row's policy follows the rows before it")
			}
		})
	}
}
