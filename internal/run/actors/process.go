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
	"github.com/impala/impala/internal/proc/supervise"
)

// Command is the hidden command that makes this program an actor's process.
const Command = "actor-process"

// Main is the whole life of an actor's process. It reads its assignment from a pipe that its parent holds open,
// and ends when that pipe does.
func Main(ctx context.Context, fromParent io.Reader) error {
	host.NameProcess("impala-actor")
	// The learner wakes the actors at each update, and would otherwise lose its core to them.
	host.UseBatchScheduling()
	// Printing to a dead learner must not end the process before its envs are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var assigned assignment
	if err := json.NewDecoder(fromParent).Decode(&assigned); err != nil {
		return fmt.Errorf("%s is for `impala train` to start: %w", Command, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // lives as long as the process
		child.AwaitParent(fromParent)
		cancel()
		time.Sleep(supervise.Grace) // an env that hangs must not keep an orphan alive
		child.KillGroup()
	}()

	err := act(ctx, assigned)
	if ctx.Err() != nil {
		child.KillGroup()
	}
	if worker, ok := errors.AsType[*child.ExitError](err); ok && worker.Killed() {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(child.KilledStatus) // so that it does not count as a crash
	}
	return err
}
