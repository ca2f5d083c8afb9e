package learner

import (
	"bytes"
	"encoding/json"
	"math"
	"os/exec"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

// weightTolerance is far below the learning rate, which is about how far each step of Adam moves a weight.
const weightTolerance = 1e-5

// referenceCase is an update for Stable-Baselines3 to repeat.
type referenceCase struct {
	name string
	ppoCase
	onPolicy bool
	change   func(*Options)
}

// referenceAnswer is what Stable-Baselines3 has made of a case.
type referenceAnswer struct {
	Weights  map[string][]float32
	Descents int64
	Log      []float64
}

// ask has a script in PyTorch answer some questions.
func ask[Answer any](t *testing.T, script string, questions []map[string]any) (answers []Answer) {
	input, err := json.Marshal(questions)
	testkit.Must(t, err)
	cmd := exec.CommandContext(t.Context(), testkit.Torch(t), script)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(output, &answers))
	return answers
}

func TestPPOMatchesStableBaselines3(t *testing.T) {
	keep := func(*Options) {}
	plain := func(o *Options) { o.PPO.NormalizeAdvantages, o.PPO.ValueClip, o.Optimizer.MaxGradNorm = false, 0, 0 }
	stop := func(kl float64) func(*Options) { return func(o *Options) { o.PPO.TargetKL = kl } }
	cases := []referenceCase{
		{"discrete", discretePPO, true, keep},
		{"continuous", continuousPPO, true, keep},
		{"discrete with no options", discretePPO, true, plain},
		{"discrete with a KL stop", discretePPO, true, stop(0.002)},
		{"continuous with a KL stop", continuousPPO, true, stop(0.02)},
		{"an LSTM", recurrentPPO, true, keep},
		{"two LSTMs", twoCoresPPO, true, keep},
		{"discrete off-policy", discretePPO, false, plain},
		{"continuous off-policy", continuousPPO, false, keep},
		{"an LSTM off-policy", recurrentPPO, false, keep},
	}
	var questions []map[string]any
	for _, c := range cases {
		questions = append(questions, c.question(t))
	}
	answers := ask[referenceAnswer](t, "testdata/sb3_update.py", questions)

	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			spy := &ppoSpy{}
			r, want := c.prepare(t, spy), answers[i]
			u, worst := r.learn(1), 0.0
			whole := len(spy.pending) == 0 // a KL stop leaves a gradient unused
			if u.Descents != want.Descents || u.Descents < 2 || whole != (r.options.PPO.TargetKL == 0) {
				t.Fatalf("the optimizer took %d steps, want %d; that all epochs ran is %v", u.Descents, want.Descents, whole)
			}
			for name, got := range r.tensors() {
				worst = max(worst, testkit.Close(t, name, got, want.Weights[name], weightTolerance))
			}
			if whole {
				testkit.Close(t, "the three losses, the clipped share and the KL", spy.log(), want.Log, 1e-5)
			}
			t.Logf("after %d steps of the optimizer the weights differ by %.1g", u.Descents, worst)
		})
	}
}

// Agreement with the reference says nothing about a part of the update that its data leave idle.
func TestEveryPartOfPPOActsOnTheReferenceData(t *testing.T) {
	for _, c := range ppoCases {
		usual := referenceCase{ppoCase: c, onPolicy: true, change: func(*Options) {}}.prepare(t, nil)
		usual.learn(1)
		var seen trajectory.Flags
		for _, slot := range usual.pool.Slots {
			for _, flags := range slot.Flags()[1:ppoUnroll] {
				seen |= flags
			}
		}
		if seen != trajectory.First|trajectory.Terminal|trajectory.Masked {
			t.Errorf("the rows have only the flags %b", seen)
		}
		for part, without := range map[string]func(*Options){
			"the ratio's clip":    func(o *Options) { o.PPO.Clip = 1e6 },
			"the value's clip":    func(o *Options) { o.PPO.ValueClip = 0 },
			"the gradient's clip": func(o *Options) { o.Optimizer.MaxGradNorm = 0 },
			"normalising":         func(o *Options) { o.PPO.NormalizeAdvantages = false },
			"the entropy":         func(o *Options) { o.Costs.Entropy = 0 },
			"lambda":              func(o *Options) { o.VTrace.Lambda = 1 },
		} {
			r := referenceCase{ppoCase: c, onPolicy: true, change: without}.prepare(t, nil)
			r.learn(1)
			if slices.EqualFunc(r.params(), usual.params(), func(a, b float32) bool { return math.Abs(float64(a-b)) < 100*weightTolerance }) {
				t.Errorf("%s makes no difference to %+v", part, c.model)
			}
		}
	}
}

// prepare returns the case's harness. On-policy, its batch has the log-probabilities of its own weights.
func (c referenceCase) prepare(t *testing.T, spy *ppoSpy) ppoHarness {
	r := c.start(t, spy, c.change)
	if c.onPolicy {
		other := c.start(t, nil)
		other.learn(1)
		for b, slot := range other.pool.Slots {
			for row, target := range slot.Targets() {
				r.pool.Slots[b].LogProbs()[row] = target.LogProb
			}
		}
	}
	return r
}

// question returns all that the reference is told. It gets the minibatches of every epoch, and so must
// find the KL stop by itself.
func (c referenceCase) question(t *testing.T) map[string]any {
	spy := &ppoSpy{}
	endless := c.start(t, spy)
	endless.learn(1)

	question := c.prepare(t, nil).describe()
	question["Epochs"] = spy.epochs(endless)
	question["OnPolicy"] = c.onPolicy
	return question
}

// describe returns the learner and its batch.
func (r ppoHarness) describe() map[string]any {
	var slots []map[string]any
	for _, slot := range r.pool.Slots {
		slots = append(slots, describeSlot(slot, r.pool.Layout))
	}
	o := r.options
	return map[string]any{
		"Model": o.Architecture.Settings, "Action": o.Architecture.Spec.Action, "Weights": r.tensors(), "Slots": slots,
		"Discount": o.Discount, "VTrace": o.VTrace, "Costs": o.Costs, "Optimizer": o.Optimizer, "PPO": o.PPO,
	}
}

func describeSlot(slot trajectory.Slot, layout *trajectory.Layout) map[string]any {
	rows := map[string][]any{}
	add := func(name string, value any) { rows[name] = append(rows[name], value) }
	for t, flags := range slot.Flags() {
		add("first", flags.Has(trajectory.First))
		add("terminal", flags.Has(trajectory.Terminal))
		add("masked", flags.Has(trajectory.Masked))
		for i, field := range layout.Fields {
			if field.Classes > 0 {
				add(field.Name, arena.View[int32](slot.Frame(i, t)))
			} else {
				add(field.Name, arena.View[float32](slot.Frame(i, t)))
			}
		}
	}
	for t, reward := range slot.Rewards() {
		add("reward", reward)
		add("log_prob", slot.LogProbs()[t])
		if layout.Action.Continuous() {
			add("action", slot.ContinuousAction(t))
		} else {
			add("action", slot.DiscreteAction(t)[0])
		}
	}
	return map[string]any{"Rows": rows, "Task": slot.Task(), "State": append([]float32{}, slot.State()...)}
}

// tensors returns the weights under PyTorch's names, and in its order.
func (r ppoHarness) tensors() map[string][]float32 {
	tensors := map[string][]float32{}
	for _, tensor := range r.options.Architecture.Tensors() {
		testkit.Must(r.t, r.converter.Export(tensor, r.Params(), func(values []float32) error {
			tensors[tensor.Name] = append(tensors[tensor.Name], values...)
			return nil
		}))
	}
	return tensors
}

// log returns the figures as Stable-Baselines3 averages them: over the minibatches, and the KL over
// those of the last epoch.
func (s *ppoSpy) log() []float64 {
	means, n := make([]float64, 5), len(s.totals)
	for i, sums := range s.totals {
		for j, sum := range []float64{sums.PolicyLoss, 2 * sums.BaselineLoss, sums.EntropyLoss, sums.Clipped} {
			means[j] += sum * s.weights[i] / float64(n)
		}
		if last := n / ppoEpochs; i >= n-last {
			means[4] += sums.KL * s.weights[i] / float64(last)
		}
	}
	return means
}
