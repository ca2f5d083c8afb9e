package e2e_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestAnEvaluationInTrainingKeepsToThePlanAndEndsWithItsRun(t *testing.T) {
	t.Parallel()
	const simulatorBytes = 60 << 20
	evaluated := alone(simulator(t, "Simulated", "evaluation.every=100ms", "evaluation.episodes=2", "evaluation.env.kwargs.mib=60")...)
	settings, limit := limited(t, 2<<20, evaluated) // No two probes find quite the same.
	r := prepare(t, t.TempDir(), settings...)
	m := r.marked()
	r.start().await("it has been evaluated", func() bool { return r.latest().Evaluation != nil })
	r.await("an evaluation's simulator is counted", func() bool { return r.latest().Memory.Actual.Workers > simulatorBytes })
	if peak := r.peakMemory(); peak > limit {
		t.Errorf("the peak is %d, and the plan %d", peak, limit)
	}
	r.await("another is playing", func() bool { return len(m.simulators()) > 1 })
	r.signal(syscall.SIGKILL)
	m.checkGone(t)
}

func TestAnEvaluationThatLeaksIsStoppedAlone(t *testing.T) {
	t.Parallel()
	settings, limit := limited(t, 120<<20, alone("env=faulty", "env.fault=slow", "evaluation.every=100ms", "evaluation.episodes=1", "evaluation.env.fault=leak"))
	r := train(t, t.TempDir(), settings...)
	r.awaitLog("an evaluation has failed")
	r.awaitUpdates(5)
	r.stop("its share of memory.limit allows")
	if peak := r.peakMemory(); peak > limit || strings.Contains(r.read("evaluations.jsonl"), "steps") {
		t.Errorf("the peak is %d, under a limit of %d", peak, limit)
	}
}
