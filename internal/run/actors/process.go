package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
)

// Command is the hidden command that makes this program an actor's process.
const Command = "actor-process"

// closeGrace is a little more than an actor's workers get, which say more exactly what was not closed.
func closeGrace(closeTimeout time.Duration) time.Duration { return closeTimeout + time.Second }

// Grace returns the time in which an actor that is told to stop has ended.
func Grace(closeTimeout time.Duration) time.Duration { return closeGrace(closeTimeout) + time.Second }

// Main is the whole life of an actor's process. It reads its assignment from a pipe that its parent holds open,
// and ends when that pipe does.
func Main(ctx context.Context, fromParent io.Reader) error {
	host.NameProcess("impala-actor")
	// The learner wakes the actors at each update, and would otherwise lose its core to them.
	host.UseBatchScheduling()
	child.Adopt()
	// Printing to a dead learner must not end the process before its envs are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var assigned assignment
	if err := json.NewDecoder(fromParent).Decode(&assigned); err != nil {
		return fmt.Errorf("%s is for `impala train` to start: %w", Command, err)
	}
	// A scheduler signals every process of a job, and the envs must be closed then too.
	ctx, stop := signal.NotifyContext(ctx, child.StopSignals()...)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	go func() { // lives as long as the process
		child.AwaitParent(fromParent)
		cancel()
	}()
	defer context.AfterFunc(ctx, func() {
		time.Sleep(closeGrace(assigned.Job.CloseTimeout)) // an env that hangs must not keep an orphan alive
		fmt.Fprintf(os.Stderr, "up to %d envs were not closed in time; actors.close_timeout allows more\n", assigned.Envs.Count)
		child.KillGroup()
	})()

	err := act(ctx, assigned)
	if ctx.Err() != nil {
		child.KillGroup()
	}
	child.EndOrphans()
	if worker, ok := errors.AsType[*child.ExitError](err); ok && worker.Killed() {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(child.KilledStatus) // so that it does not count as a crash
	}
	return err
}
