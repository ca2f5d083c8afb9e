// Package node acts for a learner on another host. It has actors and a ring of its own, and it reconnects
// whenever the learner has gone, until the run has finished.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/reconnect"
	pb "github.com/impala/impala/proto"
)

// Options describe a node.
type Options struct {
	reconnect.Options
	Actors    int      // the most that it starts; 0 leaves that to its CPUs
	Overrides []string // of the learner's config
}

// client connects to the learner again and again, and keeps the node in between.
type client struct {
	loop      reconnect.Loop[*bridge.Connection]
	overrides []string
	log       hclog.Logger
	fail      func(error)
	node      *node
}

// Join acts for a learner on another host until its run has finished.
func Join(ctx context.Context, o Options) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &client{overrides: o.Overrides, log: hclog.FromContext(ctx), fail: fail}
	defer func() { err = errors.Join(err, c.closeNode()) }()
	if o.Actors > 0 {
		c.overrides = append(c.overrides, fmt.Sprint("actors.count=", o.Actors))
	}
	connect := func(ctx context.Context, file join.File) (*bridge.Connection, error) {
		return bridge.Connect(ctx, file, cmp.Or(o.Actors, host.CPUs()))
	}
	c.loop = reconnect.Loop[*bridge.Connection]{Options: o.Options, Connect: connect, Use: c.act}
	return c.loop.Run(ctx)
}

// act acts until a connection ends.
func (c *client) act(ctx context.Context, connection *bridge.Connection) (retry bool, err error) {
	defer connection.Close()
	if err := c.prepareNode(ctx, connection.Description); err != nil {
		return false, err
	}
	if c.node.opponents != nil {
		c.node.opponents.Clear() // A learner that has resumed numbers them anew.
	}
	joined := false
	err = c.node.parts.Link.Act(ctx, connection, c.node.spec.Actors.Count, func(assigned []*pb.Vector) {
		joined = true
		c.log.Info("joined", "learner", connection.Address)
		c.node.startActors(ctx, assigned)
	})
	if joined {
		c.loop.NoteJoined()
	}
	return c.loop.Retryable(err), err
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
	c.node, err = newNode(ctx, learner, c.overrides, c.fail)
	if err != nil {
		return err
	}
	if !sameConfig {
		c.loop.NoteContact() // installing an env may have taken minutes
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
