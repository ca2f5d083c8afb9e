package child

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Serve is the life of a child that has a Group and OutlivesParent, and that runs envs. The context of its work ends with
// its input, or on a signal. If the work has not returned a grace later, late is called and the group is killed.
func Serve(ctx context.Context, fromParent io.Reader, grace time.Duration, late func(), work func(context.Context) error) error {
	Adopt()
	// Printing to a dead parent must not end the process before its envs are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// A scheduler signals every process of a job, and the envs must be closed then too.
	ctx, stop := signal.NotifyContext(ctx, StopSignals()...)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	go func() { // lives as long as the process
		AwaitParent(fromParent)
		cancel()
	}()
	defer context.AfterFunc(ctx, func() {
		time.Sleep(grace) // an env that hangs must not keep an orphan alive
		late()
		KillGroup()
	})()

	err := work(ctx)
	if ctx.Err() != nil {
		KillGroup()
	}
	EndOrphans()
	return err
}
