package actor

import (
	"errors"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

type versioned struct {
	params  []float32
	version int64
}

func (v *versioned) Pin() ([]float32, int64) { return v.params, v.version }
func (*versioned) Unpin()                    {}

func TestAnInt8PolicyFollowsEachVersionOfTheWeights(t *testing.T) {
	o := optionsWith(t, testkit.FlatSpec(256, 3), network.Settings{Hidden: []int{256}}, 1, 2)
	window := trajectory.RandomPool(rng.New(1), o.Layout, o.Envs).Window(1)
	logits := make([]float32, 3)
	keep := func(_ int, params distribution.Row, _ int64) error {
		if copy(logits, params.Policy) < len(logits) {
			return errors.New("the policy has too few logits")
		}
		return nil
	}
	infer := func(p Policy, w Weights) []float32 {
		testkit.Must(t, p.Infer(w, window, keep))
		return slices.Clone(logits)
	}
	first, second := &versioned{params: randomWeights(o, 0.05)}, &versioned{params: randomWeights(o, -0.05), version: 1}
	exact := infer(newLocalPolicy(testkit.Arena(t), o), second)

	o.Int8 = true
	want := infer(newLocalPolicy(testkit.Arena(t), o), second)
	if slices.Equal(want, exact) {
		t.Error("the policy is not quantized")
	}
	p := newLocalPolicy(testkit.Arena(t), o)
	testkit.Close(t, "under version 0", infer(p, first), infer(newLocalPolicy(testkit.Arena(t), Options{Layout: o.Layout, Architecture: o.Architecture, Envs: o.Envs}), first), 0.05)
	testkit.Close(t, "under version 1", infer(p, second), want, 0)

	allocations := testing.AllocsPerRun(3, func() {
		second.version++
		testkit.Must(t, p.Infer(second, window, keep))
	})
	if allocations > 0 {
		t.Errorf("a step under new weights allocates %v times", allocations)
	}
}
