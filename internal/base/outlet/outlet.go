// Package outlet writes to a stream that may stop being read, as a terminal does after Ctrl-S, without holding up the writer.
package outlet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"time"
)

const (
	// patience is how long a write waits for its turn. While the stream keeps up, its order with other streams thus holds.
	patience = 50 * time.Millisecond
	// maxPendingBytes is what waits for a stream that has stalled. Later writes are dropped, and counted.
	maxPendingBytes = 256 << 10
	// flushTimeout is how long Flush waits for a stream that takes nothing.
	flushTimeout = 2 * time.Second
)

// Outlet is an io.Writer that any goroutine may use. It keeps each write whole.
type Outlet struct {
	stream io.Writer
	note   func(text string) []byte

	mu           sync.Mutex
	pending      [][]byte // The first is being written.
	pendingBytes int
	dropped      int
	progress     chan struct{} // is closed and replaced at the end of each write
}

// New returns an outlet. note turns its own words about what it has dropped into a line of the stream. With
// a single write it drops nothing.
func New(stream io.Writer, note func(text string) []byte) *Outlet {
	return &Outlet{stream: stream, note: note, progress: make(chan struct{})}
}

// Write never fails: whoever writes a log can do nothing about a stream that has.
func (o *Outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	stalled, progress := len(o.pending) > 0, o.progress
	if stalled && (o.dropped > 0 || o.pendingBytes+len(p) > maxPendingBytes) {
		o.dropped += bytes.Count(p, []byte("\n"))
	} else {
		o.pending, o.pendingBytes = append(o.pending, bytes.Clone(p)), o.pendingBytes+len(p)
	}
	o.mu.Unlock()
	if !stalled {
		go o.writePending()
		select {
		case <-progress:
		case <-time.After(patience):
		}
	}
	return len(p), nil
}

func (o *Outlet) writePending() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) > 0 {
		next := o.pending[0]
		o.mu.Unlock()
		_, _ = o.stream.Write(next)
		o.mu.Lock()
		o.pending, o.pendingBytes = o.pending[1:], o.pendingBytes-len(next)
		if len(o.pending) == 0 && o.dropped > 0 {
			line := o.note(fmt.Sprintf("%d lines were dropped while this output was not read", o.dropped))
			o.pending, o.pendingBytes, o.dropped = [][]byte{line}, len(line), 0
		}
		close(o.progress)
		o.progress = make(chan struct{})
	}
}

// Stalled reports whether an earlier write has yet to be taken.
func (o *Outlet) Stalled() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.pending) > 0
}

// Flush waits until all has been written, or the stream has taken nothing for a while.
func (o *Outlet) Flush() { o.wait(flushTimeout) }

// Drain waits until all has been written, however long that takes, but for only a while once ctx has ended.
func (o *Outlet) Drain(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		o.wait(math.MaxInt64)
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
		select {
		case <-drained:
		case <-time.After(flushTimeout):
		}
	}
}

func (o *Outlet) wait(timeout time.Duration) {
	for {
		o.mu.Lock()
		done, progress := len(o.pending) == 0, o.progress
		o.mu.Unlock()
		if done {
			return
		}
		select {
		case <-progress:
		case <-time.After(timeout):
			return
		}
	}
}
