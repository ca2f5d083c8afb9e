package supervise

import (
	"fmt"
	"time"

	"github.com/impala/impala/internal/proc/host"
)

const (
	pollsPerTimeout = 4
	// An actor that is busy, or still starting, gets so many timeouts for a step.
	busyTimeouts = 10
	// MaxStartTimeouts is how many timeouts an actor gets to start in, at its last attempt.
	MaxStartTimeouts = busyTimeouts << (maxUnproductive - 1)
)

// watchdog tells a frozen actor from a slow one. It counts polls and not time, so that no actor is blamed
// when the whole job was suspended.
type watchdog struct {
	timeout time.Duration
	// snapshot returns the actor's process and its descendants.
	snapshot func() []host.Process

	stepsAtStart int64
	steps        int64 // This is as of the last poll.
	ticks        int   // This is the CPU time of all the processes, as of the last poll.
	stalledPolls int   // This counts the polls in a row that found no step.
	idlePolls    int   // This counts those of them in a row that found no sign of work either.
}

// poll returns how the actor has to end, or nil if it may go on.
func (w *watchdog) poll(h Heartbeat) *exit {
	if h.Steps != w.steps || !h.CanStep {
		w.steps = h.Steps
		w.stalledPolls = 0
		w.idlePolls = 0
		return nil
	}
	w.stalledPolls++

	processes := w.snapshot()
	var ticks int
	var runnable bool
	var stopped *host.Process
	for i, p := range processes {
		ticks += p.Ticks
		switch p.State {
		case 'R', 'D':
			runnable = true
		case 'T':
			stopped = &processes[i]
		}
	}
	usedCPU := w.stalledPolls > 1 && ticks != w.ticks // The first poll has no earlier count to compare with.
	starting := w.steps == w.stepsAtStart
	unknown := len(processes) == 0 // The system has no /proc.
	w.ticks = ticks
	w.idlePolls++
	if stopped == nil && (runnable || usedCPU || starting || unknown) {
		w.idlePolls = 0
	}

	switch {
	case w.idlePolls >= pollsPerTimeout && stopped != nil:
		return &exit{cause: verdictf("%s (pid %d) has been stopped for %v (actors.timeout)", stopped.Name, stopped.PID, w.timeout), external: true}
	case w.idlePolls >= pollsPerTimeout:
		return &exit{cause: verdictf("it is frozen: no step and no work for %v (actors.timeout)", w.timeout), stalled: w.stalled()}
	case w.stalledPolls >= busyTimeouts*pollsPerTimeout:
		return &exit{cause: verdictf("it is stuck: no step for %v (%d times actors.timeout)", busyTimeouts*w.timeout, busyTimeouts), stalled: w.stalled()}
	}
	return nil
}

func verdictf(format string, args ...any) error {
	return fmt.Errorf("the watchdog's verdict: "+format, args...)
}

// stalled returns how long the actor has held slots without taking a step.
func (w *watchdog) stalled() time.Duration {
	return w.timeout / pollsPerTimeout * time.Duration(w.stalledPolls)
}

// warningIsDue reports whether the last poll found a busy actor halfway to counting as stuck.
func (w *watchdog) warningIsDue() bool { return w.stalledPolls == busyTimeouts*pollsPerTimeout/2 }
