// Package node acts for a learner on another host. It has actors and a ring of its own, and it reconnects
// whenever the learner has gone, until the run has finished.
package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/config"
	pb "github.com/impala/impala/proto"
)

const (
	// DefaultFileTimeout is how long a learner that was started together with a node gets to write its join file.
	DefaultFileTimeout = 10 * time.Second
	// The backoff between attempts doubles from one of these to the other.
	minBackoff, maxBackoff = 50 * time.Millisecond, 2 * time.Second
)

// Options describe a node.
type Options struct {
	File        string        // the learner's join.json
	Timeout     time.Duration // without a learner, after which the node gives up
	FileTimeout time.Duration // the same for a File that is missing, which is then a mistake
	Overrides   []string      // of the learner's config
}

// client connects to the learner again and again, and keeps the node in between.
type client struct {
	Options
	log         hclog.Logger
	fail        func(error)
	node        *node
	everJoined  bool
	lastContact time.Time // with a learner, or else the start
}

// Join acts for a learner on another host until its run has finished.
func Join(ctx context.Context, o Options) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &client{Options: o, log: hclog.FromContext(ctx), fail: fail, lastContact: time.Now()}
	defer func() { err = errors.Join(err, c.closeNode()) }()

	backoff := minBackoff
	logged := "" // the last reason, which is not repeated
	for {
		contactBefore := c.lastContact
		waited := time.Since(c.lastContact)
		retry, err := c.attempt(ctx, waited)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			c.log.Info("the run has finished")
			return nil
		case !retry:
			return err
		case c.lastContact != contactBefore:
			backoff = minBackoff
			logged = ""
		case waited >= o.Timeout:
			return fmt.Errorf("there has been no learner for %v (--timeout): %w", o.Timeout, err)
		}
		if err.Error() != logged {
			logged = err.Error()
			c.log.Warn("no learner; trying again", "because", err)
		}
		sleep(ctx, backoff/2+rand.N(backoff/2)) // the jitter keeps a cluster's nodes from all connecting at once
		backoff = min(2*backoff, maxBackoff)
	}
}

// attempt connects and acts until the connection ends. It reads the join file afresh, since a resumed learner may
// be on another host. With an error it says whether to try again, and with none the run has finished.
func (c *client) attempt(ctx context.Context, waited time.Duration) (retry bool, err error) {
	file, err := join.ReadFile(c.File)
	if err != nil {
		if c.everJoined || errors.Is(err, fs.ErrNotExist) && waited < c.FileTimeout {
			return true, err
		}
		return false, config.Problems{{Place: "--join", Message: err.Error()}}
	}
	connection, err := bridge.Connect(ctx, file)
	switch {
	case err != nil && file.Finished && (c.everJoined || waited >= min(DefaultFileTimeout, c.Timeout)):
		return false, nil
	case err != nil && file.Finished:
		return true, errors.New("the run has finished, unless it is about to be resumed")
	case err != nil:
		return c.retryable(err), err
	}
	defer connection.Close()
	if err := c.prepareNode(ctx, connection.Description); err != nil {
		return false, err
	}
	joined := false
	err = c.node.parts.Link.Act(ctx, connection, c.node.spec.Actors.Count, func(assigned []*pb.Vector) {
		joined = true
		c.log.Info("joined", "learner", file.Address)
		c.node.startActors(ctx, assigned)
	})
	if joined {
		c.everJoined = true
		c.lastContact = time.Now()
	}
	return c.retryable(err), err
}

// retryable allows for a node that has lost its link, and finds its own earlier connection in its place.
func (c *client) retryable(err error) bool {
	return !errors.Is(err, rpc.ErrRefused) && (c.everJoined || !errors.Is(err, rpc.ErrFull))
}

// prepareNode builds a node for the learner's config, unless the last connection's can go on.
func (c *client) prepareNode(ctx context.Context, learner *pb.DescribeResponse) (err error) {
	sameConfig := c.node != nil && c.node.configID == learner.GetConfigId()
	if sameConfig && !c.node.spec.Schedule.AssignsEnvs() {
		return nil
	}
	if c.node != nil && !sameConfig {
		c.log.Info("the learner has another config, so the actors start again")
	}
	if err := c.closeNode(); err != nil {
		return err
	}
	c.node, err = newNode(ctx, learner, c.Overrides, c.fail)
	if err != nil {
		return err
	}
	if !sameConfig {
		c.lastContact = time.Now() // installing an env may have taken minutes
	}
	return nil
}

func (c *client) closeNode() error {
	if c.node == nil {
		return nil
	}
	err := c.node.close()
	c.node = nil
	return err
}
