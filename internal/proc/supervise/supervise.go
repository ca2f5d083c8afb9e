// Package supervise keeps a set of actor processes running. It replaces one that dies or freezes, and
// gives up on one that cannot run.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/internal/proc/child"
)

// replacementGrace is short, because an actor that is replaced for a leak goes on growing.
const replacementGrace = 200 * time.Millisecond

// Actors is what is supervised. Its methods are called from a goroutine for each actor.
type Actors interface {
	// Start starts the process of an actor that has been restarted so many times.
	Start(actor, restarts int) (*child.Process, error)
	// Heartbeat returns an actor's progress.
	Heartbeat(actor int) Heartbeat
	// Reclaim takes back what a dead process held.
	Reclaim(actor int) error
}

// Heartbeat is an actor's progress. Its counts go on across restarts.
type Heartbeat struct {
	// Steps counts the steps of its vector of envs.
	Steps int64
	// Delivered counts its rollouts, each of which is a trajectory from every env.
	Delivered uint64
	// CanStep says that it has slots to fill now, and is not waiting for an inference server.
	CanStep bool
}

// Options say how many actors there are, and when one is replaced or given up.
type Options struct {
	Count int
	// MaxRestarts bounds an actor's restarts in quick succession.
	MaxRestarts int
	// Timeout is the watchdog's. 0 turns the watchdog off.
	Timeout time.Duration
	// Grace is the time that an actor gets to close its envs at the end of a run.
	Grace time.Duration
	// Ending is closed when the run begins to stop. No actor is started after that.
	Ending <-chan struct{}
	// CleanUp is called with the pid of each actor that has ended before then.
	CleanUp func(pid int)
}

// Supervisor keeps the actors running. Any goroutine may use it.
type Supervisor struct {
	actors  Actors
	options Options
	running sync.Map // It maps a pid to its *attempt.
}

// attempt is one process of an actor.
type attempt struct {
	actor   int
	atStart Heartbeat
	replace chan string // It carries the reason.
}

// New returns a supervisor that has started nothing yet.
func New(actors Actors, o Options) *Supervisor { return &Supervisor{actors: actors, options: o} }

// Run keeps the actors running until ctx ends, or until one is given up. When it returns, no actor is left.
func (s *Supervisor) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for actor := range s.options.Count {
		group.Go(func() error { return s.keepRunning(ctx, actor) })
	}
	return group.Wait()
}

// WarmedUp reports whether a process is an actor that has finished a trajectory.
func (s *Supervisor) WarmedUp(pid int) bool {
	value, found := s.running.Load(pid)
	if !found {
		return false
	}
	a := value.(*attempt)
	return s.actors.Heartbeat(a.actor).Delivered > a.atStart.Delivered
}

// Replace has an actor's process replaced, which counts as no failure.
func (s *Supervisor) Replace(pid int, reason string) {
	value, found := s.running.LoadAndDelete(pid)
	if found {
		value.(*attempt).replace <- reason
	}
}

func (s *Supervisor) keepRunning(ctx context.Context, actor int) error {
	var past history
	for restarts := 0; ; restarts++ {
		started := time.Now()
		a := &attempt{actor: actor, atStart: s.actors.Heartbeat(actor), replace: make(chan string, 1)}
		process, err := s.actors.Start(actor, restarts)
		if err != nil {
			return fmt.Errorf("start actor %d: %w", actor, err)
		}
		end := s.watch(ctx, process, a, s.options.Timeout<<past.doublings)
		if err := s.actors.Reclaim(actor); err != nil {
			return fmt.Errorf("after the end of actor %d: %w", actor, err)
		}
		past.record(time.Since(started), s.actors.Heartbeat(actor).Delivered, end)
		// The wait also lets a signal to the whole job arrive here before it counts as a failure.
		select {
		case <-ctx.Done():
			return nil
		case <-s.options.Ending:
			return nil
		case <-time.After(past.backoff()):
		}
		s.options.CleanUp(process.PID())
		if reason := past.reasonToGiveUp(s.options.MaxRestarts); reason != "" {
			return fmt.Errorf("actor %d %s, the last time with %w", actor, reason, end.cause)
		}
		if failure, ok := errors.AsType[*child.ExitError](end.cause); ok {
			end.cause = failure.Cause // Its output is in the log already.
		}
		hclog.FromContext(ctx).Warn("restarting an actor", "actor", actor, "pid", process.PID(), "cause", end.cause)
	}
}

// watch returns when the process has ended, by itself or not.
func (s *Supervisor) watch(ctx context.Context, process *child.Process, a *attempt, timeout time.Duration) exit {
	s.running.Store(process.PID(), a)
	defer s.running.Delete(process.PID())
	w := watchdog{
		timeout:      timeout,
		snapshot:     process.Tree().Snapshot,
		stepsAtStart: a.atStart.Steps,
		steps:        a.atStart.Steps,
	}
	polls := time.Tick(timeout / pollsPerTimeout) // With a timeout of 0 it never ticks.
	for {
		select {
		case <-ctx.Done():
			return exit{cause: process.Stop(s.options.Grace), external: true}
		case reason := <-a.replace:
			_ = process.Stop(replacementGrace) // The reason says more than the exit status.
			return exit{cause: errors.New(reason), external: true}
		case <-polls:
			end := w.poll(s.actors.Heartbeat(a.actor))
			if end != nil {
				_ = process.Stop(0) // The verdict says more than the exit status.
				return *end
			}
			if w.warningIsDue() {
				hclog.FromContext(ctx).Warn("an actor is starting or busy, and has taken no step", "actor", a.actor, "pid", process.PID(), "for", w.stalled())
			}
		case <-process.Exited():
			failure, failed := errors.AsType[*child.ExitError](process.Wait())
			if !failed {
				failure = &child.ExitError{Cause: errors.New("it exited unexpectedly")}
			}
			return exit{cause: failure, external: failure.Killed()}
		}
	}
}
