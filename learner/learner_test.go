package learner

import (
	"errors"
	"fmt"
	"math"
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

var (
	vector = testkit.FlatSpec(5, 3)
	pixels = envs.Spec{Observation: []envs.Field{{Name: "screen", DType: envs.Uint8, Shape: []int{44, 52}, Stack: 4}}, Action: envs.Discrete(4)}

	rmsprop = Optimizer{LearningRate: 1e-3, Beta2: 0.99, Epsilon: 0.01, MaxGradNorm: 40}
	adam    = Optimizer{Adam: true, LearningRate: 1e-3, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-3}
)

const unroll, batch = 6, 7

// harness is a learner with a fixed batch of random trajectories.
type harness struct {
	*Learner
	t       *testing.T
	cpu     *cpu.Device
	pool    *trajectory.Pool
	weights *shm.Weights
}

func newHarness(t *testing.T, spec envs.Spec, optimizer Optimizer, microbatch, threads int) harness {
	return newHarnessWith(t, spec, network.Settings{Hidden: []int{24, 10}}, optimizer, microbatch, threads)
}

func newHarnessWith(t *testing.T, spec envs.Spec, model network.Settings, optimizer Optimizer, microbatch, threads int, changes ...func(*Options)) harness {
	arch, err := network.NewArchitecture(spec, model)
	testkit.Must(t, err)
	o := Options{
		Layout: arch.Layout(unroll), Architecture: arch, Batch: batch, Microbatch: microbatch,
		Discount: 0.9, Rewards: Rewards{Scale: 1, Clip: 1}, VTrace: vtrace.Params{RhoBar: 1, PGRhoBar: 1, CBar: 1, Lambda: 1},
		Costs: device.Costs{Baseline: 0.5, Entropy: 0.01}, Optimizer: optimizer,
	}
	for _, change := range changes {
		change(&o)
	}
	a := testkit.Arena(t)
	dev := cpu.New(a, o.Layout, o.Rows(), threads)
	t.Cleanup(func() { testkit.Must(t, dev.Close()) })
	r := harness{
		Learner: New(a, dev, o), t: t, cpu: dev,
		pool: trajectory.RandomPool(rng.New(1), o.Layout, batch), weights: testkit.Weights(t, arch.Len()),
	}
	testkit.Must(t, network.NewLayoutConverter(a, dev, arch).Initialize(r.Params(), 1))
	return r
}

func (r harness) learn(updates int) (last Update) {
	for range updates {
		testkit.Must(r.t, r.Learn(r.pool.Ring(), r.weights, func(u *Update) { last = *u }))
	}
	return last
}

func (r harness) params() []float32 { return slices.Clone(r.cpu.Floats(r.Params())) }

func TestUpdateDoesNotDependOnTheMicrobatch(t *testing.T) {
	for _, spec := range []envs.Spec{vector, pixels} {
		whole := newHarness(t, spec, rmsprop, batch, 1)
		start, want := whole.params(), whole.learn(3).Totals
		if slices.Equal(start, whole.params()) {
			t.Fatal("nothing was learned")
		}
		for _, microbatch := range []int{1, 2, 3, 6} {
			r := newHarness(t, spec, rmsprop, microbatch, 1)
			got := r.learn(3).Totals
			worst := testkit.Close(t, fmt.Sprint("weights at microbatch ", microbatch), r.params(), whole.params(), 2e-6)
			testkit.Close(t, "totals", []float64{got.PolicyLoss, got.BaselineLoss, got.EntropyLoss, got.GradientNorm},
				[]float64{want.PolicyLoss, want.BaselineLoss, want.EntropyLoss, want.GradientNorm}, 1e-4)
			t.Logf("%v, microbatch %d: weights differ by %.2g", spec.Observation, microbatch, worst)
		}
	}
}

func TestUpdateDoesNotDependOnTheThreads(t *testing.T) {
	one, many := newHarness(t, pixels, adam, 4, 1), newHarness(t, pixels, adam, 4, 5)
	one.learn(3)
	many.learn(3)
	testkit.Close(t, "weights", many.params(), one.params(), 0)
}

// With the targets and the advantages held fixed, the loss is an ordinary function of the weights.
func TestGradientMatchesFiniteDifferencesOfTheLoss(t *testing.T) {
	still := adam
	still.LearningRate = 0
	r := newHarnessWith(t, vector, network.Settings{Hidden: []int{24, 10}, Activation: "tanh", LSTM: 6}, still, batch, 1) // with no corner
	r.learn(1)
	gradient, params := slices.Clone(r.cpu.Floats(r.optimizer.Gradient)), r.cpu.Floats(r.Params())
	loss := func(i int, shift float32) float64 {
		defer func(was float32) { params[i] = was }(params[i])
		params[i] += shift
		r.net.Forward(r.pool.Window(unroll + 1))
		shard := r.algorithm.(*impala).shards.all[0]
		r.cpu.Loss(r.net.Heads, device.Returns{Targets: shard.vs, Advantages: shard.advantages}, r.options.Costs)
		totals, err := r.cpu.Sync()
		testkit.Must(t, err)
		return totals.PolicyLoss + 0.5*totals.BaselineLoss + 0.01*totals.EntropyLoss
	}
	checked, agreed := 0, 0
	for i, g := range gradient {
		if math.Abs(float64(g)) > 0.1 {
			checked++
			if slope := (loss(i, 5e-3) - loss(i, -5e-3)) / 1e-2; math.Abs(slope/float64(g)-1) < 0.02 {
				agreed++
			}
		}
	}
	if checked < 100 || agreed < checked {
		t.Errorf("%d of %d slopes agree", agreed, checked)
	}
}

// The rules are written out as PyTorch's documentation gives them.
func TestOptimizersFollowPyTorch(t *testing.T) {
	clipped := adam
	clipped.MaxGradNorm, clipped.AnnealSteps = 0.5, 200
	for _, o := range []Optimizer{rmsprop, adam, clipped} {
		r, probe := newHarness(t, vector, o, batch, 1), newHarness(t, vector, adam, batch, 1)
		m, v := make([]float64, r.Params().Len), make([]float64, r.Params().Len)
		for step := 1.0; step <= 4; step++ {
			before, rate := r.params(), o.LearningRate
			if o.AnnealSteps > 0 {
				rate *= 1 - float64(r.Progress.Steps)/float64(o.AnnealSteps)
			}
			probe.cpu.Write(probe.Params(), before)
			probe.learn(1)
			gradient, norm, scale := probe.cpu.Floats(probe.optimizer.Gradient), 0.0, 1.0
			for _, g := range gradient {
				norm = math.Hypot(norm, float64(g))
			}
			if o.MaxGradNorm > 0 {
				scale = min(1, o.MaxGradNorm/norm)
			}
			want := make([]float64, len(before))
			for i := range want {
				g := scale * float64(gradient[i])
				m[i], v[i] = o.Beta1*m[i]+(1-o.Beta1)*g, o.Beta2*v[i]+(1-o.Beta2)*g*g
				move := g / (math.Sqrt(v[i]) + o.Epsilon)
				if o.Adam {
					move = m[i] / (1 - math.Pow(o.Beta1, step)) / (math.Sqrt(v[i]/(1-math.Pow(o.Beta2, step))) + o.Epsilon)
				}
				want[i] = float64(before[i]) - rate*move
			}
			u := r.learn(1)
			testkit.Close(t, fmt.Sprintf("weights after step %v of %+v", step, o), r.params(), want, 2e-7)
			testkit.Close(t, "norm and rate", []float64{u.Totals.GradientNorm, u.LearningRate}, []float64{norm, rate}, 1e-9)
		}
	}
}

func TestTheRateWarmsUpAndThenAnneals(t *testing.T) {
	o := Optimizer{LearningRate: 2, WarmupSteps: 100, AnnealSteps: 1000}
	got := []float64{o.rate(0), o.rate(49), o.rate(100), o.rate(500), o.rate(1200)}
	testkit.Close(t, "the rates", got, []float64{0.02, 0.951, 1.8, 1, 0}, 1e-12)
}

func TestUpdateIsCountedAndPublished(t *testing.T) {
	r := newHarness(t, vector, rmsprop, 2, 1)
	masked := 0
	for _, slot := range r.pool.Slots {
		slot.Header().VersionSum = unroll // version 1 at every step
		for _, flags := range slot.Flags()[:unroll] {
			if flags == trajectory.Masked {
				masked++
			}
		}
	}
	u := r.learn(4)
	if want := (Progress{Steps: int64(4 * (unroll*batch - masked)), Updates: 4, Averaged: 4}); masked == 0 || u.Progress != want || u.PolicyLag != 2 {
		t.Errorf("got %+v with a lag of %v, want %+v with 2", u.Progress, u.PolicyLag, want)
	}
	if published, version := r.weights.Reader(0).Pin(); version != 4 || !slices.Equal(published, r.params()) {
		t.Errorf("version %d is published, or other weights are", version)
	}
}

func TestAnUnusableGradientNeverReachesTheWeights(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		r := newHarness(t, vector, adam, 3, 1)
		r.learn(1)
		before := r.params()
		envs.Values[float32](envs.Observation{r.pool.Slots[5].Frame(0, 0)}, 0)[0] = float32(bad)
		if err := r.Learn(r.pool.Ring(), r.weights, nil); !errors.Is(err, ErrDiverged) || r.Progress.Updates != 1 {
			t.Errorf("an observation of %v gives %v", bad, err)
		}
		testkit.Close(t, "weights", r.params(), before, 0)
	}
}

func TestVerifyRefusesWeightsThatOverflow(t *testing.T) {
	r := newHarness(t, vector, adam, 3, 1)
	testkit.Must(t, r.Verify())
	r.learn(1)
	testkit.Must(t, r.Verify())
	for i := range r.Params().Len {
		r.cpu.Floats(r.Params())[i] *= 1e15
	}
	if err := r.Verify(); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestVerifyRefusesAWeightThatNoOutputShows(t *testing.T) {
	r := newHarness(t, vector, adam, 3, 1)
	r.cpu.Floats(r.Params())[0] = float32(math.Inf(1)) // and there has been no microbatch
	if err := r.Verify(); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, r := range []harness{newHarness(t, vector, rmsprop, 3, 1), newHarness(t, pixels, adam, 3, 3), newSharded(t, 3, 3)} {
		ring, producers := testkit.Ring(t, shm.Geometry{Producers: 1, Vector: batch, Batch: batch, SlotBytes: r.pool.Layout.Bytes})
		copy(ring.Pool(), slices.Repeat(r.pool.Bytes(), 2))
		vector := make([]int32, batch)
		testkit.NoAllocations(t, func() error {
			err := producers[0].Acquire(vector)
			producers[0].Submit(vector)
			return errors.Join(err, r.Learn(ring, r.weights, func(*Update) {}))
		})
	}
}
