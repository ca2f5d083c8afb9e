package learner

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/testkit"
)

func withPopArt(o *Options) { o.NormalizeReturns = true }

func withIMPALA(o *Options) { o.PPO = nil }

// algorithms change the options of a ppoCase.
var algorithms = map[string]func(*Options){"IMPALA": withIMPALA, "PPO": func(*Options) {}}

// values returns V for each row of the first trajectory, in the units of the rewards.
func (r ppoHarness) values() (values []float64) {
	window := r.pool.Window(3)
	window.Sequences = window.Sequences[:1]
	r.net.Forward(window)
	head := r.net.Heads.Value
	for i := range window.Len() {
		values = append(values, r.returns.statistics[0].Scale().Unnormalize(float64(r.cpu.Floats(head.Values)[i*head.Pitch])))
	}
	return values
}

// withTasks returns a case whose trajectories take so many tasks in turn.
func (c ppoCase) withTasks(tasks int) ppoCase {
	c.model.Tasks = tasks
	return c
}

// startingStatistics have the weight of about three batches, so each update moves them by a good part.
func startingStatistics(tasks int) []popart.Statistics {
	return []popart.Statistics{{Mean: -4, Variance: 9, Weight: 0.004}, {Mean: 9, Variance: 50, Weight: 0.001}, {Mean: 6, Variance: 1, Weight: 0.001}}[:max(tasks, 1)]
}

func TestPopArtAndTheTrustRegionMatchPyTorch(t *testing.T) {
	const updates = 5
	// With 15 actions, the tasks' values lie in two panels of the head that they share with the policy.
	twoPanels := discretePPO.withTasks(3)
	twoPanels.spec.Action = envs.Discrete(15)
	cases := slices.Concat(ppoCases, []ppoCase{twoPanels, twoCoresPPO.withTasks(2)})
	var runs []ppoHarness
	var questions []map[string]any
	for i, c := range cases {
		r := c.start(t, nil, withIMPALA, withPopArt, func(o *Options) {
			o.Optimizer.MaxGradNorm = 30
			o.RatioClip = []float32{0, 0.3}[i%2]
		})
		r.RestoreReturnStatistics(startingStatistics(c.model.Tasks))
		question := r.describe()
		question["RatioClip"] = r.options.RatioClip
		question["Start"] = startingStatistics(c.model.Tasks)
		question["Updates"] = updates
		runs = append(runs, r)
		questions = append(questions, question)
	}
	answers := ask[struct {
		Weights           map[string][]float32
		Scales            [][]float64
		ExplainedVariance float64
	}](t, "testdata/popart_updates.py", questions)

	for i, r := range runs {
		u, want, worst := r.learn(updates), answers[i], 0.0
		for name, got := range r.tensors() {
			worst = max(worst, testkit.Close(t, name, got, want.Weights[name], weightTolerance))
		}
		testkit.Close(t, "the explained variance", []float64{u.ExplainedVariance()}, []float64{want.ExplainedVariance}, 1e-5)
		for task, start := range startingStatistics(cases[i].model.Tasks) {
			scale := r.returns.statistics[task].Scale()
			testkit.Close(t, "μ and σ", []float64{scale.Mean, scale.Std}, want.Scales[task], 1e-5)
			if math.Abs(scale.Mean-start.Mean) < 0.5 {
				t.Errorf("μ has hardly moved, to %v", scale.Mean)
			}
		}
		t.Logf("%+v: the weights differ by %.1g", cases[i].model, worst)
	}
}

func TestTheScaleOfOneTasksRewardsChangesNoBit(t *testing.T) {
	for name, algorithm := range algorithms {
		train := func(factor float32, changes ...func(*Options)) []float32 {
			r := recurrentPPO.withTasks(2).start(t, nil, append(changes, algorithm)...)
			for _, slot := range r.pool.Slots {
				for row := range slot.Rewards() {
					slot.Rewards()[row] *= []float32{1, factor}[slot.Task()]
				}
			}
			r.learn(4)
			return r.params()
		}
		testkit.Close(t, name, train(1024, withPopArt), train(1, withPopArt), 0)
		if slices.Equal(train(1024), train(1)) {
			t.Errorf("%s does not depend on the scale even without PopArt", name)
		}
	}
}

func TestATaskThatIsNotInTheBatchKeepsItsValueHead(t *testing.T) {
	for name, algorithm := range algorithms {
		r := discretePPO.withTasks(3).start(t, nil, withPopArt, algorithm)
		for i, slot := range r.pool.Slots {
			slot.Header().Task = int32(i % 2 * 2)
		}
		before := r.tensors()["value.bias"]
		r.learn(2)
		after := r.tensors()["value.bias"]
		if after[0] == before[0] || after[1] != before[1] || after[2] == before[2] || r.returns.statistics[1].Known() {
			t.Errorf("%s: the biases went from %v to %v, with the statistics %v", name, before, after, r.returns.statistics)
		}
	}
}

// Such a factor changes no rounding, so the runs must agree in every bit.
func TestRewardsTimesAPowerOfTwoGiveTheSameWeights(t *testing.T) {
	for name, algorithm := range algorithms {
		train := func(factor float64, changes ...func(*Options)) []float32 {
			scale := func(o *Options) {
				o.Rewards.Scale = factor
				o.PPO.ValueClip *= float32(factor)
			}
			r := continuousPPO.start(t, nil, append(changes, scale, algorithm)...)
			r.learn(4)
			return r.params()
		}
		for _, factor := range []float64{0x1p-40, 0x1p13, 0x1p40} {
			testkit.Close(t, fmt.Sprint(name, "'s weights at ", factor), train(factor, withPopArt), train(1, withPopArt), 0)
		}
		if slices.Equal(train(0x1p13), train(1)) {
			t.Errorf("%s does not depend on the scale even without PopArt", name)
		}
	}
}

// PPO's targets come from the host's V-trace, and IMPALA's from the device's.
func TestBothAlgorithmsNormalizeTheSameTargets(t *testing.T) {
	for _, tasks := range []int{0, 3} {
		var got [][]float64
		for _, algorithm := range algorithms {
			r := discretePPO.withTasks(tasks).start(t, nil, withPopArt, func(o *Options) { o.PPO.Epochs = 1 }, algorithm)
			r.RestoreReturnStatistics(slices.Repeat([]popart.Statistics{{Mean: 20, Variance: 25}}, max(tasks, 1)))
			r.learn(1)
			var moments []float64
			for _, s := range r.returns.statistics {
				moments = append(moments, s.Mean, s.Variance)
			}
			got = append(got, moments)
		}
		testkit.Close(t, "μ and σ²", got[0], got[1], 1e-4)
	}
}

func TestNewStatisticsPreserveTheValues(t *testing.T) {
	// With 17 actions, the value is in the second panel of the head that it shares with the policy.
	manyActions := discretePPO
	manyActions.spec = envs.Spec{Observation: vector.Observation, Action: envs.Discrete(17)}
	for _, c := range append([]ppoCase{manyActions}, ppoCases...) {
		r := c.start(t, nil, withIMPALA, withPopArt, func(o *Options) { o.Optimizer.LearningRate = 0 })
		r.RestoreReturnStatistics([]popart.Statistics{{Mean: 7, Variance: 0.25}})
		before, policy := r.values(), r.tensors()["policy.weight"]
		r.learn(2)
		if scale := r.returns.statistics[0].Scale(); math.Abs(scale.Mean-7) < 1 || math.Abs(scale.Std-0.5) < 0.5 {
			t.Fatalf("the scale has hardly moved, to %+v", scale)
		}
		testkit.Close(t, "the values", r.values(), before, 1e-5)
		testkit.Close(t, "the policy's weights", r.tensors()["policy.weight"], policy, 0)
	}
}

func TestWeightsKeepTheirValuesWhenPopArtIsTurnedOnOrOff(t *testing.T) {
	trained := []popart.Statistics{{Mean: 7, Variance: 4, Weight: 1}}
	still := func(o *Options) { o.Optimizer.LearningRate = 0 }
	values := func(statistics []popart.Statistics, changes ...func(*Options)) []float64 {
		r := discretePPO.start(t, nil, append(changes, withIMPALA, still)...)
		r.RestoreReturnStatistics(statistics)
		r.learn(1)
		return r.values()
	}
	testkit.Close(t, "turned off", values(trained), values(trained, withPopArt), 1e-5)
	testkit.Close(t, "turned on", values(nil, withPopArt), values(nil), 1e-5)
}

func TestABatchWithNoRewardLeavesTheStatistics(t *testing.T) {
	for _, start := range []popart.Statistics{{}, {Mean: 1, Variance: 2, Weight: 0.01}} {
		r := discretePPO.start(t, nil, withIMPALA, withPopArt)
		r.RestoreReturnStatistics([]popart.Statistics{start})
		for _, slot := range r.pool.Slots {
			clear(slot.Rewards())
		}
		r.learn(2)
		if r.returns.statistics[0] != start {
			t.Errorf("%+v has become %+v", start, r.returns.statistics)
		}
	}
}

func TestPopArtAllocatesNothing(t *testing.T) {
	for _, algorithm := range algorithms {
		for _, tasks := range []int{0, 3} {
			r := discretePPO.withTasks(tasks).start(t, nil, withPopArt, algorithm)
			ring := r.pool.Ring()
			testkit.NoAllocations(t, func() error { return r.Learn(ring, r.weights, func(*Update) {}) })
		}
	}
}
