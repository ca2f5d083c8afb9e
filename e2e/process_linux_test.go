package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/testkit"
)

// training is a run or a node in the background, in a process group of its own.
type training struct {
	t    *testing.T
	cmd  *exec.Cmd
	dir  string
	log  syncBuffer
	tree *host.ProcessTree
}

// syncBuffer is a log that can be read while it is written.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *syncBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *syncBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// train starts a run that would go on for ever.
func train(t *testing.T, dir string, settings ...string) *training {
	return prepare(t, dir, settings...).start()
}

// endless returns the flags of a small run that never finishes.
func endless(settings []string) []string {
	args := []string{"-c", "cartpole.hcl"}
	for _, s := range append([]string{"steps=1e15", "target_return=1e9", "metrics.every=20ms", "actors.envs=4", "learner.batch=8"}, settings...) {
		args = append(args, "--set", s)
	}
	return args
}

func prepare(t *testing.T, dir string, settings ...string) *training {
	return newProcess(t, dir, append([]string{"train", "--out", dir, "--resume"}, endless(settings)...))
}

func newProcess(t *testing.T, dir string, args []string) *training {
	r := &training{t: t, cmd: exec.CommandContext(t.Context(), "impala", args...), dir: dir}
	r.cmd.Stderr, r.cmd.SysProcAttr = &r.log, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return r
}

func (r *training) start() *training {
	testkit.Must(r.t, r.cmd.Start())
	r.tree = host.NewProcessTree(r.cmd.Process.Pid)
	r.t.Cleanup(func() {
		_ = r.cmd.Wait()
		if r.t.Failed() {
			r.t.Log(&r.log)
		}
	})
	return r
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func (r *training) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(text)
}

// latest returns the last whole line of metrics.
func (r *training) latest() (line metrics.Line) {
	file, err := os.Open(filepath.Join(r.dir, "metrics.jsonl"))
	if err != nil {
		return line
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	tail := make([]byte, min(end, 8<<10))
	n, _ := file.ReadAt(tail, end-int64(len(tail)))
	if lines := strings.Split(string(tail[:n]), "\n"); len(lines) > 2 || len(lines) == 2 && n == int(end) {
		testkit.Must(r.t, json.Unmarshal([]byte(lines[len(lines)-2]), &line))
	}
	return line
}

// await is eventually, for a process that must not end in the meantime.
func (r *training) await(what string, holds func() bool) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		r.t.Helper()
		ended, held := !alive(r.cmd.Process.Pid), holds()
		if ended && !held {
			r.t.Fatal("it ended before", what)
		}
		return held
	})
}

func (r *training) awaitUpdates(n int64) {
	r.t.Helper()
	from := r.latest().Updates
	r.await("it learns", func() bool { return r.latest().Updates >= from+n })
}

func (r *training) awaitLog(text string) {
	r.t.Helper()
	r.await("it logs "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func (r *training) checkpoints() []string {
	saved, _ := filepath.Glob(filepath.Join(r.dir, "checkpoints", "step-*"))
	return saved
}

// liveStat returns false for a process that has exited, whether or not its parent has waited for it.
func liveStat(pid int) (procfs.ProcStat, bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, false
	}
	stat, err := process.Stat()
	return stat, err == nil && stat.State != "Z"
}

func alive(pid int) bool {
	_, live := liveStat(pid)
	return live
}

func children(parents ...int) (pids []int) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		stat, live := liveStat(process.PID)
		if live && slices.Contains(parents, stat.PPID) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func (r *training) actors() (pids []int) {
	eventually(r.t, "both actors run", func() bool {
		pids = children(r.cmd.Process.Pid)
		return len(pids) == 2
	})
	return pids
}

// end sends a signal, and checks the exit status and that no process is left.
func (r *training) end(pid int, signal syscall.Signal, status int) {
	r.t.Helper()
	actors := r.actors()
	tree := append(children(actors...), actors...)
	testkit.Must(r.t, syscall.Kill(pid, signal))
	_ = r.cmd.Wait()
	if r.cmd.ProcessState.ExitCode() != status {
		r.t.Fatalf("it ended with %v, want the status %d", r.cmd.ProcessState, status)
	}
	for _, pid := range tree {
		eventually(r.t, "its processes are gone", func() bool { return !alive(pid) })
	}
}

func (r *training) interrupt(pid int, signal syscall.Signal) metrics.Summary {
	r.t.Helper()
	r.end(pid, signal, 128+int(signal))
	summary := r.summary()
	if saved := r.read(fmt.Sprintf("checkpoints/step-%d.safetensors", summary.Steps)); summary.Status != metrics.Interrupted || saved == "" {
		r.t.Errorf("the status is %q, and the last step's checkpoint has %d bytes", summary.Status, len(saved))
	}
	return summary
}

func TestASignalSavesAndLeavesNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		for _, target := range []int{1, -1} { // the process, and its group
			r := train(t, t.TempDir())
			r.awaitUpdates(5)
			if summary := r.interrupt(target*r.cmd.Process.Pid, signal); summary.ActorRestarts != 0 {
				t.Errorf("%v restarted %d actors", signal, summary.ActorRestarts)
			}
		}
	}
}

func TestASignalEndsARunWhoseEnvsHang(t *testing.T) {
	r := train(t, t.TempDir(), "env=faulty", "env.fault=hang", "actors.close_timeout=500ms")
	r.actors()
	r.interrupt(r.cmd.Process.Pid, syscall.SIGTERM)
	r.awaitLog("up to 4 envs were not closed in time")
}

func TestASecondCtrlCEndsARunThatIsStillClosingItsEnvs(t *testing.T) {
	r := train(t, t.TempDir(), "env=faulty", "env.fault=hang", "actors.close_timeout=2s")
	r.actors()
	r.signal(syscall.SIGTERM)
	r.awaitLog("saved")
	time.Sleep(200 * time.Millisecond) // a signal soon after another counts as the same one
	r.end(r.cmd.Process.Pid, syscall.SIGINT, 128+int(syscall.SIGINT))
}

func TestKilledActorsAreReplaced(t *testing.T) {
	r := train(t, t.TempDir(), "actors.max_restarts=100")
	const kills = 12
	for i := range kills {
		r.awaitUpdates(50)
		victim := r.actors()[i%2]
		testkit.Must(t, syscall.Kill(victim, syscall.SIGKILL))
		eventually(t, "it is restarted", func() bool { return r.latest().ActorRestarts > int64(i) })
	}
	r.awaitUpdates(50)
	if summary := r.interrupt(r.cmd.Process.Pid, syscall.SIGINT); summary.ActorRestarts != kills {
		t.Errorf("%d restarts", summary.ActorRestarts)
	}
}

func TestAKilledLearnerTakesItsChildrenAlongAndResumes(t *testing.T) {
	dir := t.TempDir()
	for range 5 {
		r := train(t, dir, "checkpoint.every=1ns") // so that most kills land in a save
		r.awaitUpdates(20)
		testkit.Must(t, syscall.Kill(r.actors()[0], syscall.SIGSTOP))
		r.end(r.cmd.Process.Pid, syscall.SIGKILL, -1)
	}
	r := train(t, dir)
	r.awaitUpdates(20)
	r.interrupt(r.cmd.Process.Pid, syscall.SIGINT)
	testkit.Must(t, testkit.CheckRising(r.read("metrics.jsonl"), r.read("episodes.csv")))
	if log := r.log.String(); !strings.Contains(log, "resuming") || strings.Contains(log, "damaged") {
		t.Error("it did not resume from the last save")
	}
}

func TestAFailedLastSaveIsReportedBesideItsCause(t *testing.T) {
	// No episode ends, so no best checkpoint takes the folder's name first.
	r := train(t, t.TempDir(), "actors.max_restarts=0", "env=synthetic", "env.episode_length=1e9")
	r.awaitUpdates(1)
	testkit.Must(t, os.WriteFile(filepath.Join(r.dir, "checkpoints"), nil, 0o644))
	r.end(r.actors()[0], syscall.SIGKILL, 1)
	if summary := r.read("summary.json"); !strings.Contains(summary, "signal: killed") || !strings.Contains(summary, "steps are not saved") {
		t.Errorf("the summary is %s", summary)
	}
}

func TestAFolderTakesOneRunAtATime(t *testing.T) {
	first := train(t, t.TempDir())
	first.awaitUpdates(1)
	second := train(t, first.dir)
	_ = second.cmd.Wait()
	if second.cmd.ProcessState.ExitCode() != 2 || !strings.Contains(second.log.String(), "in use by another run") {
		t.Errorf("the second run ended with %v", second.cmd.ProcessState)
	}
	first.awaitUpdates(1)
}

func TestAtariWorkersAreReplacedAndDieWithTheLearner(t *testing.T) {
	r := train(t, t.TempDir(), "env=atari", "env.python="+testkit.Python(t), "model.torso=nature", "actors.envs=1", "learner.batch=2")
	eventually(t, "both workers play", func() bool { r.awaitUpdates(5); return len(children(r.actors()...)) == 2 })
	testkit.Must(t, syscall.Kill(children(r.actors()...)[0], syscall.SIGKILL))
	eventually(t, "it is restarted", func() bool { return r.latest().ActorRestarts == 1 })
	r.awaitUpdates(5)
	r.end(r.cmd.Process.Pid, syscall.SIGKILL, -1)
}
