package network_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/selfcheck/autodiff"
	"github.com/impala/impala/internal/testkit"
)

func TestInferenceRowByRowEqualsTheWholeWindow(t *testing.T) {
	eachModel(t, func(t *testing.T, k testModel) {
		r := k.open(t, 1).perturbed()
		actor := network.New(r.dev, r.arch, k.slots, r.params, device.Buffer{})
		step := trajectory.Window{Rows: 1}
		for _, s := range r.window.Sequences {
			step.Sequences = append(step.Sequences, trajectory.Sequence{Slot: s.Slot, State: slices.Clone(s.State)})
		}
		scratch := make([]float32, r.arch.StateScratchLen(k.slots))
		var all autodiff.Heads
		for range k.rows {
			actor.Forward(step)
			now := r.outputs(actor.Heads, k.slots)
			all = autodiff.Heads{Policy: append(all.Policy, now.Policy...), Value: append(all.Value, now.Value...), LogStd: append(all.LogStd, now.LogStd...)}
			testkit.Must(t, actor.ReadStates(step.Sequences, scratch))
			for b := range step.Sequences {
				step.Sequences[b].First++
			}
		}
		r.Forward(r.window)
		sameHead(t, all, r.outputs(r.Heads, r.window.Len()), 0)
		testkit.Must(t, r.ReadStates(r.window.Sequences, scratch))
		for b, s := range step.Sequences {
			testkit.Close(t, "the last state", s.State, r.window.Sequences[b].State, 0)
		}
	})
}

func TestANetworkThatOnlyActsHasTheSamePolicyAndState(t *testing.T) {
	eachModel(t, func(t *testing.T, k testModel) {
		r := k.open(t, 1).perturbed()
		actor := network.NewPolicy(r.dev, r.arch, r.window.Len(), r.params)
		actor.Forward(r.window)
		r.Forward(r.window)
		heads := actor.Heads
		heads.Value = r.Heads.Value
		sameHead(t, r.outputs(heads, r.window.Len()), r.outputs(r.Heads, r.window.Len()), 0)
		got, want := slices.Clone(r.window.Sequences[0].State), slices.Clone(r.window.Sequences[0].State)
		scratch := make([]float32, r.arch.StateScratchLen(1))
		testkit.Must(t, errors.Join(actor.ReadStates([]trajectory.Sequence{{State: got}}, scratch), r.ReadStates([]trajectory.Sequence{{State: want}}, scratch)))
		testkit.Close(t, "the last state", got, want, 0)
	})
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	test := func(t *testing.T, k testModel) {
		update := func(threads int) (autodiff.Heads, []float32) {
			r := k.open(t, threads).perturbed()
			r.BeginUpdate()
			outputs, _ := r.pass(r.window.Steps(), 1)
			return outputs, r.dev.Floats(r.gradient)
		}
		wantOutputs, wantGradient := update(1)
		for _, threads := range []int{2, 7, 64} {
			outputs, gradient := update(threads)
			sameHead(t, outputs, wantOutputs, 0)
			testkit.Close(t, "gradient", gradient, wantGradient, 0)
		}
	}
	eachModel(t, test)
	// Only large layers are split among threads.
	test(t, testModel{spec: testkit.Atari, settings: settings{Hidden: []int{100}}, slots: 3, rows: 5})
	test(t, testModel{spec: testkit.Atari, settings: settings{Torso: network.ResNet, Hidden: []int{100}}, slots: 3, rows: 3})
	test(t, testModel{spec: testkit.Atari, settings: settings{Torso: network.ResNet, Channels: []int{16}, Hidden: []int{}, Norm: network.NormLayer}, slots: 3, rows: 5})
	test(t, testModel{spec: testkit.FlatSpec(9, 3), settings: settings{Hidden: []int{300}, LSTM: 250, Activation: "elu"}, slots: 64, rows: 3})
	test(t, testModel{spec: testkit.FlatSpec(9, 3), settings: settings{Hidden: []int{300}, GRU: 250}, slots: 64, rows: 3})
}

func TestPaddingAndBordersStayZero(t *testing.T) {
	eachModel(t, func(t *testing.T, k testModel) {
		r := k.open(t, 1).perturbed()
		r.BeginUpdate()
		r.pass(r.window.Len(), 1)
		r.pass(r.window.Steps(), 2)
		for name, b := range map[string]device.Buffer{"parameters": r.params.Slice(0, r.arch.TrainableLen()), "gradient": r.gradient} {
			exported := 0
			for _, tensor := range r.export(r.arch.Tensors(), b) {
				exported += nonzero(tensor.Values)
			}
			if stored := nonzero(r.dev.Floats(b)); stored != exported {
				t.Errorf("%d values of the %s are not zero, but only %d in its tensors", stored, name, exported)
			}
		}
		for i, c := range r.dev.convs {
			for name, n := range map[string]int{"X": r.nonzeroPadding(c.X, c.In), "DX": r.nonzeroPadding(c.DX, c.In), "Y": r.nonzeroPadding(c.Y, c.Out()), "DY": r.nonzeroPadding(c.DY, c.Out())} {
				if n > 0 {
					t.Errorf("%s of layer %d has %d values in its padding or its border", name, i, n)
				}
			}
		}
	})
}

// nonzeroPadding counts the values that are not zero, outside the channels of the pixels.
func (r *harness) nonzeroPadding(b device.Buffer, shape device.Image) (n int) {
	if b.Len == 0 {
		return 0
	}
	for plane := range slices.Chunk(r.dev.Floats(b), shape.Plane()) {
		n += nonzero(plane)
		for pixel := range shape.Pixels() {
			n -= nonzero(plane[shape.Offset(pixel):][:shape.Channels])
		}
	}
	return n
}

func nonzero[T float32 | float64](values []T) (n int) {
	for _, v := range values {
		if v != 0 {
			n++
		}
	}
	return n
}

func TestAPassAllocatesNothing(t *testing.T) {
	eachModel(t, func(t *testing.T, k testModel) {
		r := k.open(t, 1)
		if n := testing.AllocsPerRun(2, func() { r.BeginUpdate(); r.Forward(r.window); r.Backward(r.window.Steps()) }); n > 0 {
			t.Errorf("%v allocations", n)
		}
	})
}
