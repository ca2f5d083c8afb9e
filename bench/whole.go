package bench

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/learner"
)

var errMeasured = errors.New("the run has been measured")

// train is a real run in a temporary folder. It is measured from the end of one update to the end of another.
func (s subject) train(ctx context.Context, duration time.Duration) (whole Whole, err error) {
	dir, err := os.MkdirTemp("", "impala-bench-")
	if err != nil {
		return whole, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	ctx, stop := context.WithCancelCause(quiet(ctx))
	defer stop(nil)
	// The warm-up lasts until the queue has had time to fill, since the rate and the lag follow that.
	w := &measurement{
		warmUpdates: 2 + int64(s.plan.PolicyLag), warmTime: duration / 5, duration: duration,
		cycleUpdates: int64(arena.CeilDiv(s.spec.Actors.Envs(), s.spec.Ring.Batch)),
	}
	peak := 0
	result, err := s.runHere(ctx, train.Options{
		Out: dir,
		Watch: func(line metrics.Line, _ bool) {
			if line.MemoryBytes != nil {
				peak = max(peak, *line.MemoryBytes)
			}
		},
		Observe: func(u *learner.Update) {
			if ctx.Err() == nil && w.add(u) {
				whole = w.figures()
				stop(errMeasured)
			}
		},
	})
	if err != nil && err.Error() == errMeasured.Error() { // and nothing is joined to it
		err = nil
	}
	if sent := result.AllReduceBytes; sent != nil && result.Updates > 0 {
		whole.AllReduceBytes = float64(*sent) / float64(result.Updates)
	}
	whole.PeakMemoryBytes = float64(peak)
	return whole, err
}

// runHere trains in this process. A run changes the memory limit and GOMAXPROCS, so both are restored.
func (s subject) runHere(ctx context.Context, o train.Options) (train.Result, error) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	return train.Train(ctx, s.spec, o)
}

// measurement sums a run's updates after its warm-up.
type measurement struct {
	warmUpdates int64
	// cycleUpdates is the updates that take at least one trajectory from every env. Many envs deliver in bursts, so only
	// in whole cycles do the actors work for the steps that are counted.
	cycleUpdates       int64
	warmTime, duration time.Duration

	first, start time.Time // of the first update, and of the last one of the warm-up
	cpu          cpuTime   // at the start
	heap         float64   // likewise

	updates           int64
	steps, lag        float64
	waited, exchanged time.Duration // by the learner
	idle, occupied    time.Duration // the actors
}

// add reports whether the measurement is complete.
func (w *measurement) add(u *learner.Update) bool {
	if w.first.IsZero() {
		w.first = time.Now()
	}
	if w.start.IsZero() {
		if u.Progress.Updates >= w.warmUpdates && time.Since(w.first) >= w.warmTime {
			w.cpu = readCPU()
			w.heap = allocated()
			w.start = time.Now()
		}
		return false
	}
	w.updates++
	w.steps += float64(u.Steps)
	w.lag += u.PolicyLag
	w.waited += u.Waited
	w.exchanged += u.Exchanged
	for _, sequence := range u.Batch {
		h := sequence.Slot.Header()
		w.idle += h.WaitTime
		w.occupied += h.EnvTime + h.InferenceTime
	}
	return w.updates%w.cycleUpdates == 0 && time.Since(w.start) >= w.duration
}

func (w *measurement) figures() Whole {
	seconds := time.Since(w.start).Seconds()
	heap := allocated()
	cpu := readCPU()
	f := Whole{
		StepsPerSecond: w.steps / seconds, PolicyLag: w.lag / float64(w.updates), LearnerHeap: (heap - w.heap) / w.steps,
		LearnerCPU: (cpu.learner - w.cpu.learner) / w.steps, ActorsCPU: (cpu.actors - w.cpu.actors) / w.steps, WorkersCPU: (cpu.workers - w.cpu.workers) / w.steps,
		LearnerWaits: w.waited.Seconds() / seconds, ActorsWait: float64(w.idle) / float64(w.idle+w.occupied),
		AllReduceShare: w.exchanged.Seconds() / seconds,
	}
	f.CPU = f.LearnerCPU + f.ActorsCPU + f.WorkersCPU
	return f
}

// cpuTime is in seconds, of the processes that are alive.
type cpuTime struct{ learner, actors, workers float64 }

func readCPU() (t cpuTime) {
	for _, p := range host.NewProcessTree(os.Getpid()).Snapshot() {
		switch seconds := float64(p.Ticks) / 100; p.Branch {
		case 0:
			t.learner += seconds
		case p.PID:
			t.actors += seconds
		default:
			t.workers += seconds
		}
	}
	return t
}
