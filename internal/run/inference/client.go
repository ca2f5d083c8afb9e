package inference

import (
	"os"
	"sync/atomic"

	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/base/notifier"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/shm"
)

// Client is the actor.Policy of one half of an actor's envs. The server runs the network for it.
type Client struct {
	mailbox       *mailbox
	ring          *shm.Producer
	server, reply notifier.Notifier
	stopped       atomic.Bool
}

// ActorFiles returns the number of files that Server.Files returns.
func (g Geometry) ActorFiles() int { return 2 + 2*len(g.Halves()) }

// Attach returns a client for each half of an actor, through the files that the server's process has passed on.
// They last until the process ends.
func Attach(g Geometry, actor int, files []*os.File, ring *shm.Producer) ([]*Client, error) {
	segment, err := shm.AttachSegment(files[0], g.Bytes())
	if err != nil {
		return nil, err
	}
	var clients []*Client
	for half := range g.Halves() {
		clients = append(clients, &Client{
			mailbox: g.mailbox(segment.Mem, actor, half),
			ring:    ring,
			server:  notifier.Notifier{Writer: files[1]},
			reply:   notifier.Notifier{Reader: files[2+2*half], Writer: files[3+2*half]},
		})
	}
	return clients, nil
}

// Infer implements actor.Policy. The window's slots must be the ring's.
func (c *Client) Infer(_ actor.Weights, window trajectory.Window, emit func(int, distribution.Row, int64) error) error {
	m := c.mailbox
	for env, sequence := range window.Sequences {
		m.slots[env] = int32(sequence.Slot.IndexIn(c.ring.Pool()))
		m.rows[env] = int32(sequence.First)
		copy(m.state(env), sequence.State)
	}
	*m.version, *m.count = c.ring.Version(), int64(len(window.Sequences))
	m.handToServer()
	c.server.Notify()

	for m.isPending() {
		if c.stopped.Load() {
			return shm.ErrStopped
		}
		if err := c.reply.Wait(); err != nil {
			return err
		}
	}
	for env, sequence := range window.Sequences {
		copy(sequence.State, m.state(env))
		if err := emit(env, m.output(env), *m.version); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends a wait for the server with shm.ErrStopped. Any goroutine may call it.
func (c *Client) Stop() {
	c.stopped.Store(true)
	c.reply.Notify()
}
