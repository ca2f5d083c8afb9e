package e2e_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/testkit"
)

// simulator returns the settings of an env of simulators.py.
func simulator(t *testing.T, class string, more ...string) []string {
	return inPython(t, "Relay", append([]string{"env.factory=simulators:" + class}, more...)...)
}

// mark is in the environment of all that a command starts, so that a test finds it wherever it has gone.
type mark string

func (r *training) marked() mark {
	m := mark("IMPALA_TEST_MARK=" + rand.Text())
	r.cmd.Env = append(r.cmd.Environ(), string(m))
	return m
}

// runs reports whether a process's command line has some text.
func runs(pid int, text string) bool {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return err == nil && strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), text)
}

// find returns the live processes whose command lines have some text.
func (m mark) find(text string) (pids []int) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		environment, _ := p.Environ()
		if slices.Contains(environment, string(m)) && runs(p.PID, text) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func (m mark) simulators() []int { return m.find("signal.SIG_IGN") }

func (m mark) checkGone(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); len(m.find("")) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("these are left after 10 s:", m.find(""))
		}
	}
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // The end of one may have ended another.
	}
}

func TestNothingOutlivesACommandHoweverItEnds(t *testing.T) {
	t.Parallel()
	settings := alone(simulator(t, "Simulated")...)
	trained := train(t, t.TempDir(), append(settings, "steps=100")...)
	trained.exits(0, "saved")

	commands := map[string][]string{
		"train": append([]string{"train", "--set", "actors.max_restarts=0"}, endless(settings)...),
		"plan":  append([]string{"plan", "--set", "env.kwargs.start_seconds=60"}, endless(settings)...),
		"check": append([]string{"check", "--duration", "1h"}, endless(settings)...),
		"eval":  {"eval", trained.dir, "--episodes", "1000000"},
	}
	for command, args := range commands {
		for name, victims := range map[string]func(*training, mark) []int{
			"it":                 func(r *training, _ mark) []int { return []int{r.cmd.Process.Pid} },
			"its group":          func(r *training, _ mark) []int { return []int{-r.cmd.Process.Pid} },
			"a keeper":           func(_ *training, m mark) []int { return m.find(host.KeeperName)[:1] },
			"all that is impala": func(_ *training, m mark) []int { return m.find("impala") },
		} {
			t.Run(command+", "+name, func(t *testing.T) {
				t.Parallel()
				r := newProcess(t, "", args)
				r.cmd.Dir = t.TempDir()
				m := r.marked()
				r.start()
				if command != "plan" {
					r.awaitLog("the env runs in Python")
				}
				r.await("a simulator runs", func() bool { return len(m.simulators()) > 0 })
				signalAll(victims(r, m), syscall.SIGKILL)
				m.checkGone(t)
			})
		}
	}
	for _, args := range [][]string{append([]string{"plan"}, endless(settings)...), {"eval", trained.dir, "--episodes", "2"}, {"export", trained.dir, "-o", t.TempDir(), "--episodes", "2"}} {
		r := newProcess(t, "", args)
		m := r.marked()
		r.start().exits(0, "")
		if left := m.find(""); len(left) > 0 {
			t.Errorf("%s has left %v", args[0], left)
		}
	}
}

func TestTheSimulatorsOfAReplacedWorkerEndWithIt(t *testing.T) {
	t.Parallel()
	const simulatorBytes = 60 << 20
	r := prepare(t, t.TempDir(), alone(simulator(t, "Simulated", "env.kwargs.mib=60")...)...)
	m := r.marked()
	r.start()
	for _, victim := range []string{"impala_worker.py", "actor-process", host.KeeperName} {
		r.awaitUpdates(20)
		old := m.simulators()
		if len(old) != 1 || r.latest().Memory.Actual.Workers < simulatorBytes {
			t.Fatalf("the simulators are %v, and the account is %v", old, r.latest().Memory)
		}
		restarts := r.latest().ActorRestarts
		signalAll(m.find(victim), syscall.SIGKILL)
		r.await("the actor is restarted", func() bool { return r.latest().ActorRestarts > restarts })
		if alive(old[0]) {
			t.Fatal("the simulator has outlived", victim)
		}
	}
	r.stop("saved")
	m.checkGone(t)
}

func TestWhatAnEnvInGoHasDetachedEndsWithItsActor(t *testing.T) {
	t.Parallel()
	r := prepare(t, t.TempDir(), alone("env=faulty", "env.fault=daemon")...)
	m := r.marked()
	r.start().awaitUpdates(5)
	old := m.find("sleep 300")
	signalAll(m.find("actor-process"), syscall.SIGKILL)
	r.await("the actor is restarted", func() bool { return r.latest().ActorRestarts > 0 })
	if len(old) != 1 || alive(old[0]) {
		t.Fatal("the daemons were", old)
	}
	r.await("it has another", func() bool { return len(m.find("sleep 300")) > 0 })
	r.signal(syscall.SIGKILL)
	m.checkGone(t)
}

func TestAProcessFromBeforeTheExecIsNotTheRuns(t *testing.T) {
	t.Parallel()
	r := prepare(t, t.TempDir(), alone("env=faulty", "env.fault=slow")...)
	// Its grandchild becomes an orphan during the run.
	r.cmd.Path, r.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `(sleep 301 & sleep 1) >/dev/null 2>&1 & sleep 302 >/dev/null 2>&1 & exec "$@"`, "sh"}, r.cmd.Args...)
	m := r.marked()
	defer func() { signalAll(m.find("sleep 30"), syscall.SIGKILL) }()
	r.start().awaitUpdates(1)
	r.await("the orphan's parent has ended", func() bool { return len(m.find("sleep 1")) == 0 })
	signalAll(m.find("actor-process"), syscall.SIGKILL)
	r.await("the actor is restarted", func() bool { return r.latest().ActorRestarts > 0 })
	r.stop("saved")
	if left := m.find("sleep 30"); len(left) != 2 {
		t.Error("of two strangers, these are left:", left)
	}
}

func TestAsPID1ItReapsTheOrphans(t *testing.T) {
	t.Parallel()
	unshare := []string{"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"}
	path, err := exec.LookPath(unshare[0])
	if err != nil || exec.Command(path, append(unshare[1:], "true")...).Run() != nil {
		testkit.Lacking(t, "permission to make a PID namespace")
	}
	r := prepare(t, t.TempDir(), alone(simulator(t, "Simulated")...)...)
	r.cmd.Path, r.cmd.Args = path, append(unshare, r.cmd.Args...)
	m := r.marked()
	r.start().awaitUpdates(5)
	signalAll(m.find("actor-process"), syscall.SIGKILL)
	r.await("the actor is restarted", func() bool { return r.latest().ActorRestarts > 0 })
	r.awaitUpdates(5)
	r.await("it has one child", func() bool {
		processes := r.tree.Snapshot()
		first := processes[1].PID
		return len(slices.DeleteFunc(processes, func(p host.Process) bool { return p.Parent != first })) == 1
	})
}

func TestEnvsAreClosedOrTheLogSaysHowManyWereNot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		seconds, timeout string
		everyProcess     bool
		says             string
	}{
		"slowly":                       {seconds: "0.7", timeout: "8s"},
		"when every process is asked":  {seconds: "0.7", timeout: "8s", everyProcess: true},
		"too slowly for their timeout": {seconds: "2", timeout: "3s", says: "3 of a worker's 4 envs were not closed in time; actors.close_timeout allows more"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := filepath.Join(t.TempDir(), "log")
			r := prepare(t, t.TempDir(), simulator(t, "SlowToClose", "env.kwargs.log="+log, "env.kwargs.seconds="+c.seconds, "actors.close_timeout="+c.timeout)...)
			m := r.marked()
			r.start().awaitUpdates(5)
			r.await("both actors have their envs", func() bool {
				text, _ := os.ReadFile(log)
				return strings.Count(string(text), "opened") == 2+2*4 // the probe has two
			})
			r.awaitUpdates(5)
			if c.everyProcess {
				signalAll(slices.DeleteFunc(m.find(""), func(pid int) bool { return pid == r.cmd.Process.Pid }), syscall.SIGTERM)
			}
			r.stop(c.says)
			text, err := os.ReadFile(log)
			testkit.Must(t, err)
			opened, closed := strings.Count(string(text), "opened"), strings.Count(string(text), "closed")
			if c.says == "" && (opened != closed || r.summary().ActorRestarts > 0 || strings.Contains(r.log.String(), "restarting")) {
				t.Errorf("%d of %d envs were closed, with %d restarts", closed, opened, r.summary().ActorRestarts)
			}
		})
	}
}

// sharedFiles returns a prefix for files in /dev/shm, and a function that lists them.
func sharedFiles(t *testing.T) (prefix string, list func() []string) {
	prefix = "impala-test-" + rand.Text()
	list = func() []string {
		paths, _ := filepath.Glob(filepath.Join(host.SharedMemoryFolder, prefix+"*"))
		return paths
	}
	t.Cleanup(func() {
		for _, path := range list() {
			testkit.Must(t, os.Remove(path))
		}
	})
	return prefix, list
}

// The cases take turns, since the files that one closes at once could be anybody's to another.
func TestALeakOutsideTheWorkersOwnMemoryStaysUnderTheLimit(t *testing.T) {
	t.Parallel()
	for into, says := range map[string]string{
		"simulator":    "its env worker (python",
		"mapping":      "its env worker (python",
		"open file":    "what its envs keep in /dev/shm keeps growing",
		"closed files": "of files in /dev/shm",
	} {
		t.Run(into, func(t *testing.T) {
			prefix, list := sharedFiles(t)
			settings, limit := limited(t, 80<<20, alone(simulator(t, "Leaking", "env.kwargs.into="+into, "env.kwargs.prefix="+prefix)...))
			r := train(t, t.TempDir(), settings...)
			r.awaitUpdates(1)
			bystander := filepath.Join(host.SharedMemoryFolder, prefix+"-bystander")
			testkit.Must(t, os.WriteFile(bystander, []byte("mine"), 0o600))
			if into == "closed files" { // They are not certainly the worker's, so nothing gives them back.
				r.exits(1, says)
				r.checkSaved("failed")
			} else {
				r.await("two actors have been replaced", func() bool { return r.latest().ActorRestarts >= 2 })
				r.stop(says)
			}
			if peak := r.peakMemory(); peak > limit || peak < limit-80<<20 {
				t.Errorf("the peak is %d, under a limit of %d", peak, limit)
			}
			if left := list(); !slices.Contains(left, bystander) || into == "open file" && len(left) > 2 {
				t.Error("these files are left:", left)
			}
		})
	}
}

func TestAProbeFindsWhatIsTakenOnceEvenNearTheLimit(t *testing.T) {
	t.Parallel()
	plan := func(settings ...string) *training {
		return newProcess(t, "", append([]string{"plan"}, endless(append(settings, "actors.count=1"))...)).start()
	}
	plan(simulator(t, "Late", "memory.limit=260MiB")...).exits(0, "")
	plan(simulator(t, "Simulated", "env.kwargs.mib=150", "memory.limit=300MiB")...).exits(2, "memory.limit allows 300 MiB")
}

func TestEveryCommandKeepsToTheMemoryLimit(t *testing.T) {
	t.Parallel()
	settings, limit := limited(t, 20<<20, simulator(t, "Simulated", "env.kwargs.mib=50", "actors.count=1", "actors.envs=2", "steps=200"))
	trained := train(t, t.TempDir(), settings...)
	trained.exits(0, "saved")

	r := newProcess(t, "", []string{"eval", trained.dir, "--episodes", "6"})
	m := r.marked()
	most := 0
	for r.start(); alive(r.cmd.Process.Pid); time.Sleep(5 * time.Millisecond) {
		bytes := 0
		for _, pid := range m.find("") {
			pss := host.ReadPSS(pid)
			bytes += pss.Private + pss.Files + pss.Shared
		}
		most = max(most, bytes)
	}
	if r.exits(0, ""); most > limit || most < 100<<20 {
		t.Errorf("the evaluation has taken %d bytes, under a limit of %d", most, limit)
	}

	newProcess(t, "", []string{"eval", trained.dir, "--set", "memory.limit=70MiB"}).start().exits(2, "an evaluation with one env at a time needs")
	tooMany := endless(append(settings, "actors.envs=8"))
	newProcess(t, "", append([]string{"check"}, tooMany...)).start().exits(2, "a check of one actor's 8 envs (actors.envs) needs")

	leaking, limit := limited(t, 40<<20, alone(simulator(t, "Leaking", "env.kwargs.into=mapping")...))
	check := newProcess(t, "", append([]string{"check", "--duration", "1h"}, endless(leaking)...))
	check.start().exits(1, fmt.Sprintf("memory.limit allows %s", arena.Size(limit)))
}
