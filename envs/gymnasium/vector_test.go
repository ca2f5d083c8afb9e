package gymnasium

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	hcl "github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/testkit"
)

const walkers, walkedSteps = 4, 120

// walk has an actor play vectors.py's env with a fixed, greedy, recurrent policy. It returns what the learner would
// get of each instance: every step with all that the network and the loss read of it, and every episode.
func walk(t *testing.T, python, lines string) (steps [walkers][]string, masked int) {
	text := fmt.Sprintf("env \"gymnasium\" {\npython = %q\npath = \"testdata\"\nframe_stack = 2\nmetrics = [\"was_cut\", \"last.x\"]\n%s\n}", python, lines)
	c, err := hcl.Load(hcl.Source{Text: []byte(text)}, []string{"model.lstm=5", "model.hidden=[8]", "env.normalize=false", "learner.unroll=7"})
	testkit.Must(t, err)
	spec, err := run.ProbeEnv(t.Context(), c, run.LocalHost())
	testkit.Must(t, err)
	policy, layout, envRange := spec.Policy, spec.Policy.Layout, run.EnvRange{Count: walkers}
	policy.Greedy = true
	weights, random := make(run.LocalWeights, policy.Architecture.Len()), rng.New(1)
	for i := range weights {
		weights[i] = float32(random.NormFloat64()) / 4
	}
	env, err := spec.Env.Open(t.Context(), spec.Config.Env.Tasks(), envRange)
	testkit.Must(t, err)
	defer env.Close()

	pool := arena.Take[byte](testkit.Arena(t), "slots", walkers, layout.Bytes)
	ring := cyclic.NewRing(pool, walkers)
	ring.OnSubmit = func(slots []int32) (more bool) {
		for i, index := range slots {
			slot := layout.Slot(pool, int(index))
			steps[i] = append(steps[i], describeSteps(slot, layout)...)
			masked += layout.T - slot.Steps()
			more = more || len(steps[i]) < walkedSteps
		}
		return more
	}
	err = policy.NewActor(testkit.Arena(t), envRange, nil).Run(t.Context(), env, ring, weights)
	for i := range steps {
		if len(steps[i]) < walkedSteps {
			t.Fatal(err)
		}
		steps[i] = steps[i][:walkedSteps]
	}
	return steps, masked
}

func describeSteps(slot trajectory.Slot, layout *trajectory.Layout) (steps []string) {
	observation := func(row int) (frames [][]byte) {
		for field, f := range layout.Fields {
			for k := 0; k < f.Frames() && (f.Name != layout.Action.Mask || !slot.Flags()[row].Has(trajectory.Masked)); k++ {
				frames = append(frames, slot.Stacked(field, row, k))
			}
		}
		return frames
	}
	flags := slot.Flags()
	for row, reward := range slot.Rewards() {
		if flags[row].Has(trajectory.Masked) {
			continue
		}
		step := fmt.Sprint(flags[row], observation(row), slot.DiscreteAction(row), slot.ContinuousAction(row), slot.LogProbs()[row], reward)
		if truncated := flags[row+1] == trajectory.Masked && !flags[row].Has(trajectory.Terminal); truncated {
			step += fmt.Sprint(" bootstraps from ", observation(row+1))
		}
		steps = append(steps, step)
	}
	slot.Episodes(func(e trajectory.Episode, n int, metrics []float32) {
		steps[n-1] += fmt.Sprint(" and ends ", e, metrics)
	})
	return steps
}

func TestAVectorEnvGivesTheLearnerTheStepsOfItsSingleEnvs(t *testing.T) {
	t.Parallel()
	want, wantMasked := walk(t, testkit.Python(t), `factory = "vectors:Walk"`)
	for _, step := range want[0] {
		_, metrics, ends := strings.Cut(step, "} [")
		if wasCut := strings.Contains(step, "bootstraps"); ends && (strings.HasPrefix(metrics, "1 ") != wasCut || strings.HasSuffix(metrics, "NaN]") != wasCut) {
			t.Fatalf("the metrics are not those of the last info in %s", step)
		}
	}
	cases := [][2]string{{"of_sb3", "SameStep"}, {"undeclared", "SameStep"}, {"undeclared", "NextStep"}}
	for _, mode := range []string{"NextStep", "SameStep", "Disabled"} {
		cases = append(cases, [2]string{"bare", mode}, [2]string{"wrapped", mode}, [2]string{"in_processes", mode})
	}
	for _, c := range cases {
		factory, mode := c[0], c[1]
		t.Run(factory+"/"+mode, func(t *testing.T) {
			t.Parallel()
			python := testkit.Python(t)
			if factory == "of_sb3" {
				python = testkit.Torch(t)
			}
			got, masked := walk(t, python, fmt.Sprintf("vector = true\nfactory = \"vectors:%s\"\nkwargs = {mode = %q}", factory, mode))
			sameSteps(t, got, want)
			if factory == "bare" && masked != wantMasked {
				t.Errorf("its slots have %d masked rows, and those of the single envs %d", masked, wantMasked)
			}
		})
	}
}

func sameSteps(t *testing.T, got, want [walkers][]string) {
	t.Helper()
	for i := range want {
		for n, step := range want[i] {
			if got[i][n] != step {
				t.Fatalf("step %d of instance %d is\n%s, want\n%s", n, i, got[i][n], step)
			}
		}
	}
}

func TestAVectorEnvGivesTheTextOfItsSingleEnvs(t *testing.T) {
	t.Parallel()
	want, _ := walk(t, testkit.Python(t), `factory = "vectors:Signposted"`)
	for _, mode := range []string{"NextStep", "SameStep", "Disabled"} {
		got, _ := walk(t, testkit.Python(t), fmt.Sprintf("vector = true\nfactory = \"vectors:signposted\"\nkwargs = {mode = %q}", mode))
		sameSteps(t, got, want)
	}
}

func TestAnIdGoesToMakeVec(t *testing.T) {
	t.Parallel()
	s := testkit.Open(t, load(t, "id = \"CartPole-v1\"\nvector = true\nworkers = 2"), 1, 2, 3)
	var rewards []float32
	for range 14 { // Pushed to one side, a pole falls within 11 steps.
		s.Step(1)
		rewards = append(rewards, s.Rewards[2])
	}
	if restart := slices.Index(rewards, 0); restart < 8 || restart > 11 || slices.Contains(rewards[restart+1:], 0) {
		t.Errorf("the rewards are %v", rewards)
	}
}
