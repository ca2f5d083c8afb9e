package cli

import (
	"context"
	"encoding/json"
	"io"

	"github.com/impala/impala/internal/base/outlet"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/train"
)

// eventStream is the output of `impala train --json`. A reader that falls behind misses events, and does not hold up the run.
type eventStream struct {
	out       io.Writer
	outlet    *outlet.Outlet
	hasFolder bool
}

func newEventStream(out io.Writer) *eventStream {
	return &eventStream{out: out, outlet: outlet.New(out, func(string) []byte { return nil })}
}

func (s *eventStream) send(e train.Event) {
	_ = json.NewEncoder(s.outlet).Encode(e) // The run has written the same to its folder, and an outlet never fails.
}

func (s *eventStream) begin(folder string) {
	if !s.hasFolder {
		s.hasFolder = true
		s.send(train.Event{Folder: folder})
	}
}

// follow adds the stream to those who watch a run.
func (s *eventStream) follow(o *train.Options) {
	begin, watch := o.Begin, o.Watch
	o.Begin = func(outline metrics.Outline) {
		begin(outline)
		s.begin(outline.Folder)
	}
	o.Evaluated = func(e train.Evaluation) { s.send(train.Event{Evaluation: &e}) }
	o.Watch = func(line metrics.Line, recorded bool) {
		watch(line, recorded)
		if recorded {
			s.send(train.Event{Metrics: &line})
		}
	}
}

// end waits for the reader, so that the summary is not missed, unless a signal has come.
func (s *eventStream) end(ctx context.Context, r train.Result) error {
	if r.Dir == "" {
		return nil
	}
	s.begin(r.Dir) // A run that had finished has not begun.
	s.outlet.Drain(ctx)
	return json.NewEncoder(s.out).Encode(train.Event{Summary: &r.Summary})
}
