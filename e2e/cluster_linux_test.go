package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// remote returns the settings of a learner with no actors of its own. Its env sleeps, so that the
// tests, which mostly wait, leave the CPUs to each other.
func remote(more ...string) []string {
	return append([]string{"actors.count=0", "cluster.listen=127.0.0.1:0", "cluster.timeout=3s", "env=faulty", "env.fault=slow"}, more...)
}

func (r *training) joinPath() string { return filepath.Join(r.dir, "join.json") }

func (r *training) joinFile() (file join.File) {
	r.await("the learner listens", func() bool {
		file, _ = join.ReadFile(r.joinPath())
		return file.Token != ""
	})
	return file
}

func stored(t *testing.T, file join.File) string {
	path := filepath.Join(t.TempDir(), "join.json")
	testkit.Must(t, os.WriteFile(path, file.JSON(), 0o600))
	return path
}

// prepareNode returns a node with one actor.
func prepareNode(t *testing.T, path string, flags ...string) *training {
	return newProcess(t, "", append([]string{"actor", "--join", path, "--count", "1"}, flags...))
}

func (r *training) node(flags ...string) *training {
	r.joinFile()
	return prepareNode(r.t, r.joinPath(), flags...).start()
}

func (r *training) awaitNodes(n int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " nodes act"), func() bool { return r.latest().Nodes == n })
	if n > 0 {
		r.awaitUpdates(20)
	}
}

// actor returns the one actor of a process.
func (r *training) actor() int {
	eventually(r.t, "its actor runs", func() bool { return len(children(r.cmd.Process.Pid)) == 1 })
	return children(r.cmd.Process.Pid)[0]
}

func (r *training) signal(s syscall.Signal) { testkit.Must(r.t, r.cmd.Process.Signal(s)) }

// exits waits for the process, and checks its status and a part of its log.
func (r *training) exits(status int, says string) {
	r.t.Helper()
	_ = r.cmd.Wait()
	if r.cmd.ProcessState.ExitCode() != status || !strings.Contains(r.log.String(), says) {
		r.t.Fatalf("it ended with %v, want the status %d and %q", r.cmd.ProcessState, status, says)
	}
}

func (r *training) summary() (summary metrics.Summary) {
	testkit.Must(r.t, json.Unmarshal([]byte(r.read("summary.json")), &summary))
	return summary
}

// stop ends a learner. At its end a run audits its slots, and it would fail if one were lost.
func (r *training) stop(says string) {
	r.t.Helper()
	r.signal(syscall.SIGTERM)
	r.exits(128+int(syscall.SIGTERM), says)
}

func TestKilledAndFrozenNodesCostTheRunNothing(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("cluster.max_nodes=2")...)
	steady, killed := r.node(), r.node()
	r.awaitNodes(2)
	r.node().exits(1, "the run has its 2 nodes already; raise cluster.max_nodes")

	orphan := killed.actor()
	killed.signal(syscall.SIGKILL)
	r.awaitNodes(1)
	eventually(t, "the killed node's actor is gone", func() bool { return !alive(orphan) })

	frozen := r.node()
	r.awaitNodes(2)
	frozen.signal(syscall.SIGSTOP)
	r.awaitNodes(1)
	frozen.signal(syscall.SIGCONT)
	r.awaitNodes(2)

	steady.signal(syscall.SIGTERM)
	steady.exits(128+int(syscall.SIGTERM), "joined")
	r.awaitNodes(1)
	r.stop("a node has left")
}

func TestAFrozenNodeDoesNotHoldUpTheRunUntilItIsDropped(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("cluster.timeout=1h")...)
	frozen, _ := r.node(), r.node()
	r.awaitNodes(2)
	frozen.signal(syscall.SIGSTOP)
	r.awaitUpdates(100)
	r.stop("saved")
}

func TestANodeFindsAnotherWayWhenItsLinkIsCut(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote()...)
	file := r.joinFile()
	link := testkit.NewProxy(t, func() string { return r.joinFile().Address }, 0)
	file.Address = link.Address
	prepareNode(t, stored(t, file)).start()
	r.awaitNodes(1)
	link.Cut()
	r.awaitNodes(0)
	r.awaitNodes(1)
	r.stop("nodes=0")
}

func TestNodesOutliveTheirLearnerAndEndWithItsRun(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("checkpoint.every=50ms")...)
	patient, impatient, before := r.node(), r.node("--timeout", "1s"), r.joinFile()
	r.awaitNodes(2)
	eventually(t, "it has saved", func() bool { return len(r.checkpoints()) > 0 })
	actor := patient.actor()
	r.signal(syscall.SIGKILL)
	impatient.exits(1, "there has been no learner for 1s (--timeout)")

	r = train(t, r.dir, remote("checkpoint.every=1h")...)
	r.awaitNodes(1)
	if after := r.joinFile(); after.Token != before.Token || after.Fingerprint != before.Fingerprint || !alive(actor) {
		t.Error("the secret has changed, or the node's actor has been replaced")
	}
	r.stop("resuming")

	// With another config, and few steps left.
	r = train(t, r.dir, remote("learner.unroll=7", fmt.Sprint("steps=", r.summary().Steps+1000))...)
	r.exits(0, "resuming")
	patient.exits(0, "the learner has another config")
	r.node("--timeout", "1s").exits(0, "the run has finished")

	// A copy that says so is not believed while a learner answers.
	stale := r.joinFile()
	r = train(t, r.dir, remote()...)
	eventually(t, "it listens again", func() bool { return !r.joinFile().Finished })
	stale.Address = r.joinFile().Address
	prepareNode(t, stored(t, stale), "--timeout", "1ms").start()
	r.awaitNodes(1)
}

func TestLocalAndRemoteActorsMix(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("actors.count=1")...)
	node := r.node()
	r.awaitNodes(1)
	// With its own actor frozen the learner goes on, and with the node gone it does too.
	local := r.actor()
	testkit.Must(t, syscall.Kill(local, syscall.SIGSTOP))
	r.awaitUpdates(20)
	testkit.Must(t, syscall.Kill(local, syscall.SIGCONT))
	node.signal(syscall.SIGKILL)
	r.awaitNodes(0)
	r.awaitUpdates(20)
	r.stop("a node has joined")
}

func TestNoSocketIsOpenedWithoutClusterListen(t *testing.T) {
	sockets := func(settings ...string) (n int) {
		r := train(t, t.TempDir(), settings...)
		r.awaitUpdates(1)
		process, err := procfs.NewProc(r.cmd.Process.Pid)
		testkit.Must(t, err)
		targets, err := process.FileDescriptorTargets()
		testkit.Must(t, err)
		for _, target := range targets {
			if strings.HasPrefix(target, "socket:") {
				n++
			}
		}
		r.stop("saved")
		return n
	}
	if without, with := sockets(), sockets("cluster.listen=127.0.0.1:0"); without != 0 || with != 1 {
		t.Errorf("there are %d sockets without the setting, and %d with it", without, with)
	}
}

// A random policy lasts 22 steps, so the client must have read the weights and written the steps rightly.
func TestAPythonClientTrainsCartPole(t *testing.T) {
	t.Parallel()
	generated := t.TempDir()
	testkit.RunPython(t, "-mgrpc_tools.protoc", "-I../proto", "--python_out="+generated, "--grpc_python_out="+generated, "../proto/impala.proto")
	r := train(t, t.TempDir(), "actors.count=0", "cluster.listen=127.0.0.1:0", "steps=1e6", "target_return=100")
	r.joinFile()
	client := exec.CommandContext(t.Context(), testkit.Python(t), "../examples/python_actor/actor.py", r.joinPath(), "CartPole-v1")
	client.Env = append(os.Environ(), "PYTHONPATH="+generated)
	if output, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r.exits(0, "a node has joined")
	if r.summary().Status != metrics.Target {
		t.Errorf("it ended with %+v", r.summary())
	}
}
