package learner

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

// everything turns on whatever a group must share.
func everything(o *Options) {
	o.NormalizeReturns = true
	o.Exploration = exploration.Settings{Lifetime: 0.3, LifetimeEntries: 64, Resolution: 4}
}

func withPPO(targetKL float64) func(*Options) {
	return func(o *Options) {
		o.PPO = &PPO{Epochs: 3, Sequence: 3, Minibatch: 4, Clip: 0.2, NormalizeAdvantages: true, TargetKL: targetKL}
		o.Layout = o.Layout.With(trajectory.Extras{Targets: true})
	}
}

// member is a learner with its part of another's batch.
type member struct {
	*Learner
	dev   *cpu.Device
	slots *cyclic.Ring
	last  Update
}

func (m *member) learn() error {
	return m.Learn(m.slots, noActors{}, func(u *Update) { m.last = *u })
}

type noActors struct{}

func (noActors) Publish(int64, func([]float32) error) error { return nil }

// split returns so many learners that share the batch of one. Only the first has its weights.
func split(t *testing.T, one harness, n int) (members []*member, rings []*group.Ring) {
	for rank := range n {
		o, a := one.options, testkit.Arena(t)
		first, end := batch*rank/n, batch*(rank+1)/n
		dev := cpu.New(a, o.Layout, o.Rows(), 1)
		ring := group.NewRing(a, dev, group.Options{Rank: rank, Learners: n, GradientLen: o.Architecture.TrainableLen(), Timeout: time.Minute})
		o.Group, o.Batch, o.Share = ring, end-first, Share{First: first, All: batch}
		own := trajectory.RandomPool(rng.New(1), o.Layout, batch).Bytes()[first*o.Layout.Bytes : end*o.Layout.Bytes]
		members = append(members, &member{Learner: New(a, dev, o), dev: dev, slots: cyclic.NewRing(own, o.Batch)})
		rings = append(rings, ring)
	}
	members[0].dev.Write(members[0].Params(), one.params())
	return members, rings
}

func TestSeveralLearnersTakeTheStepsOfOne(t *testing.T) {
	const updates = 3
	model := network.Settings{Hidden: []int{24}, Activation: "tanh", LSTM: 6, Normalize: true}
	for name, algorithm := range map[string]func(*Options){"IMPALA": func(*Options) {}, "PPO": withPPO(0), "PPO that stops early": withPPO(1e-5)} {
		for _, n := range []int{2, 4, batch} {
			t.Run(fmt.Sprint(name, " on ", n), func(t *testing.T) {
				one := newHarnessWith(t, vector, model, adam, 2, 1, everything, algorithm)
				members, rings := split(t, one, n)
				want := one.learn(updates)
				testkit.Must(t, group.OnLoopback(t.Context(), rings, func(rank int) error {
					err := members[rank].Synchronize()
					for range updates {
						err = errors.Join(err, members[rank].learn())
					}
					return err
				}))

				first := members[0]
				worst := testkit.Close(t, "weights", first.dev.Floats(first.Params()), one.params(), 1e-5)
				t.Logf("the weights differ by %.1g after %d steps of the optimizer", worst, first.Progress.Averaged)
				figures := func(u Update) []float64 {
					return []float64{float64(u.Trained), u.Bonus, u.PolicyLag, u.Totals.BaselineLoss, u.Totals.KL, u.Totals.GradientNorm, u.ReturnScale.Std}
				}
				testkit.Close(t, "the report", figures(first.last), figures(want), 1e-4)
				for rank, m := range members {
					sameBits := slices.Equal(m.dev.Floats(m.Params()), first.dev.Floats(first.Params())) && slices.Equal(m.returns.statistics, first.returns.statistics)
					if !sameBits || m.Progress != one.Progress || !slices.Equal(m.Bonus.Entries(), one.Bonus.Entries()) {
						t.Errorf("learner %d has the same bits: %v; its progress is %+v, want %+v, or its counts differ", rank, sameBits, m.Progress, one.Progress)
					}
				}
				if all := int64(updates * 3 * 4); name == "PPO that stops early" && (first.Progress.Averaged == 0 || first.Progress.Averaged >= all) {
					t.Errorf("it took %d of %d steps", first.Progress.Averaged, all)
				}
			})
		}
	}
}

func TestALearnerThatRoundsOtherwiseIsFoundOut(t *testing.T) {
	members, rings := split(t, newHarness(t, vector, adam, 2, 1), 2)
	members[1].hyperparameters.Epsilon *= 1.01
	err := group.OnLoopback(t.Context(), rings, func(rank int) error { return errors.Join(members[rank].Synchronize(), members[rank].learn()) })
	if !errors.Is(err, errOtherWeights) {
		t.Errorf("got %v", err)
	}
}

// groupOfOne takes a learner through all of its own code for a group.
type groupOfOne struct{}

func (groupOfOne) Sum([]float64) error             { return nil }
func (groupOfOne) SumGradient(device.Buffer) error { return nil }
func (groupOfOne) Broadcast([]byte) error          { return nil }

func TestALearnerInAGroupAllocatesNothing(t *testing.T) {
	inGroup := func(o *Options) { o.Group, o.Share = groupOfOne{}, Share{All: batch} }
	r := newHarnessWith(t, vector, network.Settings{Hidden: []int{8}, LSTM: 4, Normalize: true}, adam, 2, 1, everything, withPPO(10), inGroup)
	ring, ignore := r.pool.Ring(), func(*Update) {}
	testkit.NoAllocations(t, func() error {
		r.nextComparison = 0
		return r.Learn(ring, r.weights, ignore)
	})
}
