//go:build gpu

package cuda_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/device/devicetest"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/selfcheck/trial"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/vtrace"
)

func TestLoss(t *testing.T) {
	devicetest.Loss(t, "../vtrace/testdata/vtrace.json", onGPU(t, cuda.Float32))
}

func acting(space envs.ActionSpace, unroll, slots int) *trajectory.Pool {
	options := max(space.Outputs()-len(space.Low), 1)
	spec := envs.Spec{Observation: []envs.Field{{Name: "legal", DType: envs.Int8, Shape: []int{options}, Stack: 2}}, Action: space}
	return trajectory.RandomPool(rng.New(1), trajectory.NewLayout(spec, unroll, 0), slots)
}

func continuous(n int) envs.ActionSpace {
	return envs.ActionSpace{Low: slices.Repeat([]float32{-1}, n), High: slices.Repeat([]float32{1}, n)}
}

// compareLosses fills a head, whose policy and value share a buffer, and takes it to its gradient.
// Unless they are nil, the advantages are set after V-trace.
func compareLosses(t *testing.T, layout *trajectory.Layout, w trajectory.Window, fill func(*deviceUnderTest, device.Heads), advantages func(int) float32) {
	t.Helper()
	comparison{layout: layout, window: trajectory.WindowShape{Sequences: len(w.Sequences), Rows: w.Rows}, tolerance: 4e-5}.compare(t, func(d *deviceUnderTest) {
		output := func(pitch int) device.Head {
			return device.Head{Values: d.Alloc("", w.Len(), pitch), Gradient: d.Alloc("", w.Len(), pitch), Pitch: pitch}
		}
		n, s, totals := layout.Action.Outputs(), devicetest.NewVTrace(d, w.Len()), d.Alloc("", 4)
		h := device.Heads{Policy: output(n + 3)}
		rest := h.Policy.Values.Len - n
		h.Value = device.Head{Values: h.Policy.Values.Slice(n, rest), Gradient: h.Policy.Gradient.Slice(n, rest), Pitch: n + 3}
		if layout.Action.Continuous() {
			h.LogStd = output(n + 1)
		}
		d.open()
		d.fill(h.Policy.Gradient, d.normal)
		d.fill(h.LogStd.Gradient, d.normal)
		fill(d, h)
		d.Stage(w)
		d.Evaluate(h, s.Evaluation, 0.99)
		d.VTrace(vtrace.Params{RhoBar: 2, PGRhoBar: 1.5, CBar: 1.2, Lambda: 0.97}, s)
		if advantages != nil {
			d.fill(s.Advantages, advantages)
		}
		d.Loss(h, s.Returns, device.Costs{Baseline: 0.5, Entropy: 0.1, Bound: 0.3})
		sum, err := d.Sync()
		testkit.Must(t, err)
		d.Write(totals, []float32{float32(sum.PolicyLoss), float32(sum.BaselineLoss), float32(sum.EntropyLoss), float32(sum.Value)})
		d.keep("log rhos", s.LogRhos)
		d.keep("targets", s.Targets)
		d.keep("advantages", s.Advantages)
		d.keep("the gradient", h.Policy.Gradient)
		d.keep("the gradient of LogStd", h.LogStd.Gradient)
		d.keep("totals", totals)
	})
}

func mildHead(d *deviceUnderTest, h device.Heads) {
	d.fill(h.Policy.Values, d.normal)
	d.fill(h.LogStd.Values, func(i int) float32 { return d.normal(i) / 4 })
}

// alternating advantages stand in where V-trace would give only zeros.
func alternating(i int) float32 { return []float32{1.5, -0.5, 1}[i%3] }

// The unrolls lie around the 32 steps of one scan, and the outputs around a warp's lanes.
func TestVTraceAndLossMatchTheCPU(t *testing.T) {
	for _, c := range []struct {
		unroll, slots int
		space         envs.ActionSpace
	}{
		{1, 1, envs.Discrete(1)},
		{31, 9, envs.Discrete(15)},
		{32, 3, envs.Discrete(16)},
		{33, 2, envs.Discrete(33)},
		{203, 3, envs.Discrete(100)},
		{9, 3, envs.Discrete(3, 1, 40, 2)},
		{20, 3, envs.ActionSpace{Choices: []int{2, 1, 37, 3}, Mask: "legal"}}, // which often rules out a whole choice
		{20, 3, continuous(1)},
		{9, 3, continuous(35)},
		{9, 3, envs.ActionSpace{Choices: []int{2, 37}, Mask: "legal", Low: continuous(34).Low, High: continuous(34).High}},
	} {
		t.Run(fmt.Sprint(c.unroll, c.space.Choices, c.space.Len()), func(t *testing.T) {
			pool := acting(c.space, c.unroll, c.slots)
			clear(pool.Slots[0].Flags()) // one trace that is never cut
			compareLosses(t, pool.Layout, pool.Window(c.unroll+1), mildHead, nil)
			tails := scattered(pool, 5, min(c.unroll+1, 4))
			for i := range tails.Sequences {
				tails.Sequences[i].First = tails.Sequences[0].First
			}
			compareLosses(t, pool.Layout, tails, mildHead, alternating)
		})
	}
}

// Steps are large enough here for both clips to act, and minibatches end in short microbatches.
func TestPPOMatchesTheCPU(t *testing.T) {
	spec := testkit.FlatSpec(6, 2)
	spec.Observation[0].Stack = 2
	for _, c := range []struct {
		space          envs.ActionSpace
		lstm, sequence int
	}{{envs.Discrete(3, 40), 0, 1}, {continuous(2), 0, 1}, {envs.Discrete(4), 7, 3}} {
		spec.Action = c.space
		plain, err := trial.NewCase(spec, network.Settings{Hidden: []int{20}, Activation: "tanh", LSTM: c.lstm}, 12, 3, 5)
		testkit.Must(t, err)
		plain.Optimizer.LearningRate = 0.1
		ppo := plain.WithPPO(learner.PPO{Epochs: 2, Sequence: c.sequence, Minibatch: 7, Clip: 0.1, ValueClip: 0.1, NormalizeAdvantages: true, TargetKL: 100})
		want, err := ppo.Run(trial.CPU(1), 1)
		testkit.Must(t, err)
		got, err := ppo.Run(trial.CUDA(firstGPU(t), cuda.Float32), 1)
		testkit.Must(t, err)
		worst, err := got.Compare(want, 1e-4)
		testkit.Must(t, err)

		cpu, gpu := open(t, ppo, trial.CPU(1)), open(t, ppo, trial.CUDA(firstGPU(t), cuda.Float32))
		testkit.Must(t, errors.Join(cpu.Update(), gpu.Update()))
		testkit.Close(t, "KL and clipped steps", []float64{gpu.Totals.KL, gpu.Totals.Clipped}, []float64{cpu.Totals.KL, cpu.Totals.Clipped}, 1e-4)
		if cpu.Totals.Clipped < 5 {
			t.Errorf("only %v steps were clipped", cpu.Totals.Clipped)
		}
		testkit.NoAllocations(t, gpu.Update)
		t.Logf("%v: worst error %.2g", c.space, worst)
	}
}

func TestPopArtAndTheTrustRegionMatchTheCPU(t *testing.T) {
	for _, tasks := range []int{0, 3} {
		plain, err := trial.NewCase(testkit.FlatSpec(6, 17), network.Settings{Hidden: []int{300}, Activation: "tanh", Tasks: tasks}, 12, 4, 2)
		testkit.Must(t, err)
		plain.NormalizeReturns = true
		plain.RatioClip = 0.3
		plain.Rewards = learner.Rewards{Scale: 1000}
		for _, c := range []trial.Case{plain, plain.WithPPO(learner.PPO{Epochs: 2, Sequence: 1, Minibatch: 7, Clip: 0.9})} {
			c.Layout = c.Layout.With(trajectory.Extras{Targets: c.PPO != nil || tasks > 0, Tasks: tasks})
			cpu, gpu := open(t, c, trial.CPU(1)), open(t, c, trial.CUDA(firstGPU(t), cuda.Float32))
			for range 3 {
				testkit.Must(t, errors.Join(cpu.Update(), gpu.Update()))
			}
			for task, statistics := range cpu.ReturnStatistics() {
				got, want := gpu.ReturnStatistics()[task].Scale(), statistics.Scale()
				testkit.Close(t, "μ and σ", []float64{got.Mean / want.Std, got.Std / want.Std}, []float64{want.Mean / want.Std, 1}, 1e-4)
			}
			testkit.Close(t, "the weights", devicetest.Read(t, gpu.Device, gpu.Params()), devicetest.Read(t, cpu.Device, cpu.Params()), 1e-4)
		}
	}
}

func TestHugeLogitsAndOptionsThatAreRuledOutMatchTheCPU(t *testing.T) {
	pool := acting(envs.ActionSpace{Choices: []int{4, 3}, Mask: "legal"}, 30, 2)
	for step := range 30 {
		pool.Slots[1].DiscreteAction(step)[0] = int32(step % 4) // whatever the mask says
	}
	compareLosses(t, pool.Layout, pool.Window(31), func(d *deviceUnderTest, h device.Heads) {
		huge := d.sometimes(d.normal, 4, 1e17, -1e17, 200)
		d.fill(h.Policy.Values, func(i int) float32 {
			if i%h.Policy.Pitch < 7 {
				return huge(i)
			}
			return d.normal(i)
		})
	}, alternating)
}

func TestALogStdPastItsLimitsMatchesTheCPU(t *testing.T) {
	pool := acting(continuous(3), 30, 2)
	compareLosses(t, pool.Layout, pool.Window(31), func(d *deviceUnderTest, h device.Heads) {
		d.fill(h.Policy.Values, d.normal)
		d.fill(h.LogStd.Values, d.sometimes(d.normal, 2, -300, -10.5, device.MinLogStd, device.MaxLogStd, 5.5, 300))
	}, alternating)
}
