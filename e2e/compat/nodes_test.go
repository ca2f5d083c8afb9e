package compat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/testkit"
)

// TestNodes joins the release's node to the working tree's learner, and the other way round.
func TestNodes(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, current program) {
		// In lockstep, each mixed pair must give the bits of the release on its own.
		for _, name := range []string{"lstm", "normalizer", "counts", "pixels"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				config := runConfig(t, name)
				want := facts{}
				want.addCheckpoint(t, "the run", released.train(t, config))
				for direction, dir := range mixedRuns(t, released, current, config) {
					got := facts{}
					got.addCheckpoint(t, "the run", dir)
					for _, promise := range want.brokenBy(got) {
						t.Errorf("with %s: %s", direction, promise)
					}
				}
			})
		}
		t.Run("int8 weights and two learners", func(t *testing.T) {
			t.Parallel()
			const budget = 4096
			settings := []string{"learner.schedule=async", fmt.Sprint("steps=", budget), "cluster.weights=int8", "learner.count=2"}
			dir := trainRemotely(t, current, runConfig(t, "pixels"), settings, func(join string) {
				wait := current.start(t, "learner", "--join", join, "--timeout", "1m", "--set", "actors.count=1")
				released.run(t, "actor", "--join", join, "--count", "2", "--timeout", "1m")
				if result := wait(); result.status != 0 {
					t.Errorf("the second learner: exit status %d\n%s", result.status, result.stderr)
				}
			})
			if steps := stepsOf(t, dir); steps < budget {
				t.Errorf("the run has stalled after %d of %d steps", steps, budget)
			}
		})
		t.Run("async", func(t *testing.T) {
			t.Parallel()
			const budget = 4096
			dirs := mixedRuns(t, released, current, runConfig(t, "impala"), "learner.schedule=async", fmt.Sprint("steps=", budget))
			for direction, dir := range dirs {
				if steps := stepsOf(t, dir); steps < budget {
					t.Errorf("with %s, the run has stalled after %d of %d steps", direction, steps, budget)
				}
			}
			want, got := facts{}, facts{}
			want.addTypes(t, "join.json", readFile(t, dirs[releasedLearner], "join.json"))
			got.addTypes(t, "join.json", readFile(t, dirs[releasedNode], "join.json"))
			report(t, want.brokenBy(got))
		})
	})
}

const (
	releasedLearner = "the release's learner"
	releasedNode    = "the release's node"
)

// mixedRuns trains a config in both directions, and returns the folders by which end was the release's.
func mixedRuns(t *testing.T, released, current program, config string, settings ...string) map[string]string {
	return map[string]string{
		releasedLearner: trainWithNode(t, released, current, config, settings),
		releasedNode:    trainWithNode(t, current, released, config, settings),
	}
}

// trainWithNode trains a learner that has no actors of its own, so that all of its steps are the node's.
func trainWithNode(t *testing.T, learner, node program, config string, settings []string) string {
	return trainRemotely(t, learner, config, settings, func(join string) {
		node.run(t, "actor", "--join", join, "--count", "2", "--timeout", "1m")
	})
}

// trainRemotely calls act with the path of a learner's join file, which may not be there yet.
func trainRemotely(t *testing.T, learner program, config string, settings []string, act func(join string)) string {
	dir := filepath.Join(t.TempDir(), "run")
	remote := set("actors.count=0", "cluster.listen=127.0.0.1:0", "duration=2m")
	wait := learner.start(t, learner.pinned("train", slices.Concat([]string{"-c", config, "--out", dir}, remote, set(settings...))...)...)
	act(filepath.Join(dir, "join.json"))
	if result := wait(); result.status != 0 {
		t.Fatalf("the learner %s: exit status %d\n%s", learner.binary, result.status, result.stderr)
	}
	return dir
}

func waitForFile(t *testing.T, path string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
	t.Fatalf("%s has not been written", path)
}

func TestTheReleasesNodeIsRefusedByTheFeatureThatItLacks(t *testing.T) {
	game := []string{"env=pettingzoo", "env.id=classic/rps-v2", "env.python=" + testkit.Python(t)}
	forEachRelease(t, func(t *testing.T, released, current program) {
		for feature, settings := range map[string][]string{
			"env.tasks":   {"env.tasks={a={}, b={}}"},
			"pettingzoo":  game,
			"env.metrics": {"env=gymnasium", "env.id=FrozenLake-v1", "env.metrics=[prob]", "env.python=" + testkit.Python(t)},
			"selfplay":    append([]string{"selfplay.pool=2"}, game...),
		} {
			t.Run(feature, func(t *testing.T) {
				t.Parallel()
				settings := slices.Concat(settings, []string{"learner.schedule=async", "steps=500"})
				trainRemotely(t, current, runConfig(t, "impala"), settings, func(join string) {
					node := []string{"actor", "--join", join, "--count", "1", "--timeout", "1m"}
					if result := released.try(t, node...); result.status == 0 || !strings.Contains(result.stderr, feature) {
						t.Fatalf("the node has the exit status %d:\n%s", result.status, result.stderr)
					}
					current.run(t, node...)
				})
			})
		}
	})
}
