package gymnasium

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/outlet"
	"github.com/impala/impala/internal/envkit/family"
)

const (
	// maxLines is how much of a worker's output is shown. An env may print at every step.
	maxLines = 200
	// interruptDelay is how long a step may go on once the run stops. An actor is soon killed, and its envs
	// must be closed by then.
	interruptDelay = 500 * time.Millisecond
)

var errOtherSpaces = errors.New("its spaces differ from one instance to another")

// vectorEnv spreads instances over workers, which step side by side.
type vectorEnv struct {
	name         string
	workers      []*worker
	stopWatching func() bool
}

func (c *config) Open(ctx context.Context, seeds []uint64) (envs.Env, error) {
	return c.OpenWith(ctx, seeds, family.Forwarded[family.OpenOptions](ctx))
}

// OpenWith implements family.OptionsOpener.
func (c *config) OpenWith(ctx context.Context, seeds []uint64, o family.OpenOptions) (envs.Env, error) {
	v := &vectorEnv{name: c.name(), workers: make([]*worker, c.workersFor(len(seeds)))}
	if err := v.start(ctx, c, seeds, o); err != nil {
		return nil, errors.Join(err, v.closeWorkers())
	}
	v.stopWatching = context.AfterFunc(ctx, func() { time.AfterFunc(interruptDelay, v.interrupt) })
	if v.workers[0].Video.Width > 0 {
		return drawableEnv{v}, nil
	}
	return v, nil
}

// interrupt breaks off a step. It does nothing to a worker that is closing, or has closed.
func (v *vectorEnv) interrupt() {
	for _, w := range v.workers {
		w.process.Interrupt()
	}
}

func (v *vectorEnv) start(ctx context.Context, c *config, seeds []uint64, o family.OpenOptions) error {
	l, err := c.launcher("")
	if err != nil {
		return err
	}
	l.request.OwnGenerators = o.OwnGenerators
	l.request.Record = o.Recording
	first := func(worker int) int { return worker * len(seeds) / len(v.workers) }
	v.workers[0], err = l.start(ctx, seeds[:first(1)], newPrinter())
	if err != nil {
		return err
	}
	leader := v.workers[0] // It has found the Python for the others.
	var others errgroup.Group
	others.SetLimit(4 * runtime.NumCPU())
	for i := 1; i < len(v.workers); i++ {
		others.Go(func() (err error) {
			v.workers[i], err = l.startIn(ctx, leader.python, seeds[first(i):first(i+1)], newPrinter())
			return err
		})
	}
	if err := others.Wait(); err != nil {
		return err
	}
	spec, err := leader.Spaces.Spec()
	if err != nil {
		return err
	}
	spec.Metrics = c.Metrics
	for i, w := range v.workers {
		if !bytes.Equal(w.Spaces.RawMessage, leader.Spaces.RawMessage) {
			return fmt.Errorf("%s: %w", v.name, errOtherSpaces)
		}
		w.first = first(i) * w.instancesEach()
		w.shared, err = w.process.Share(ctx, w.layout(spec, (first(i+1)-first(i))*w.instancesEach()))
		if err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
	}
	return nil
}

// stderr must not block, or a worker's end could not be waited for.
var stderr = outlet.New(currentStderr{}, func(text string) []byte { return []byte(text + "\n") })

// currentStderr allows for os.Stderr being replaced, as it is for JSON logs.
type currentStderr struct{}

func (currentStderr) Write(p []byte) (int, error) { return os.Stderr.Write(p) }

// newPrinter passes a worker's first lines to standard error, which in an actor is the run's log.
func newPrinter() func(string) {
	printed := 0
	return func(line string) {
		printed++
		if printed <= maxLines {
			fmt.Fprintln(stderr, line)
		} else if printed == maxLines+1 {
			fmt.Fprintf(stderr, "the env has printed %d lines, and the rest is not shown\n", maxLines)
		}
	}
}

func (v *vectorEnv) Step(b *envs.Batch) error {
	for _, w := range v.workers {
		if err := w.send(b); err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
	}
	for _, w := range v.workers {
		if err := w.receive(b); err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
	}
	return nil
}

func (v *vectorEnv) Close() error {
	v.stopWatching()
	return v.closeWorkers()
}

func (v *vectorEnv) closeWorkers() error {
	defer stderr.Flush()
	var all errgroup.Group
	for _, w := range v.workers {
		if w != nil {
			all.Go(w.close)
		}
	}
	return all.Wait()
}
