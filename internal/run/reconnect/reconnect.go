// Package reconnect keeps trying to reach a run's learner through its join file, for a node or a further learner.
package reconnect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/config"
)

const (
	// DefaultFileTimeout is how long a learner that was started at the same time gets to write its join file.
	DefaultFileTimeout = 10 * time.Second
	// The backoff between attempts doubles from one of these to the other.
	minBackoff, maxBackoff = 50 * time.Millisecond, 2 * time.Second
)

// Options say where the learner is, and how long to wait for it.
type Options struct {
	File        string        // the learner's join.json
	Timeout     time.Duration // without a learner, after which the caller gives up
	FileTimeout time.Duration // the same for a File that is missing, which is then a mistake
}

// Loop connects again and again, until the run has finished.
type Loop[Connection any] struct {
	Options
	Connect func(context.Context, join.File) (Connection, error)
	// Use works with a connection until that ends, and closes it. With an error it says whether to try again, and
	// with none the run has finished.
	Use func(context.Context, Connection) (retry bool, err error)

	everJoined  bool
	lastContact time.Time // with a learner, or else the start
}

// NoteContact starts the timeout afresh.
func (l *Loop[_]) NoteContact() { l.lastContact = time.Now() }

// NoteJoined is NoteContact, for a connection that the learner has accepted.
func (l *Loop[_]) NoteJoined() {
	l.everJoined = true
	l.NoteContact()
}

// Retryable allows for a node that has lost its link, and finds its own earlier connection in its place.
func (l *Loop[_]) Retryable(err error) bool {
	return !errors.Is(err, rpc.ErrRefused) && (l.everJoined || !errors.Is(err, rpc.ErrFull))
}

// Run returns nil once the run has finished.
func (l *Loop[_]) Run(ctx context.Context) error {
	log := hclog.FromContext(ctx)
	l.NoteContact()
	backoff := minBackoff
	logged := "" // the last reason, which is not repeated
	for {
		contactBefore := l.lastContact
		waited := time.Since(l.lastContact)
		retry, err := l.attempt(ctx, waited)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			log.Info("the run has finished")
			return nil
		case !retry:
			return err
		case l.lastContact != contactBefore:
			backoff = minBackoff
			logged = ""
		case waited >= l.Timeout:
			return fmt.Errorf("there has been no learner for %v (--timeout): %w", l.Timeout, err)
		}
		if err.Error() != logged {
			logged = err.Error()
			log.Warn("no learner; trying again", "because", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff/2 + rand.N(backoff/2)): // the jitter keeps a cluster's nodes from all connecting at once
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// attempt reads the join file afresh, since a resumed learner may be on another host.
func (l *Loop[_]) attempt(ctx context.Context, waited time.Duration) (retry bool, err error) {
	file, err := join.ReadFile(l.File)
	if err != nil {
		if l.everJoined || errors.Is(err, fs.ErrNotExist) && waited < l.FileTimeout {
			return true, err
		}
		return false, config.Problems{{Place: "--join", Message: err.Error()}}
	}
	connection, err := l.Connect(ctx, file)
	switch {
	case err != nil && file.Finished && (l.everJoined || waited >= min(DefaultFileTimeout, l.Timeout)):
		return false, nil
	case err != nil && file.Finished:
		return true, errors.New("the run has finished, unless it is about to be resumed")
	case err != nil:
		return l.Retryable(err), err
	}
	return l.Use(ctx, connection)
}
