package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// Sizes are read by their median. Counts are read by their lower quartile, since a run often has a file
// open for a moment, to save or to keep its own account.
const (
	median        = 0.5
	lowerQuartile = 0.25
)

// tenths returns a quantile of a value over each tenth of a run, from its first update on. The first
// two are its warm-up.
func tenths[T any](samples []T, quantile float64, value func(T) int) (quantiles []int) {
	for i := range 10 {
		var values []int
		for _, s := range samples[i*len(samples)/10 : (i+1)*len(samples)/10] {
			values = append(values, value(s))
		}
		slices.Sort(values)
		quantiles = append(quantiles, values[int(quantile*float64(len(values)))])
	}
	return quantiles
}

// growth is how far any later tenth is above the first one after the warm-up.
func growth(tenths []int) int { return slices.Max(tenths[2:]) - tenths[2] }

// hasUpdated reports whether a run has recorded an update. On a busy machine, starting its envs can take minutes.
func hasUpdated(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "metrics.jsonl")) // It may not be there yet.
	return regexp.MustCompile(`"updates":[1-9]`).Match(text)
}

// soak trains to the end, and fails the test if anything has grown. It returns the last line of metrics.
func soak(t *testing.T, every time.Duration, config string, settings ...string) metrics.Line {
	type sample struct{ total, withoutFiles, kernelPSS, openFiles int }
	var samples []sample
	var peak int
	dir := t.TempDir()
	settings = append(settings, "seed=1", "metrics.every="+(5*every).String(), "checkpoint.every="+(30*every).String())
	testkit.Must(t, command(t, "setup", config, settings).Run())
	err := watch(command(t, "train", config, settings, "--out", dir), every, func(r reading) {
		peak = max(peak, r.Total())
		if len(samples) > 0 || hasUpdated(dir) {
			samples = append(samples, sample{total: r.Total(), withoutFiles: r.Total() - r.files, kernelPSS: r.kernelPSS(), openFiles: r.openFiles()})
		}
	})
	if err != nil {
		t.Error(err) // What it did until then is still of interest.
	}
	lines := slices.DeleteFunc(readMetrics(t, dir), func(l metrics.Line) bool { return l.Updates == 0 })
	if min(len(samples), len(lines)) < 10 {
		t.Fatalf("there are only %d readings and %d lines of metrics from the first update on", len(samples), len(lines))
	}
	end := last(lines)
	t.Logf("%d steps and %d updates in %.0f s; a peak of %s MiB, of %s planned", end.Steps, end.Updates, end.Seconds, mib(peak), mib(end.Memory.Planned.Total()))
	if peak > end.Memory.Planned.Total() || end.ActorRestarts > 0 {
		t.Errorf("the run has left its plan, or restarted an actor (%d times)", end.ActorRestarts)
	}

	total := tenths(samples, median, func(s sample) int { return s.total })
	check := func(name string, tenths []int, allowed int) {
		t.Logf("%s: grew by %d, and may by %d: %v", name, growth(tenths), allowed, tenths)
		if growth(tenths) > allowed {
			t.Errorf("%s is not flat", name)
		}
	}
	allowed := max(1<<20, total[2]/100)>>10 - 1
	check("PSS in KiB", tenths(samples, median, func(s sample) int { return s.total >> 10 }), allowed)
	check("PSS without files", tenths(samples, median, func(s sample) int { return s.withoutFiles >> 10 }), allowed) // Files could shrink and hide a leak.
	check("open files", tenths(samples, lowerQuartile, func(s sample) int { return s.openFiles }), 0)
	check("goroutines", tenths(lines, lowerQuartile, func(l metrics.Line) int { return l.Goroutines }), 0)
	t.Logf("the kernel's sum, beside whatever else runs: %v", tenths(samples, median, func(s sample) int { return s.kernelPSS >> 10 }))
	return end
}

// fastest are the settings that give the most steps a second with a built-in env.
var fastest = []string{"target_return=1e9", "model.hidden=[8]", "actors.envs=128", "learner.batch=128", "learner.microbatch=2560", "learner.threads=1"}

// smallCNN leaves most of the time to the envs. Its runs are also smaller, and may grow by less.
var smallCNN = []string{"model.channels=[16]", "model.kernels=[8]", "model.strides=[8]", "model.hidden=[32]", "learner.threads=1"}

func TestAShortRunIsFlat(t *testing.T) {
	if *full {
		t.Skip("the long runs take its place")
	}
	t.Parallel()
	// Its memory takes about six seconds to settle, which must lie within the warm-up.
	soak(t, 20*time.Millisecond, "cartpole.hcl", append(fastest, "steps=1e12", "duration=30s")...)
}

// soakLeaking holds a run whose simulators leak to its limit, and to a flat size between their replacements.
func soakLeaking(t *testing.T) {
	settings := simulator(t, "Leaking", "env.kwargs.into=simulator", "actors.count=2", "actors.envs=2", "steps=1e12", "duration=10m")
	limit := planOf(t, "cartpole.hcl", settings).HostBytes + 150<<20
	var readings []reading
	dir := t.TempDir()
	train := command(t, "train", "cartpole.hcl", append(settings, fmt.Sprintf("memory.limit=%dB", limit)), "--out", dir)
	testkit.Must(t, watch(train, 100*time.Millisecond, func(r reading) { readings = append(readings, r) }))

	peaks := tenths(readings, 0.9999, func(r reading) int { return r.Total() })
	processes := tenths(readings, median, func(r reading) int { return len(r.processes) })
	learner := tenths(readings, median, func(r reading) int { return r.Learner })
	restarts := last(readMetrics(t, dir)).ActorRestarts
	t.Logf("%d replacements; a peak of %s MiB under a limit of %s; the learner grew by %d KiB; processes: %v",
		restarts, mib(slices.Max(peaks)), mib(limit), growth(learner)>>10, processes)
	if restarts < 10 || slices.Max(peaks) > limit || growth(processes) > 0 || growth(learner) > 1<<20 {
		t.Fail()
	}
}

func TestLongRunsAreFlat(t *testing.T) {
	if !*full {
		t.Skip("`make soak` runs these")
	}
	for name, run := range map[string]func(*testing.T){
		"atari":    func(t *testing.T) { soak(t, time.Second, "atari-throughput.hcl", append(smallCNN, "steps=1e6")...) },
		"built-in": func(t *testing.T) { soak(t, time.Second, "cartpole.hcl", append(fastest, "steps=500e6")...) },
		"coinrun":  func(t *testing.T) { soak(t, time.Second, "coinrun-counts.hcl", append(smallCNN, "steps=2e6")...) },
		"leaking":  soakLeaking,
		"throttled": func(t *testing.T) {
			// A run's rate with a quick learner is the least that its actors can do.
			dir := t.TempDir()
			testkit.Must(t, command(t, "train", "heavy-envs.hcl", []string{"steps=10000"}, "--out", dir).Run())
			free := last(readMetrics(t, dir)).StepsPerSecond
			slow := soak(t, time.Second, "heavy-envs.hcl", "duration=10m", "learner.batch=2", "learner.queue=10",
				"algorithm=ppo", "algorithm.epochs=500", "algorithm.minibatch=40", "learner.threads=1")
			t.Logf("%.1f steps/s, against %.0f with a quick learner", slow.StepsPerSecond, free)
			if slow.StepsPerSecond > free/100 {
				t.Error("the learner was not slow enough")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}
}
