package python

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/shm"
)

const (
	maxHandshakeBytes = 64 << 20 // A handshake may hold both bounds of a million actions.
	maxErrorBytes     = 1 << 20
	errorMarker       = '!'
	closedMarker      = '-'
)

// StartTimeout is how long a worker has for each exchange of its start, and the error if it takes longer. The zero
// value is no limit.
type StartTimeout struct {
	Duration time.Duration
	Cause    error
}

// Worker is a running Script. It reads from standard input and replies on descriptor 3, and
// descriptor 4 is the shared memory. impala_channel.py is its side of this protocol:
//
//  1. Start sends the request as a line of JSON. The worker replies with its handshake, a JSON object.
//  2. Share sends the layout as a line of JSON. The worker maps the memory, and replies with a byte.
//  3. Each Call sends a byte. The worker steps all its instances, and replies with a byte.
//  4. Close ends the input, at any of these stages. The worker may then write "-" for each env that it has closed.
//
// In the place of any reply the worker may write "!" and a message, and exit. The error is then that
// message alone. What it prints disturbs nothing, and the end of that is in the error if it crashes.
type Worker struct {
	process *child.Process
	started time.Time
	replies *os.File
	shared  *shm.Segment
	grace   time.Duration
	timeout StartTimeout
	buffer  [1]byte
	closed  int // envs that it has reported so

	rawCalls, rawReplies *rawPipe
}

// duringStartup runs an exchange with the worker, and stops the worker if ctx or the start timeout ends first.
func (w *Worker) duringStartup(ctx context.Context, exchange func() error) error {
	if w.timeout.Duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, w.timeout.Duration, w.timeout.Cause)
		defer cancel()
	}
	stopWatching := context.AfterFunc(ctx, func() {
		w.Interrupt()
		_ = w.process.Stop(w.grace)
	})
	defer stopWatching()
	err := exchange()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (w *Worker) readHandshake(handshake any) error {
	if err := w.Await(); err != nil {
		return err
	}
	whole := io.MultiReader(bytes.NewReader(w.buffer[:]), io.LimitReader(w.replies, maxHandshakeBytes-1))
	if err := json.NewDecoder(whole).Decode(handshake); err != nil {
		return w.explain(err)
	}
	return nil
}

// Ask wakes a worker that has shared no memory, and decodes a reply in the form of a handshake.
func (w *Worker) Ask(ctx context.Context, reply any) error {
	return w.duringStartup(ctx, func() error {
		if err := w.Wake(); err != nil {
			return err
		}
		return w.readHandshake(reply)
	})
}

// Share takes the memory for a layout, and waits until the worker is ready to step. It is called at
// most once. The arrays are valid until Close.
func (w *Worker) Share(ctx context.Context, layout Layout) (Arrays, error) {
	line, err := json.Marshal(layout.offsets())
	if err != nil {
		return Arrays{}, err
	}
	if err := w.shared.Resize(layout.Bytes()); err != nil {
		return Arrays{}, err
	}
	err = w.duringStartup(ctx, func() error {
		if _, err := w.process.Write(append(line, '\n')); err != nil {
			return w.explain(err)
		}
		return w.Await()
	})
	return layout.View(w.shared.Mem), err
}

// Call wakes the worker and waits for its reply. Like Wake and Await, it does not allocate.
func (w *Worker) Call() error {
	if err := w.Wake(); err != nil {
		return err
	}
	return w.Await()
}

// Wake is the first half of Call. Workers that are all woken first work side by side.
func (w *Worker) Wake() error {
	if w.rawCalls.tryWrite() {
		return nil
	}
	if _, err := w.process.Write(w.buffer[:]); err != nil {
		return w.explain(err)
	}
	return nil
}

// Await is the second half of Call.
func (w *Worker) Await() error {
	if reply, ok := w.rawReplies.tryRead(); ok {
		w.buffer[0] = reply
	} else if _, err := w.replies.Read(w.buffer[:]); err != nil {
		return w.explain(err)
	}
	if w.buffer[0] == closedMarker { // A signal has told it to end.
		w.closed++
		return w.explain(io.EOF)
	}
	if w.buffer[0] != errorMarker {
		return nil
	}
	message, err := io.ReadAll(io.LimitReader(w.replies, maxErrorBytes))
	return errors.Join(errors.New(strings.TrimSpace(string(message))), err)
}

// Interrupt sends SIGTERM, which reaches a worker in the middle of its work.
func (w *Worker) Interrupt() { w.process.Signal(syscall.SIGTERM) }

// Kill ends the worker at once, with all that it has started.
func (w *Worker) Kill() { _ = w.process.Stop(0) }

// Uptime returns the time since the worker's process was started.
func (w *Worker) Uptime() time.Duration { return time.Since(w.started) }

// Tree returns the worker's process with all that it has started.
func (w *Worker) Tree() *host.ProcessTree { return w.process.Tree() }

// explain replaces a broken pipe with the worker's exit status and last output.
func (w *Worker) explain(err error) error {
	if exit := w.process.Stop(w.grace); exit != nil {
		err = exit
	}
	return fmt.Errorf("the Python worker (pid %d) failed: %w", w.process.PID(), err)
}

// Finish ends the worker, and reports whether it had to be killed, and if so how many envs it had closed by then.
func (w *Worker) Finish() (closed int, killed bool) {
	exit, failed := errors.AsType[*child.ExitError](w.process.Stop(w.grace))
	if !failed || !exit.Forced() {
		return 0, false
	}
	_ = w.replies.SetReadDeadline(time.Now().Add(time.Second)) // A process that it has started may hold the pipe.
	rest, _ := io.ReadAll(io.LimitReader(w.replies, maxErrorBytes))
	return w.closed + bytes.Count(rest, []byte{closedMarker}), true
}

// Close ends the worker and frees the shared memory. It ignores how the worker ended, since a failed
// Call has reported that already.
func (w *Worker) Close() error {
	_ = w.process.Stop(w.grace)
	return errors.Join(w.replies.Close(), w.shared.Close())
}
