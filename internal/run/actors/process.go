package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

	var assigned assignment
	if err := json.NewDecoder(fromParent).Decode(&assigned); err != nil {
		return fmt.Errorf("%s is for `impala train` to start: %w", Command, err)
	}
	err := ServeEnvs(ctx, fromParent, assigned.Job.CloseTimeout, assigned.Envs.Count, func(ctx context.Context) error { return act(ctx, assigned) })
	if worker, ok := errors.AsType[*child.ExitError](err); ok && worker.Killed() {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(child.KilledStatus) // so that it does not count as a crash
	}
	return err
}

// ServeEnvs is child.Serve for a process with up to so many envs open.
func ServeEnvs(ctx context.Context, fromParent io.Reader, closeTimeout time.Duration, envs int, work func(context.Context) error) error {
	late := func() {
		fmt.Fprintf(os.Stderr, "up to %d envs were not closed in time; actors.close_timeout allows more\n", envs)
	}
	return child.Serve(ctx, fromParent, closeGrace(closeTimeout), late, work)
}
