package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/proc/child"
)

// duplicateWindow is how soon after a signal another counts as the same one. timeout(1) and others signal a
// process and then its group.
const duplicateWindow = 100 * time.Millisecond

// signalError is the cause of a context that a signal has ended.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "stopped by the signal " + e.signal.String() }

func (e signalError) status() int { return signalled + int(e.signal) }

// untilSignal returns a context that ends at a signal. A Ctrl-C after that ends the process at
// once. Other signals do not: a scheduler may warn and then ask again while the run is saving.
func untilSignal(parent context.Context) (_ context.Context, release func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, child.StopSignals()...)
	// Ctrl-C also ends the tee that the log is piped to, and writing to it must not end the save.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var first time.Time
		for s := range signals {
			cause := signalError{s.(syscall.Signal)}
			if first.IsZero() {
				first = time.Now()
				cancel(cause)
				// Not from this goroutine, which must hear the next signal even if the log is blocked.
				go hclog.FromContext(ctx).Info("stopping; Ctrl-C quits at once", "signal", s.String())
			} else if s == syscall.SIGINT && time.Since(first) > duplicateWindow {
				os.Exit(cause.status())
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		<-done
		cancel(nil)
	}
}
