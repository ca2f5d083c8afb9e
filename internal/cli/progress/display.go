// Package progress shows how a run or a sweep is going: as a live panel on a terminal, with the log scrolling
// above it, and as plain log lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/outlet"
	"github.com/impala/impala/internal/metrics"
)

const (
	eraseBelow, eraseRight = "\x1b[J", "\x1b[K"
	wrapOff, wrapOn        = "\x1b[?7l", "\x1b[?7h"
)

// Display is a stream for logs that may also carry a live panel.
//
// The cursor rests on an empty line above the panel. A terminal that is resized may rewrap the panel
// into any number of lines, but they are all below the cursor. Nothing is left to restore either,
// however the process ends.
type Display struct {
	out     io.Writer
	stalled func() bool // the stream is not being read

	mu       sync.Mutex
	terminal *terminal // nil: the stream has only the logger's lines
	panel    []string  // as it is on the screen
}

// New returns a display on a stream, to which it writes through an outlet.
func New(stream *os.File, out *outlet.Outlet) *Display {
	return &Display{out: out, stalled: out.Stalled, terminal: terminalOf(stream)}
}

// LogsOnly keeps the stream to the logger's lines from now on, even on a terminal.
func (d *Display) LogsOnly() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.draw("", nil) // a run does not stop for its display
	d.terminal = nil
}

// Write writes whole lines above the panel.
func (d *Display) Write(lines []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.panel == nil {
		return d.out.Write(lines)
	}
	return len(lines), d.draw(eraseBelow+string(lines), d.panel)
}

// Watcher follows one start of a run. One goroutine at a time may use it.
type Watcher struct {
	display *Display
	log     hclog.Logger
	view    view
}

// Watcher returns a watcher that draws on this display or, where it cannot, logs each recorded line.
func (d *Display) Watcher(log hclog.Logger) *Watcher { return &Watcher{display: d, log: log} }

// Begin comes before Show.
func (w *Watcher) Begin(o metrics.Outline) { w.view = view{Outline: o, lacksHistory: true} }

// Show takes the figures of a moment, which may be a line of metrics.jsonl.
func (w *Watcher) Show(l metrics.Line, recorded bool) {
	w.view.follow(l)
	if live := w.display.show(&w.view); !live && recorded {
		w.log.Info("progress", w.view.pairs()...)
	}
}

// subject is what a panel shows: a run, or a sweep.
type subject interface {
	panel(t theme, width, height int) []string
}

// show draws the panel, if there is a screen for it.
func (d *Display) show(v subject) (live bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.terminal == nil {
		return false
	}
	width, height, ours := d.terminal.size()
	if !ours {
		d.panel = nil // the shell has written over it
		return false
	}
	if d.stalled() {
		return true
	}
	_ = d.draw("", v.panel(d.terminal.theme, width-1, height-1))
	return true
}

// draw writes some text in the place of the old panel, and then the new one. It takes one write, and
// erases each line only after it, so that nothing flickers.
func (d *Display) draw(above string, panel []string) error {
	if d.panel == nil && panel == nil {
		return nil
	}
	var frame strings.Builder
	frame.WriteString("\r" + above + wrapOff)
	for _, line := range panel {
		frame.WriteString(eraseRight + "\r\n" + line)
	}
	frame.WriteString(eraseBelow + wrapOn + "\r")
	d.panel = panel
	if panel != nil {
		fmt.Fprintf(&frame, "\x1b[%dA", len(panel))
	}
	_, err := io.WriteString(d.out, frame.String())
	return err
}
