package e2e_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// stalledPipe returns the writing end of a pipe that is full, and is never read.
func stalledPipe(t *testing.T) *os.File {
	unread, pipe, err := os.Pipe()
	testkit.Must(t, err)
	t.Cleanup(func() { _, _ = unread.Close(), pipe.Close() })
	size, err := unix.FcntlInt(pipe.Fd(), unix.F_GETPIPE_SZ, 0)
	testkit.Must(t, err)
	_, err = pipe.Write(make([]byte, size))
	testkit.Must(t, err)
	return pipe
}

func TestOutputThatIsNotReadHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for _, budget := range []string{"steps=1e15", "steps=100000"} {
		r := prepare(t, t.TempDir(), "env=faulty", "env.fault=print", "checkpoint.every=50ms", budget)
		r.cmd.Stdout = stalledPipe(t)
		r.cmd.Stderr = r.cmd.Stdout
		r.start()
		if budget == "steps=100000" {
			r.exits(0, "")
			r.checkSaved(metrics.Done)
			continue
		}
		r.awaitUpdates(500)
		r.stop("")
		r.checkSaved(metrics.Interrupted)
	}

	// A result waits for its reader, but not past a signal.
	r := newProcess(t, "", []string{"plan", "-c", "cartpole.hcl"})
	r.cmd.Stdout = stalledPipe(t)
	r.start().awaitLog("shipped config")
	r.signal(syscall.SIGTERM)
	r.exits(128+int(syscall.SIGTERM), "")
}

func TestAnEnvThatPrintsUnreadDoesNotHoldUpASignal(t *testing.T) {
	t.Parallel()
	r := newProcess(t, "", append([]string{"check", "--duration", "1h"}, endless(inPython(t, "Faulty", "env.kwargs.fault=print", "env.kwargs.after=100"))...))
	r.cmd.Stderr = stalledPipe(t)
	m := r.marked()
	r.start().await("its env has printed for a while", func() bool {
		return slices.ContainsFunc(m.find("impala_worker.py"), func(pid int) bool {
			process, _ := procfs.NewProc(pid)
			counters, _ := process.IO()
			return counters.SyscW > 2000 // far more than the probe
		})
	})
	r.signal(syscall.SIGTERM)
	r.exits(128+int(syscall.SIGTERM), "")
}

func TestARunThatLosesItsFolderLeavesTheNextOneAlone(t *testing.T) {
	t.Parallel()
	for _, lose := range []func(dir string) error{os.RemoveAll, func(dir string) error { return os.Rename(dir, dir+"-old") }} {
		dir := filepath.Join(t.TempDir(), "run")
		first := train(t, dir, append(slowEnv, "checkpoint.every=1ms", "checkpoint.keep=1", "cluster.listen=127.0.0.1:0")...)
		first.awaitUpdates(30)
		first.signal(syscall.SIGSTOP)
		testkit.Must(t, lose(dir))
		second := train(t, dir, append(slowEnv, "steps=1")...)
		second.exits(0, "saved")
		before, _ := exec.Command("ls", "-lRA", "--full-time", dir).Output()
		first.signal(syscall.SIGCONT)

		first.exits(1, "has been deleted or renamed during the run")
		if after, _ := exec.Command("ls", "-lRA", "--full-time", dir).Output(); string(after) != string(before) || len(after) == 0 {
			t.Errorf("the second run's folder was\n%s\nand is\n%s", before, after)
		}
		rescued, _ := filepath.Glob(dir + "-rescued-*")
		if len(rescued) != 1 || !strings.Contains(first.log.String(), "the run ends in "+rescued[0]) {
			t.Fatal("it has been rescued into", rescued)
		}
		first.dir = rescued[0]
		first.checkSaved(metrics.Failed)
	}
}

func TestIdleConnectionsKeepNoNodeOut(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("cluster.max_nodes=2", "cluster.timeout=10m")...)
	r.node()
	r.awaitNodes(1)
	for range 150 {
		idle, err := net.Dial("tcp", r.joinFile().Address)
		testkit.Must(t, err)
		defer idle.Close()
	}
	// Its join file has been saved again on Windows.
	path := filepath.Join(t.TempDir(), "join.json")
	testkit.Must(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(r.read("join.json"), "\n", "\r\n")), 0o600))
	prepareNode(t, path).start()
	r.awaitNodes(2)
	r.stop("the port is full, so idle connections are closed")
	if strings.Contains(r.log.String(), "dropped a node") {
		t.Error("the first node has lost its connection")
	}
}

func TestALimitOfTheKernelsIsNamedInOneLine(t *testing.T) {
	t.Parallel()
	for limit, c := range map[string]struct{ setting, says string }{
		"-v 4000000": {"learner.batch=1000000 learner.unroll=40", "of address space, most of which it only reserves, but `ulimit -v` allows 3.81 GiB"},
		"-u 200":     {"actors.count=30", "threads, but `ulimit -u` leaves it"},
	} {
		r := prepare(t, t.TempDir(), strings.Fields(c.setting)...)
		r.cmd.Args = append([]string{"bash", "-c", "ulimit " + limit + ` && exec -a impala /proc/self/fd/3 "$@"`}, r.cmd.Args...)
		program, err := os.Open(r.cmd.Path) // whose folder another user may not read
		testkit.Must(t, err)
		defer program.Close()
		r.cmd.Path, r.cmd.Dir, r.cmd.ExtraFiles = "/bin/bash", "/", []*os.File{program}
		if os.Getuid() == 0 { // who has no limit of processes
			r.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 54321, Gid: 54321}
		}
		r.start().exits(2, c.says)
		if log := r.log.String(); strings.Contains(log, "goroutine") {
			t.Error(log)
		}
	}
}

func TestACrashIsNotTakenForBadUsage(t *testing.T) {
	t.Parallel()
	r := newProcess(t, "", append([]string{"check"}, endless([]string{"env=faulty", "env.fault=panic"})...))
	r.cmd.Dir = t.TempDir() // for a core dump
	r.start().exits(-1, "panic: the simulator fell over")
	if signal := r.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGABRT {
		t.Error("it ended with", signal)
	}
}
