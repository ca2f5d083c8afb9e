package learner

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/shm"
	"github.com/impala/impala/vtrace"
)

const ppoUnroll, ppoBatch, ppoEpochs = 12, 7, 4

// ppoCase is a network, and how a batch is cut for it. The last minibatch of an epoch is a short one.
type ppoCase struct {
	spec                envs.Spec
	model               network.Settings
	sequence, minibatch int
}

var (
	steering = envs.Spec{Observation: vector.Observation, Action: envs.ActionSpace{Low: []float32{-1, -1}, High: []float32{1, 1}}}

	discretePPO   = ppoCase{vector, network.Settings{Hidden: []int{24, 10}, Activation: "tanh"}, 1, 25}
	continuousPPO = ppoCase{steering, network.Settings{Hidden: []int{24, 10}, Activation: "tanh", Separate: true}, 1, 25}
	recurrentPPO  = ppoCase{vector, network.Settings{Hidden: []int{10}, Activation: "tanh", LSTM: 6}, 4, 8}
	twoCoresPPO   = ppoCase{steering, network.Settings{Hidden: []int{10}, Activation: "tanh", LSTM: 6, Separate: true}, 3, 10}

	ppoCases = []ppoCase{discretePPO, continuousPPO, recurrentPPO, twoCoresPPO}
)

// ppoHarness is a learner with random weights, and a fixed batch that another policy has played.
type ppoHarness struct {
	harness
	converter *network.LayoutConverter
}

// start builds the harness, on a device that spy may wrap.
func (c ppoCase) start(t *testing.T, spy *ppoSpy, changes ...func(*Options)) ppoHarness {
	arch, err := network.NewArchitecture(c.spec, c.model)
	testkit.Must(t, err)
	o := Options{
		Layout: arch.Layout(ppoUnroll).With(trajectory.Extras{Targets: true, Tasks: c.model.Tasks}), Architecture: arch, Batch: ppoBatch, Microbatch: 3,
		Discount: 0.9, Rewards: Rewards{Scale: 1}, VTrace: vtrace.Params{RhoBar: 1.3, PGRhoBar: 1.1, CBar: 1.2, Lambda: 0.8},
		Costs:     device.Costs{Baseline: 0.7, Entropy: 0.05},
		Optimizer: Optimizer{Adam: true, LearningRate: 0.003, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-5, MaxGradNorm: 0.4},
		PPO:       &PPO{Epochs: ppoEpochs, Sequence: c.sequence, Minibatch: c.minibatch, Clip: 0.05, ValueClip: 0.05, NormalizeAdvantages: true},
	}
	for _, change := range changes {
		change(&o)
	}
	a := testkit.Arena(t)
	host := cpu.New(a, o.Layout, o.Rows(), 1)
	t.Cleanup(func() { testkit.Must(t, host.Close()) })
	var dev device.Device = host
	if spy != nil {
		spy.Device, dev = host, spy
	}
	random := rng.New(1)
	pool := trajectory.RandomPool(random, o.Layout, ppoBatch)
	r := ppoHarness{harness{Learner: New(a, dev, o), t: t, cpu: host, pool: pool, weights: testkit.Weights(t, arch.Len())}, network.NewLayoutConverter(a, host, arch)}
	for _, tensor := range arch.Tensors() {
		testkit.Must(t, r.converter.Import(tensor, r.Params(), func(values []float32) error {
			for i := range values {
				values[i] = float32(0.3 * random.NormFloat64())
			}
			return nil
		}))
	}
	return r
}

// ppoSpy is a device that notes what it is made to learn from.
type ppoSpy struct {
	device.Device
	window      trajectory.Window
	passes      int
	pending     []trajectory.Sequence
	weight      float64
	minibatches [][]trajectory.Sequence
	weights     []float64       // of a step in each minibatch
	totals      []device.Totals // of each Sync
}

func (s *ppoSpy) Stage(w trajectory.Window) {
	s.window = w
	s.passes++
	s.Device.Stage(w)
}

func (s *ppoSpy) ClippedLoss(h device.Heads, c device.ClippedLoss) {
	s.pending, s.weight = append(s.pending, s.window.Sequences...), float64(c.Weight)
	s.Device.ClippedLoss(h, c)
}

func (s *ppoSpy) Optimize(o device.Optimizer) {
	s.minibatches, s.weights, s.pending = append(s.minibatches, s.pending), append(s.weights, s.weight), nil
	s.Device.Optimize(o)
}

func (s *ppoSpy) Sync() (device.Totals, error) {
	totals, err := s.Device.Sync()
	s.totals = append(s.totals, totals)
	return totals, err
}

// epochs returns, for each epoch, its minibatches of sequences. A sequence is a trajectory and a first row.
func (s *ppoSpy) epochs(r ppoHarness) (epochs [][][][2]int) {
	steps := 0
	for _, minibatch := range s.minibatches {
		if steps%(ppoBatch*ppoUnroll) == 0 {
			epochs = append(epochs, nil)
		}
		var sequences [][2]int
		for _, q := range minibatch {
			b := slices.IndexFunc(r.pool.Slots, func(slot trajectory.Slot) bool { return slot.Header() == q.Slot.Header() })
			sequences, steps = append(sequences, [2]int{b, q.First}), steps+r.options.PPO.Sequence
		}
		epochs[len(epochs)-1] = append(epochs[len(epochs)-1], sequences)
	}
	return epochs
}

func TestPPODoesNotDependOnTheMicrobatch(t *testing.T) {
	for _, c := range ppoCases {
		whole := c.start(t, nil, func(o *Options) { o.Microbatch = c.minibatch })
		start, want := whole.params(), whole.learn(1).Totals
		if slices.Equal(start, whole.params()) {
			t.Fatal("nothing was learned")
		}
		for _, microbatch := range []int{1, 3, ppoBatch} {
			r := c.start(t, nil, func(o *Options) { o.Microbatch = microbatch })
			got := r.learn(1).Totals
			testkit.Close(t, fmt.Sprint("weights at microbatch ", microbatch), r.params(), whole.params(), 1e-5)
			testkit.Close(t, "totals", []float64{got.PolicyLoss, got.BaselineLoss, got.KL, got.Clipped, got.GradientNorm},
				[]float64{want.PolicyLoss, want.BaselineLoss, want.KL, want.Clipped, want.GradientNorm}, 1e-4)
		}
	}
}

func TestPPOUsesEveryStepOnceInEachEpochInANewOrder(t *testing.T) {
	for _, c := range ppoCases {
		spy := &ppoSpy{}
		r := c.start(t, spy)
		u := r.learn(2)
		orders := map[string]bool{}
		for _, epoch := range spy.epochs(r) {
			orders[fmt.Sprint(epoch)] = true
			uses := make([]int, ppoBatch*ppoUnroll)
			for i, minibatch := range epoch {
				if n := len(minibatch); n > c.minibatch || n < c.minibatch && i+1 < len(epoch) {
					t.Errorf("minibatch %d has %d sequences, want %d", i, n, c.minibatch)
				}
				for _, q := range minibatch {
					for row := range c.sequence {
						uses[q[0]*ppoUnroll+q[1]+row]++
					}
				}
			}
			if slices.Min(uses) != 1 || slices.Max(uses) != 1 {
				t.Errorf("an epoch uses its rows so often: %v", uses)
			}
		}
		if len(orders) != 2*ppoEpochs {
			t.Errorf("two updates of %d epochs have %d orders", ppoEpochs, len(orders))
		}
		want := Progress{Steps: 2 * u.Steps, Updates: 2, Averaged: int64(len(spy.minibatches))}
		if u.Steps == ppoBatch*ppoUnroll || u.Trained != ppoEpochs*u.Steps || u.Progress != want {
			t.Errorf("%d steps were trained on %d times, with %+v; want %+v", u.Steps, u.Trained, u.Progress, want)
		}
	}
}

func TestPPOTakesNoStepForAMinibatchOfMaskedRows(t *testing.T) {
	r := discretePPO.start(t, nil, func(o *Options) { o.PPO.Minibatch, o.Microbatch = 1, 1 })
	if u := r.learn(1); u.Steps == ppoBatch*ppoUnroll || u.Descents != ppoEpochs*u.Steps {
		t.Errorf("the optimizer took %d steps for %d epochs of %d", u.Descents, ppoEpochs, u.Steps)
	}
}

// stoppingRing has an error once the device has made so many passes.
type stoppingRing struct {
	Ring
	spy      *ppoSpy
	after    int
	released int
}

func (r *stoppingRing) Release(slots []int32) { r.released += len(slots) }

func (r *stoppingRing) Err() error {
	if r.spy.passes >= r.after {
		return shm.ErrStopped
	}
	return nil
}

func TestPPOStopsWithinAMicrobatchOfTheRing(t *testing.T) {
	whole, spy := &ppoSpy{}, &ppoSpy{}
	recurrentPPO.start(t, whole).learn(1)
	r := recurrentPPO.start(t, spy)
	for after := 1; after <= whole.passes; after++ {
		spy.passes = 0
		ring := &stoppingRing{Ring: r.pool.Ring(), spy: spy, after: after}
		err := r.Learn(ring, r.weights, func(*Update) { t.Error("an unfinished update was reported") })
		if !errors.Is(err, shm.ErrStopped) || spy.passes != after || ring.released != ppoBatch || r.Progress.Steps != 0 {
			t.Fatalf("stopped at pass %d, it made %d, released %d slots, counted %d steps and returned %v", after, spy.passes, ring.released, r.Progress.Steps, err)
		}
	}
}

func TestPPOAllocatesNothingInSteadyState(t *testing.T) {
	for _, c := range []ppoCase{discretePPO, twoCoresPPO} {
		r := c.start(t, nil, func(o *Options) { o.PPO.TargetKL = 0.01 })
		ring, producers := testkit.Ring(t, shm.Geometry{Producers: 1, Vector: ppoBatch, Batch: ppoBatch, SlotBytes: r.pool.Layout.Bytes})
		copy(ring.Pool(), slices.Repeat(r.pool.Bytes(), 2))
		slots := make([]int32, ppoBatch)
		testkit.NoAllocations(t, func() error {
			err := producers[0].Acquire(slots)
			producers[0].Submit(slots)
			return errors.Join(err, r.Learn(ring, r.weights, func(*Update) {}))
		})
	}
}
