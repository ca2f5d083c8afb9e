package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/testkit"
)

func prepareLearner(t *testing.T, path string, flags ...string) *training {
	return newProcess(t, "", append([]string{"learner", "--join", path}, flags...))
}

// peer starts a further learner.
func (r *training) peer() *training {
	r.joinFile()
	return prepareLearner(r.t, r.joinPath()).start()
}

// localLearners returns the further learners that a run has started itself.
func (r *training) localLearners() (pids []int) {
	for _, p := range r.tree.Snapshot() {
		if p.Branch == 0 && p.Name == host.LearnerName {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// checkSaved makes sure that a run which has ended has a checkpoint of its last update.
func (r *training) checkSaved(status metrics.Status) {
	r.t.Helper()
	summary := r.summary()
	if newest := r.verifyCheckpoints(); summary.Status != status || newest.Steps != summary.Steps || newest.Steps == 0 {
		r.t.Errorf("it ended as %q at the step %d, and has saved the step %d", summary.Status, summary.Steps, newest.Steps)
	}
}

var slowEnv = []string{"env=faulty", "env.fault=slow"}

func TestALostLearnerOnThisHostEndsTheRunWithASave(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		r := train(t, t.TempDir(), append(slowEnv, "learner.count=3", "cluster.timeout=2s")...)
		r.awaitUpdates(5)
		tree := r.descendants()
		testkit.Must(t, syscall.Kill(r.localLearners()[1], signal))
		r.exits(1, "error: a learner is lost: learner ")
		r.checkSaved(metrics.Failed)
		eventually(t, "its processes are gone", func() bool { return !slices.ContainsFunc(tree, alive) })
	}
}

func TestASignalToAllLearnersIsNoLoss(t *testing.T) {
	t.Parallel()
	local := train(t, t.TempDir(), append(slowEnv, "learner.count=2", "cluster.timeout=2s")...)
	local.awaitUpdates(5)
	// Ctrl-Z suspends the whole process group, for longer than the timeout.
	testkit.Must(t, syscall.Kill(-local.cmd.Process.Pid, syscall.SIGSTOP))
	time.Sleep(3 * time.Second)
	testkit.Must(t, syscall.Kill(-local.cmd.Process.Pid, syscall.SIGCONT))
	local.awaitUpdates(20)
	testkit.Must(t, syscall.Kill(-local.cmd.Process.Pid, syscall.SIGINT))
	local.exits(128+int(syscall.SIGINT), "saved")
	local.checkSaved(metrics.Interrupted)

	// A scheduler's warning reaches another host first.
	r := train(t, t.TempDir(), remote("learner.count=2", "actors.count=1")...)
	peer := r.peer()
	r.awaitUpdates(5)
	peer.signal(syscall.SIGUSR1)
	time.Sleep(100 * time.Millisecond)
	r.signal(syscall.SIGUSR1)
	r.exits(128+int(syscall.SIGUSR1), "saved")
	r.checkSaved(metrics.Interrupted)
}

func TestNodesAreSpreadOverTheLearnersAndMovedToOneThatHasNone(t *testing.T) {
	t.Parallel()
	r := train(t, t.TempDir(), remote("learner.count=2")...)
	peer := r.peer()
	nodes := []*training{r.node(), r.node(), r.node()}
	r.awaitNodes(3)
	r.peer().exits(1, "the run has its 2 learners already")

	atPeer := slices.IndexFunc(nodes, func(node *training) bool { return !strings.Contains(node.log.String(), r.joinFile().Address) })
	nodes[atPeer].signal(syscall.SIGKILL)
	peer.awaitLog("a node has left")
	r.awaitNodes(2)
	r.stop("saved")
	peer.exits(1, "the first learner has stopped the run: stopped by the signal")
	if logs := fmt.Sprint(&nodes[0].log, &nodes[1].log, &nodes[2].log); strings.Count(logs, "has moved this node") != 1 {
		t.Errorf("one node should have been moved:\n%s", logs)
	}
}
