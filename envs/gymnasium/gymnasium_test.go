package gymnasium

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	hcl "github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/testkit"
)

// load returns the config of an env block with these lines, which finds the envs of testdata.
func load(t testing.TB, lines string, args ...any) *config {
	t.Helper()
	text := fmt.Sprintf("env \"gymnasium\" {\npython = %q\npath = \"testdata\"\n%s\n}", testkit.Python(t), fmt.Sprintf(lines, args...))
	c, err := hcl.Load(hcl.Source{Name: "test.hcl", Text: []byte(text)}, nil)
	testkit.Must(t, err)
	return c.Env.Settings.(*config)
}

func equal(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func matches(t *testing.T, err error, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(fmt.Sprint(err)) {
		t.Errorf("the error is %v, want %s", err, pattern)
	}
}

func TestSpacesMapAsGymnasiumFlattensThem(t *testing.T) {
	t.Parallel()
	testkit.RunPython(t, "testdata/check_spaces.py")
}

func TestEpisodesAreGymnasiumsOwnStepForStep(t *testing.T) {
	for id, end := range map[string]envs.Outcome{"LunarLander-v3": envs.Terminated, "MountainCar-v0": envs.Truncated} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			random, actions := rng.New(1), make([]int, 450)
			for i := range actions {
				actions[i] = random.IntN(3)
			}
			text, err := json.Marshal(actions)
			testkit.Must(t, err)
			var want [][]float32
			testkit.Must(t, json.Unmarshal(testkit.RunPython(t, "testdata/play.py", id, "7", string(text)), &want))

			s, ends := testkit.Open(t, load(t, "id = %q\nworkers = 2", id), 5, 6, 7), 0
			for i, action := range actions {
				s.Step(action)
				got := slices.Concat(envs.Values[float32](s.Observations[2], 0), []float32{s.Rewards[2], float32(s.Outcomes[2])})
				testkit.Close(t, fmt.Sprint("step ", i), got, want[i], 1e-6)
				if s.Outcomes[2] == end {
					ends++
				}
			}
			if ends < 2 {
				t.Errorf("only %d episodes ended", ends)
			}
		})
	}
}

func TestWorkersShareTheInstancesAndCloseThem(t *testing.T) {
	for workers, processes := range map[int]int{1: 1, 2: 2, 9: 3, 0: 3} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			t.Parallel()
			closed := filepath.Join(t.TempDir(), "closed")
			c := load(t, "id = \"zoo:Plain-v0\"\nworkers = %d\nkwargs = {closed = %q}", workers, closed) // first, since it may skip
			t.Cleanup(func() {
				marks, _ := os.ReadFile(closed)
				equal(t, "the probe's instances and three more are closed", len(marks), fmt.Sprint(1+min(workers, 1)+3))
			})
			s := testkit.Open(t, c, 4, 5, 1<<63|6)
			pids, seeds := map[float64]bool{}, []float64{}
			for _, o := range s.Observations {
				values := envs.Values[float64](o, 0)
				pids[values[0]], seeds = true, append(seeds, values[1])
			}
			equal(t, "processes", len(pids), fmt.Sprint(processes))
			equal(t, "seeds", seeds, "[4 5 6]")
		})
	}
}

func TestWorkersStepSideBySide(t *testing.T) {
	t.Parallel()
	s := testkit.Open(t, load(t, "factory = \"zoo:Meeting\"\nworkers = 2\nkwargs = {folder = %q}", t.TempDir()), 1, 2)
	s.Step(2)
	equal(t, "rewards", s.Rewards, "[1 1]")
}

func TestAStepAllocatesNothing(t *testing.T) {
	s := testkit.Open(t, load(t, "factory = \"zoo:Nested\"\nworkers = 2"), 1, 2, 3)
	action := envs.Action{Vector: []float32{1, 1}}
	equal(t, "allocations", testing.AllocsPerRun(200, func() { s.Take(action) }), "0")
}

func TestArgumentsKeepTheirTypesAndWrappersApplyInOrder(t *testing.T) {
	t.Parallel()
	s := testkit.Open(t, load(t, `factory = "zoo:typed"
		kwargs = {n = 1, x = 1.0, deep = {list = [null, true, "é", 1180591620717411303424]}}
		wrappers = [
			{name = "ClipReward", kwargs = {min_reward = -0.5}},
			{name = "zoo:Times", kwargs = {factor = 6}},
			{name = "ReshapeObservation", kwargs = {shape = [1, 3]}},
			"gymnasium.wrappers.FlattenObservation",
		]`), 1)
	s.Step(0) // which is −1 to this env
	equal(t, "reward", s.Rewards, "[-3]")
}

func TestNestedSpacesAndBoxActions(t *testing.T) {
	t.Parallel()
	c := load(t, `factory = "zoo:Nested"`)
	description, err := c.Describe(t.Context())
	testkit.Must(t, err)
	spec, err := description.Spec()
	testkit.Must(t, err)
	equal(t, "fields", spec.Observation, "[camera: uint8[3,3,2] arm.0: int32[1] of 4 classes arm.1.grip: int8[3]]")
	equal(t, "action", spec.Action, fmt.Sprintf("continuous from [0,%v] to [5,2]", float32(-envs.Unbounded)))

	s := testkit.Open(t, c, 1, 2)
	s.Take(envs.Action{Vector: []float32{4.5, -100}})
	equal(t, "rewards", s.Rewards, "[-95.5 -95.5]")
	equal(t, "observation", s.Observations[1], "[[0 9 1 10 2 11 3 12 4 13 5 14 6 15 7 16 8 17] [2 0 0 0] [1 0 1]]")
}

func TestMasksComeFromThreePlaces(t *testing.T) {
	for _, by := range []string{"observation", "info", "method"} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			s := testkit.Open(t, load(t, "factory = \"zoo:Masked\"\nwrappers = [\"OrderEnforcing\"]\nkwargs = {by = %q}", by), 1)
			mask := s.Observations[0][len(s.Observations[0])-1]
			equal(t, "the first mask", mask, "[0 1 1]")
			s.Step(2)
			equal(t, "the second mask", mask, "[1 1 0]")
		})
	}
	for want, on := range map[string]bool{"discrete[6] masked by action_mask": true, "discrete[6]": false} {
		spec, err := load(t, "id = \"Taxi-v4\"\naction_mask = %v", on).Spec(t.Context())
		testkit.Must(t, err)
		equal(t, "Taxi", spec.Action, want)
	}
}

func TestTheOldAPI(t *testing.T) {
	t.Parallel()
	s := testkit.Open(t, load(t, `factory = "zoo:Old"`), 42)
	// The outcome, the reward, and then the seed and whether the observation is from a step.
	for i, want := range []string{"0 1 [42 1]", "2 1 [42 0]", "3 1 [42 1]", "0 0 [42 0]"} {
		s.Step(i % 3)
		equal(t, fmt.Sprint("step ", i), fmt.Sprint(s.Outcomes[0], s.Rewards[0], envs.Values[float32](s.Observations[0], 0)), want)
	}
}

func TestAnEnvMayPrintAndRead(t *testing.T) {
	t.Parallel()
	s := testkit.Open(t, load(t, `factory = "zoo:Noisy"`), 1)
	for option := range 3 {
		s.Step(option)
		equal(t, "reward", s.Rewards[0], fmt.Sprint(option-1))
	}
}

func TestAFaultIsExplained(t *testing.T) {
	for fault, want := range map[string]string{
		"raise": `^zoo:Faulty: Traceback.*zoo.py", line \d+, in step\n +raise ValueError.*has no licence$`,
		"crash": `aborted.*zoo.py", line \d+ in step`,
		"nan":   `^zoo:Faulty: step\(\) gave the reward NaN`,
		"shape": `^zoo:Faulty: the observation field "observation" should have the shape \(3,\), but the env gave the shape \(1,\)$`,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := testkit.Open(t, load(t, "factory = \"zoo:Faulty\"\nkwargs = {fault = %q}", fault), 1)
			s.Restart[0] = false
			matches(t, s.Env.Step(&s.Batch), want)
		})
	}
}

func TestStoppingBreaksOffAStepAndClosesTheEnv(t *testing.T) {
	t.Parallel()
	closed := filepath.Join(t.TempDir(), "closed")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	env, err := load(t, "factory = \"zoo:Faulty\"\nkwargs = {fault = \"hang\", closed = %q}", closed).Open(ctx, []uint64{1})
	testkit.Must(t, err)
	b := envs.Batch{Restart: []bool{true}, Actions: []envs.Action{{Choices: []int32{0}}}, Observations: []envs.Observation{{make([]byte, 24)}}}
	testkit.Must(t, env.Step(&b))
	stop()
	b.Restart[0] = false
	matches(t, env.Step(&b), "exit status 143")
	testkit.Must(t, env.Close())
	_, err = os.Stat(closed)
	testkit.Must(t, err)
}

func TestAnErrorNamesItsSetting(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string]string{
		``:                                                     `env.id: give an id`,
		"id = \"A-v0\"\nfactory = \"a:b\"":                     `env.factory: cannot be given with env.id`,
		`factory = "envs/zoo.py:make"`:                         `env.factory: must be "module:function"`,
		"id = \"A-v0\"\nwrappers = [{a = 1}]":                  `env.wrappers: item 1 must be`,
		`id = "cartpole-v1"`:                                   `env.id: "cartpole-v1" is not registered.*did you mean "CartPole-v1"`,
		`id = "zo:Plain-v0"`:                                   `env.id: there is no module "zo" in .*testdata`,
		`factory = "zoo:Plaine"`:                               `env.factory: zoo has no "Plaine"; did you mean "Plain"`,
		`factory = "os:getcwd"`:                                `env.factory: it made the str .* which has no observation_space`,
		`factory = "zoo:Graphs"`:                               `env.factory: the observation field "net" is a Graph space.* env.drop = \["net"\]`,
		`factory = "zoo:Picky"`:                                `env.factory: the part "path" of an action is of a Sequence space`,
		`factory = "zoo:Party"`:                                `env.factory: .* has several agents; write env "pettingzoo"`,
		`factory = "vectors:of_fixed_size"`:                    `env.factory: .* is a vector env; set env.vector = true`,
		`factory = "vectors:normalized"`:                       `env.vector: .*'num_envs'.* set it to true`,
		"factory = \"vectors:of_fixed_size\"\nvector = true":   `env.factory: it made 3 instances for num_envs=1`,
		"factory = \"zoo:Plain\"\nvector = true":               `env.vector: .* is a single env`,
		"id = \"CartPole-v1\"\nvector = true\ntime_limit = 5":  `env.time_limit: it restarts an instance`,
		"factory = \"zoo:Old\"\nreadings = [\"late-mask\"]":    `env.readings: .*did you mean "late_mask"`,
		"factory = \"zoo:normalized\"\nindex_kwarg = \"port\"": `env.index_kwarg: the env does not take it`,
	} {
		_, err := load(t, "%s", lines).Spec(t.Context())
		setting, _ := errors.AsType[*envs.SettingError](err)
		matches(t, setting, want)
	}
}

func TestMemoryIsMeasuredForEachWorkerAndInstance(t *testing.T) {
	t.Parallel()
	mebibytes := func(workers int) (base, instance int) {
		spec, err := load(t, "factory = \"zoo:heavy\"\nworkers = %d", workers).Spec(t.Context())
		testkit.Must(t, err)
		return spec.BaseBytes >> 20, spec.InstanceBytes >> 20
	}
	// The env imports 32 MiB, and each instance takes 16.
	one, instance := mebibytes(1)
	three, _ := mebibytes(3)
	_, alone := mebibytes(0)
	if instance < 15 || instance > 20 || three-one < 2*32 || alone < 16+32 {
		t.Errorf("one worker takes %d MiB and three %d; an instance takes %d, or %d with its own worker", one, three, instance, alone)
	}
}
