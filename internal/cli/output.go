package cli

import (
	"bytes"
	"context"
	"io"
	"time"
)

// lastWriteTimeout is how long a result may wait for its reader after a signal.
const lastWriteTimeout = time.Second

// interruptible is a command's standard output. A result waits for its reader, such as a pager, until a signal comes.
type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	written, own := make(chan error, 1), bytes.Clone(p)
	go func() {
		_, err := w.out.Write(own)
		written <- err
	}()
	var err error
	select {
	case err = <-written:
	case <-w.ctx.Done():
		select {
		case err = <-written:
		case <-time.After(lastWriteTimeout):
			err = context.Cause(w.ctx)
		}
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
