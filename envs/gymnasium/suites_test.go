package gymnasium

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/testkit"
)

// loadWithoutPython is load for a config that leaves the choice of a Python to impala.
func loadWithoutPython(t *testing.T, lines string) *config {
	c := load(t, "%s", lines)
	c.Python = ""
	c.Path = ""
	return c
}

func TestTheIdOrAModuleChoosesTheSuite(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		`id = "CartPole-v1"`:                      "gymnasium",
		`id = "AntMaze-v0"`:                       "gymnasium",
		`factory = "minigrids:make"`:              "gymnasium",
		`id = "Hopper"`:                           "mujoco",
		`id = "MiniGrid-DoorKey-5x5-v0"`:          "minigrid",
		`id = "minigrid:MiniGrid-DoorKey-5x5-v0"`: "minigrid",
		`id = "BabyAI-GoToRedBall-v0"`:            "minigrid",
		`factory = "minigrid.envs:EmptyEnv"`:      "minigrid",

		"id = \"Taxi-v4\"\nwrappers = [\"minigrid.wrappers.ReseedWrapper\"]": "minigrid",
	}
	ids := strings.Fields(string(testkit.RunPython(t, "testdata/mujoco_ids.py")))
	if len(ids) == 0 {
		t.Error("Gymnasium has no MuJoCo envs")
	}
	for _, id := range ids {
		cases[fmt.Sprintf("id = %q", id)] = "mujoco"
	}
	for lines, want := range cases {
		l, err := load(t, "%s", lines).launcher("")
		testkit.Must(t, err)
		equal(t, lines, l.suite.Name, want)
	}
}

// The suites here have one small wheel, which lends them the tools' Gymnasium.
func TestASuiteIsInstalledUnlessTheUserHasIt(t *testing.T) {
	tools := testkit.Python(t)
	packages, err := filepath.Glob(filepath.Join(tools, "..", "..", "lib", "*", "site-packages"))
	testkit.Must(t, err)
	source, err := os.ReadFile("testdata/toy_suite.py")
	testkit.Must(t, err)
	wheels := testkit.Wheels(t, "toy_suite", "1", map[string]string{"toy_suite.py": string(source), "tools.pth": packages[0]})
	toy := python.Requirements{Name: "toy", Package: "toy_suite", Module: "toy_suite", MinVersion: "1", MinPython: 9, Pins: []string{"toy_suite==1"}}
	shipped := suites
	t.Cleanup(func() { suites = shipped })
	suites = []suite{{Requirements: toy, stems: []string{"Toy"}, external: true}, {Requirements: toy, stems: []string{"Hopper"}}}

	bare := t.TempDir()
	testkit.Must(t, exec.Command(tools, "-m", "venv", "--without-pip", bare).Run())
	cache := t.TempDir()
	t.Setenv("IMPALA_CACHE", cache)
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Setenv("PATH", filepath.Join(bare, "bin"))
	t.Chdir(t.TempDir())
	testkit.Must(t, os.CopyFS(".", fstest.MapFS{
		"toy_suite/summary.json": {}, // A run's folder is no copy of the suite.
		"copy/toy_suite.py":      {Data: source},
		"mine.py":                {Data: []byte("from gymnasium import Wrapper")},
	}))

	const wrapped = "id = \"Toy-Pole-v0\"\nwrappers = [\"toy_suite:Doubled\"]"
	runsIn := func(folder string, c *config) {
		t.Helper()
		w, err := c.startProbe(t.Context(), "", python.StartTimeout{})
		testkit.Must(t, err)
		if !strings.HasPrefix(w.python.Path, folder) {
			t.Errorf("%+v runs in %s, want %s", c, w.python.Path, folder)
		}
	}
	fails := func(lines, pattern string) {
		t.Helper()
		_, err := loadWithoutPython(t, lines).Spec(t.Context())
		matches(t, err, pattern)
	}

	// The active Python has no packages at all.
	testkit.Must(t, loadWithoutPython(t, `id = "Toy-Pole-v0"`).Install(t.Context(), wheels))
	runsIn(cache, loadWithoutPython(t, `id = "toy_suite:Toy-Pole-v0"`))
	s := testkit.Open(t, loadWithoutPython(t, wrapped), 1)
	s.Step(0)
	equal(t, "the wrapped reward", s.Rewards, "[2]")
	fails(`id = "Toy-Pol-v0"`, `"Toy-Pol-v0" is not registered; did you mean "Toy-Pole-v0"`)

	// It has Gymnasium, but neither the suite nor MuJoCo. Nor has the toy's environment MuJoCo.
	t.Setenv("PATH", filepath.Dir(tools))
	runsIn(cache, loadWithoutPython(t, wrapped))
	fails(`id = "Hopper-v5"`, `toy-[^ ]*/python lacks a package for this env`)
	testkit.Must(t, os.RemoveAll("toy_suite"))
	fails("id = \"Toy-Pole-v0\"\nwrappers = [\"mine:Wrapper\"]", `there is no module "toy_suite"`)

	// It finds a copy of the suite.
	copied := loadWithoutPython(t, wrapped)
	copied.Path = "copy"
	runsIn(filepath.Dir(tools), copied)
	t.Setenv("PYTHONPATH", "copy")
	runsIn(filepath.Dir(tools), loadWithoutPython(t, `id = "Toy-Pole-v0"`))
}

func TestThePinsHaveWheels(t *testing.T) {
	for _, s := range append(suites, basicSuite, gameSuite) {
		t.Run(s.Name, func(t *testing.T) { testkit.ResolvePins(t, s.Pins, s.Versions) })
	}
}
