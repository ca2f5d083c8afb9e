package driver

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/train"
)

// Job is one `impala train --resume`.
type Job struct {
	Variant   int // of those that were planned
	Source    config.Source
	Overrides []string // all of them
	Dir       string
	Until     int64 // the steps at which it pauses, or 0
	// Spent is how much of its duration earlier starts have used. Without it, that counts from zero again.
	Spent time.Duration
}

// Outcome is how a job has ended.
type Outcome struct {
	// Status is empty for a job that was never started.
	Status metrics.Status
	// Summary is nil if the run has ended without one.
	Summary *metrics.Summary
	// Err says why the status is metrics.Failed.
	Err error
}

// Watcher hears of jobs by their indices, one call at a time. Any of its functions may be nil.
type Watcher struct {
	Started func(job int)
	Event   func(job int, e train.Event)
	Ended   func(job int, o Outcome)
}

// Run does the jobs in their order, as far as each has room, and returns their outcomes. A failure does not stop the
// others. When ctx ends, the runs that are alive save and stop, and no more are started. No process is left when it
// returns, or when this process is killed.
func (p *Plan) Run(ctx context.Context, jobs []Job, w Watcher) []Outcome {
	outcomes := make([]Outcome, len(jobs))
	waiting := make([]int, len(jobs))
	for i := range waiting {
		waiting[i] = i
	}
	room := room{freeOnGPU: freeBytesOf(p.gpus), ports: map[int]bool{}}
	left := make(chan seat)
	watcher := serialWatcher{Watcher: w}

	start := func(i int) (started bool) {
		seat, ok := room.take(p.shares[jobs[i].Variant])
		if !ok {
			return false
		}
		watcher.started(i)
		go func() {
			outcomes[i] = jobs[i].run(ctx, seat, func(e train.Event) { watcher.event(i, e) })
			watcher.ended(i, outcomes[i])
			left <- seat
		}()
		return true
	}
	for {
		if ctx.Err() == nil {
			waiting = slices.DeleteFunc(waiting, start)
		}
		if room.alive == 0 {
			return outcomes
		}
		room.leave(<-left)
	}
}

// serialWatcher is a Watcher that any goroutine may call.
type serialWatcher struct {
	Watcher
	mu sync.Mutex
}

func (w *serialWatcher) started(job int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Started != nil {
		w.Started(job)
	}
}

func (w *serialWatcher) event(job int, e train.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Event != nil {
		w.Event(job, e)
	}
}

func (w *serialWatcher) ended(job int, o Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Ended != nil {
		w.Ended(job, o)
	}
}
