// Package tfevents writes a run's metrics as TensorBoard's events.
//
// TensorBoard has two loaders, and neither rereads a file. The one in Python forgets every point
// from the step of a "session start" on, but for the first that it sees. The default one, in Rust,
// forgets a tag's points from the step of its next point on. So a file that opens with a session
// start and then has the lines from its step on replaces, in both, whatever they had loaded from there on.
package tfevents

import (
	"fmt"
	"io"
	"time"

	"github.com/impala/impala/internal/metrics"
)

// Writer writes one event file.
type Writer struct {
	file io.Writer
	tags map[string]bool // that have been written
}

// NewWriter begins an empty file, for the lines from a step on.
func NewWriter(file io.Writer, from int64) (*Writer, error) {
	now := float64(time.Now().Unix())
	w := &Writer{file: file, tags: map[string]bool{}}
	return w, w.write(event(now, 0, fileVersion()), event(now, from, sessionStart()))
}

// Write writes a line's figures at its step.
func (w *Writer) Write(l metrics.Line) error {
	var values []byte
	for _, f := range l.Figures() {
		w.tags[tag(f)] = true
		values = append(values, scalar(tag(f), float32(f.Value))...)
	}
	return w.write(event(l.UnixTime, l.Steps, summary(values)))
}

// Withdraw takes back a line of an earlier file, and all others from a step on, which is past those here.
// Only the tags that this file lacks need it. Each gets a point with no value, which the Rust loader
// does not show, and which a session start removes from the other.
func (w *Writer) Withdraw(l metrics.Line, from int64) error {
	var values []byte
	for _, f := range l.Figures() {
		if !w.tags[tag(f)] {
			w.tags[tag(f)] = true
			values = append(values, blank(tag(f))...)
		}
	}
	if values == nil {
		return nil
	}
	return w.write(event(l.UnixTime, from, summary(values)), event(l.UnixTime, from, sessionStart()))
}

// tag returns a figure's name in TensorBoard, which groups charts by what is before the slash.
func tag(f metrics.Figure) string {
	if len(f.Labels) > 0 {
		return f.Path()
	}
	return f.Group + "/" + f.Name
}

func (w *Writer) write(events ...[]byte) error {
	var records []byte
	for _, e := range events {
		records = appendRecord(records, e)
	}
	if _, err := w.file.Write(records); err != nil {
		return fmt.Errorf("record events for TensorBoard: %w", err)
	}
	return nil
}
