package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
)

// inPython returns the settings for an env of testdata/envs/troubled.py.
func inPython(t *testing.T, class string, more ...string) []string {
	folder, err := filepath.Abs(filepath.Join("testdata", "envs"))
	testkit.Must(t, err)
	return append([]string{"env=gymnasium", "env.factory=troubled:" + class, "env.path=" + folder, "env.python=" + testkit.Python(t), "env.workers=1"}, more...)
}

// alone adds the settings of a run with one actor of one env.
func alone(settings ...string) []string {
	return append([]string{"actors.count=1", "actors.envs=1", "learner.batch=1", "metrics.every=50ms"}, settings...)
}

// actorsAndWorkers returns the actors of a process, and their workers.
func (r *training) actorsAndWorkers() (actors, workers []int) {
	var keepers []int
	for _, p := range r.tree.Snapshot() {
		switch {
		case p.State == 'Z' || p.Branch == 0:
		case p.Branch == p.PID && p.Name == "impala-actor":
			actors = append(actors, p.PID)
		case slices.Contains(actors, p.Parent) && p.Name == host.KeeperName:
			keepers = append(keepers, p.PID)
		case slices.Contains(keepers, p.Parent) && runs(p.PID, "impala_worker.py"): // and is no simulator that it has adopted
			workers = append(workers, p.PID)
		}
	}
	return actors, workers
}

// verifyCheckpoints returns the counters of the newest.
func (r *training) verifyCheckpoints() (newest learner.Progress) {
	r.t.Helper()
	if len(r.checkpoints()) == 0 {
		r.t.Fatal("there is no checkpoint")
	}
	for _, path := range r.checkpoints() {
		f, err := checkpoint.Open(path)
		if err != nil {
			r.t.Fatal("a checkpoint is unreadable:", err)
		}
		var saved learner.Progress
		testkit.Must(r.t, json.Unmarshal([]byte(f.State), &saved))
		testkit.Must(r.t, f.Close())
		if saved.Steps >= newest.Steps {
			newest = saved
		}
	}
	return newest
}

// With one actor, every update after a fault shows that it has been replaced and has its slots again.
func TestWhatIsKilledOrFrozenAtWorkIsReplacedAndUsesUpNoRestarts(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"beside the learner", "on a node"} {
		for _, schedule := range []string{"async", "lockstep"} {
			t.Run(place+", "+schedule, func(t *testing.T) {
				t.Parallel()
				settings := alone(inPython(t, "Relay", "actors.timeout=1s", "actors.max_restarts=1", "learner.schedule="+schedule)...)
				if place == "on a node" {
					settings = append(settings, "actors.count=0", "cluster.listen=127.0.0.1:0")
				}
				r := train(t, t.TempDir(), settings...)
				owner := r
				if place == "on a node" {
					owner = r.node()
				}
				r.awaitUpdates(10)
				for i, fault := range []struct {
					worker bool
					signal syscall.Signal
					log    string
				}{
					{false, syscall.SIGSTOP, "impala-actor (pid %d) has been stopped"},
					{true, syscall.SIGKILL, "the Python worker (pid %d) failed: signal: killed"},
					{true, syscall.SIGSTOP, "(pid %d) has been stopped"},
					{true, syscall.SIGTERM, "the Python worker (pid %d) failed: exit status 143"},
				} {
					actors, workers := owner.actorsAndWorkers()
					victim := actors[0]
					if fault.worker {
						victim = workers[0]
					}
					testkit.Must(t, syscall.Kill(victim, fault.signal))
					owner.awaitLog(fmt.Sprintf(fault.log, victim))
					r.await("the restart is counted", func() bool { return r.latest().ActorRestarts > int64(i) })
					r.awaitUpdates(10)
					if alive(actors[0]) || alive(workers[0]) {
						t.Fatal("a process is left behind")
					}
				}
				r.stop("saved")
				r.verifyEpisodes(wholeRelay)
			})
		}
	}
}

func TestAnEnvThatKeepsHangingOrCrashingEndsTheRun(t *testing.T) {
	t.Parallel()
	inGo := func(fault string, after int) func(*testing.T) []string {
		return func(*testing.T) []string {
			return []string{"env=faulty", "env.fault=" + fault, "env.pause=1h", fmt.Sprint("env.after=", after), "actors.timeout=100ms"}
		}
	}
	python := func(fault string, after int, timeout string) func(*testing.T) []string {
		return func(t *testing.T) []string {
			return inPython(t, "Faulty", "env.kwargs.fault="+fault, fmt.Sprint("env.kwargs.after=", after), "actors.timeout="+timeout)
		}
	}
	for name, c := range map[string]struct {
		settings func(*testing.T) []string
		says     string
	}{
		"it hangs at its start":     {inGo("hang", 0), "2 times in a row (actors.max_restarts is 1), the last time with the watchdog's verdict: it is stuck: no step for 2s"},
		"it hangs in a step":        {inGo("hang", 50), "the last time with the watchdog's verdict: it is frozen"},
		"it loops in a step":        {inGo("spin", 50), "the last time with the watchdog's verdict: it is"},
		"Python hangs at its start": {python("hang", 0, "100ms"), "it has not started within 4s (40 times actors.timeout)"},
		"Python hangs in a step":    {python("hang", 50, "500ms"), "the last time with the watchdog's verdict: it is frozen"},
		"Python crashes":            {python("crash", 50, "1m"), `troubled.py", line`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			train(t, t.TempDir(), alone(append(c.settings(t), "actors.max_restarts=1")...)...).exits(1, c.says)
		})
	}
}

func TestAnEnvThatIsOnlySlowIsLeftToWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings []string
		restarts bool
	}{
		"an unroll outlasts the timeout":   {[]string{"env.fault=slow", "env.pause=50ms", "learner.unroll=20"}, false},
		"it computes through longer steps": {[]string{"env.fault=spin", "env.pause=700ms", "learner.unroll=1"}, false},
		"it sleeps through longer steps":   {[]string{"env.fault=slow", "env.pause=800ms", "learner.unroll=1"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := train(t, t.TempDir(), alone(append(c.settings, "env=faulty", "env.after=1", "actors.timeout=400ms", "steps=2")...)...)
			if c.restarts { // each life gives one step, until the timeout has backed off
				r.awaitLog("it is frozen")
			}
			r.exits(0, "saved")
			if r.summary().ActorRestarts > 0 != c.restarts {
				t.Errorf("%d restarts", r.summary().ActorRestarts)
			}
		})
	}
}

// limited adds a limit of so much more than the plan.
func limited(t *testing.T, room int, settings []string) (_ []string, limit int) {
	output, err := exec.Command("impala", append([]string{"plan", "--json"}, endless(settings)...)...).Output()
	testkit.Must(t, err)
	var plan struct {
		Bytes int `json:"host_bytes"`
	}
	testkit.Must(t, json.Unmarshal(output, &plan))
	return append(settings, fmt.Sprintf("memory.limit=%dB", plan.Bytes+room)), plan.Bytes + room
}

func (r *training) peakMemory() (peak int) {
	for text := range strings.Lines(r.read("metrics.jsonl")) {
		var line metrics.Line
		testkit.Must(r.t, json.Unmarshal([]byte(text), &line))
		peak = max(peak, *line.MemoryBytes)
	}
	return peak
}

func TestALeakIsNamedAndReplacedBeforeTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"Go", "Python"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			env := []string{"env=faulty", "env.fault=leak", "env.after=1"}
			if language == "Python" {
				env = inPython(t, "Faulty", "env.kwargs.fault=leak", "env.kwargs.after=1")
			}
			settings, limit := limited(t, 64<<20, alone(append(env, "actors.max_restarts=1")...))
			r := train(t, t.TempDir(), settings...)
			r.awaitUpdates(1)
			actors, workers := r.actorsAndWorkers()
			r.await("two actors have been replaced", func() bool { return r.latest().ActorRestarts >= 2 })
			r.awaitUpdates(1)
			r.stop("saved")
			culprit := fmt.Sprintf(`its own process \(impala-actor, pid %d\)`, actors[0])
			if language == "Python" {
				culprit = fmt.Sprintf(`its env worker \(python\S*, pid %d\)`, workers[0])
			}
			if !regexp.MustCompile(culprit+" keeps growing").MatchString(r.log.String()) || r.peakMemory() >= limit {
				t.Errorf("the log does not name %s, or the peak of %d bytes is not below %d", culprit, r.peakMemory(), limit)
			}
		})
	}
}

func TestARunThatOutgrowsItsPlanSavesStopsAndResumesWithMoreMemory(t *testing.T) {
	t.Parallel()
	cue := filepath.Join(t.TempDir(), "cue")
	env := alone("env=faulty", "env.fault=glut", "env.cue="+cue)
	settings, _ := limited(t, 48<<20, env)
	r := train(t, t.TempDir(), settings...)
	r.awaitUpdates(5)
	testkit.Must(t, os.WriteFile(cue, nil, 0o644))
	testkit.Must(t, syscall.Kill(r.actor(), syscall.SIGKILL))
	r.exits(1, "the run has outgrown its memory plan")
	stopped := r.summary()
	if saved := r.verifyCheckpoints(); saved.Steps != stopped.Steps || !regexp.MustCompile(`memory.limit allows .*actors [3-7]\d\.\d MiB of`).MatchString(stopped.Error) {
		t.Fatalf("it saved step %d, and ended with %+v", saved.Steps, stopped)
	}

	settings, _ = limited(t, 256<<20, env)
	r = train(t, r.dir, settings...)
	r.await("it takes as much again", func() bool { return r.latest().Steps > stopped.Steps+100 })
	glutted := r.latest().Seconds
	r.await("the guard has had some looks", func() bool { return r.latest().Seconds > glutted+1 })
	r.stop("resuming")
	if r.summary().ActorRestarts != stopped.ActorRestarts {
		t.Errorf("the resumed run ended with %+v", r.summary())
	}
}

func TestARunThatKeepsToItsPlanIsNotStoppedUnderAMemoryLimitEqualToIt(t *testing.T) {
	t.Parallel()
	// A large learner, all of whose memory an actor shows as its own while it is being started.
	settings, _ := limited(t, 0, []string{"env=relay", "exploration.lifetime=0.01", "exploration.lifetime_entries=4194304", "checkpoint.every=1s"})
	r := train(t, t.TempDir(), settings...)
	const kills = 6
	for i := range int64(kills) {
		r.awaitUpdates(20)
		testkit.Must(t, syscall.Kill(r.actors()[0], syscall.SIGKILL))
		r.await("it is restarted", func() bool { return r.latest().ActorRestarts > i })
	}
	r.awaitLog("saved")
	if summary := r.interrupt(r.cmd.Process.Pid, syscall.SIGINT); summary.ActorRestarts != kills {
		t.Errorf("%d restarts", summary.ActorRestarts)
	}
}

// The learner takes nothing from the queue in that time, so this is also a signal with the actors waiting.
func TestCtrlCBreaksOffAPPOUpdateOfManyMinutes(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), "algorithm=ppo", "algorithm.epochs=10000", "learner.unroll=2048", "metrics.every=1h")
	tree := host.NewProcessTree(r.cmd.Process.Pid)
	r.actors()
	idle := tree.Snapshot()[0].Ticks
	r.await("the learner computes", func() bool { return tree.Snapshot()[0].Ticks > idle+40 })
	r.interrupt(r.cmd.Process.Pid, syscall.SIGINT)
	if saved := r.verifyCheckpoints(); saved.Updates != 0 || saved.Averaged == 0 {
		t.Errorf("the signal did not come in the first update: %+v", saved)
	}
}

func TestASignalEndsALearnerWithNoNodeAndANodeWithNoLearner(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote()...)
	r.awaitLog("nodes can join")
	r.stop("saved")
	if r.verifyCheckpoints().Steps != 0 {
		t.Error("it has learned without an actor")
	}

	r = train(t, r.dir, remote()...)
	node := r.node()
	r.awaitNodes(1)
	actor := node.actor()
	r.stop("saved")
	node.awaitLog("no learner")
	node.stop("")
	if alive(actor) {
		t.Error("the node's actor is left behind")
	}
}

// smallDisk returns a folder of 2 MiB, which is mounted in a namespace of its own, and a way to remount it.
func smallDisk(t *testing.T) (dir string, remount func(options string)) {
	point := t.TempDir()
	const script = `mount -t tmpfs -o size=2m disk "$0" && while echo mounted && read options; do mount -o "remount,$options" disk "$0" || exit; done`
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, point)
	in, err := holder.StdinPipe()
	testkit.Must(t, err)
	out, err := holder.StdoutPipe()
	testkit.Must(t, err)
	answers := bufio.NewScanner(out)
	if holder.Start() == nil {
		t.Cleanup(func() { _, _ = in.Close(), holder.Wait() })
	}
	if !answers.Scan() {
		testkit.Lacking(t, "the unshare command, or the right to a mount namespace")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, point), func(options string) {
		if _, err := fmt.Fprintln(in, options); err != nil || !answers.Scan() {
			t.Fatal("the disk cannot be remounted as", options)
		}
	}
}

func TestAFullOrReadOnlyDiskIsNamedAndSparesTheCheckpoints(t *testing.T) {
	t.Parallel()
	disk, remount := smallDisk(t)
	// Whichever is written first finds the disk full.
	for _, often := range []string{"checkpoint", "metrics"} {
		r := train(t, filepath.Join(disk, "run"), "env=relay")
		r.awaitUpdates(5)
		r.stop("saved")
		before := r.verifyCheckpoints()

		r = train(t, r.dir, "env=relay", "metrics.every=1h", "checkpoint.every=1h", often+".every=20ms")
		r.awaitLog("resources")
		filler, err := os.Create(filepath.Join(disk, "filler"))
		testkit.Must(t, err)
		eventually(t, "the run ends", func() bool {
			_, _ = filler.Write(make([]byte, 2<<20)) // as much as fits
			return !alive(r.cmd.Process.Pid)
		})
		testkit.Must(t, filler.Close())
		r.exits(1, "no space left on device")
		if after := r.verifyCheckpoints(); after.Steps < before.Steps {
			t.Errorf("the newest checkpoint went from step %d to %d", before.Steps, after.Steps)
		}
		testkit.Must(t, os.Remove(filler.Name()))
	}

	remount("ro")
	r := train(t, filepath.Join(disk, "run"), "env=relay")
	r.exits(1, "read-only file system")
	train(t, filepath.Join(disk, "new"), "env=relay").exits(1, "read-only file system")
	newProcess(t, "", []string{"eval", r.dir}).start().exits(0, "")

	remount("rw")
	r = train(t, r.dir, "env=relay")
	r.awaitUpdates(20)
	r.stop("resuming")
	testkit.Must(t, testkit.CheckRising(r.read("metrics.jsonl"), r.read("episodes.csv")))
}
