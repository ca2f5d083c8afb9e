// Package inference runs the policy for all of a host's actors in one place, in batches.
//
// The server is a goroutine of the process that owns the ring, so a GPU has one context however many actors there
// are. It takes whatever requests are waiting, with no timer. Sampling stays in the actors. A row's result does not
// depend on which others are in its batch, so timing changes no action.
package inference

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/notifier"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/shm"
)

// requests labels, in the plan, the server's own memory beside its network.
const requests = "requests"

// Options describe a server.
type Options struct {
	Geometry
	Architecture *network.Architecture
	Schedule     schedule.Schedule
	BatchSize    int // envs in one forward pass
}

// Server answers the requests of a host's actors.
type Server struct {
	options Options
	policy  *policy

	segment   *shm.Segment
	wake      notifier.Notifier
	mailboxes []*mailbox          // each actor's halves, one actor after the other
	replies   []notifier.Notifier // for each mailbox

	// mu is held while requests are served, since the server then reads their slots and writes their mailboxes.
	mu      sync.Mutex
	serving []int // the mailboxes whose envs are in rows
	rows    []trajectory.Sequence
	outputs []distribution.Row // for each row
}

// NewServer builds a server on a device of its own. What it needs on the host comes from a.
func NewServer(a *arena.Arena, dev device.Device, o Options) *Server {
	return &Server{
		options: o,
		policy:  newPolicy(a, dev, o),
		serving: arena.Make[int](a, requests, o.Actors.Count*len(o.Halves())),
		rows:    arena.Make[trajectory.Sequence](a, requests, o.Actors.Envs()),
		outputs: arena.Make[distribution.Row](a, requests, o.Actors.Envs()),
	}
}

// Device returns the server's device, which the server opens and closes.
func (s *Server) Device() device.Device { return s.policy.dev }

// Open takes the device's memory and creates the mailboxes. Close must follow, even after an error.
func (s *Server) Open() (err error) {
	if err := s.policy.dev.Open(); err != nil {
		return err
	}
	s.segment, err = shm.NewSegment("impala-inference", s.options.Bytes())
	if err != nil {
		return err
	}
	s.wake, err = notifier.New()
	if err != nil {
		return err
	}
	for actor := range s.options.Actors.Count {
		for half := range s.options.Halves() {
			reply, err := notifier.New()
			if err != nil {
				return err
			}
			s.mailboxes = append(s.mailboxes, s.options.mailbox(s.segment.Mem, actor, half))
			s.replies = append(s.replies, reply)
		}
	}
	return nil
}

// Close frees what Open has taken. Run must have returned.
func (s *Server) Close() error {
	err := s.policy.dev.Close()
	for _, reply := range s.replies {
		err = errors.Join(err, reply.Close())
	}
	if s.wake.Reader != nil {
		err = errors.Join(err, s.wake.Close())
	}
	if s.segment != nil {
		err = errors.Join(err, s.segment.Close())
	}
	return err
}

// Files returns what an actor's process needs for Attach. They stay the server's.
func (s *Server) Files(actor int) []*os.File {
	files := []*os.File{s.segment.File, s.wake.Writer}
	for _, reply := range ofActor(s, s.replies, actor) {
		files = append(files, reply.Reader, reply.Writer)
	}
	return files
}

func ofActor[T any](s *Server, all []T, actor int) []T {
	halves := len(s.options.Halves())
	return all[actor*halves:][:halves]
}

// Owes reports whether an actor is waiting for the server, and so is not to blame for taking no step.
func (s *Server) Owes(actor int) bool {
	return slices.ContainsFunc(ofActor(s, s.mailboxes, actor), (*mailbox).isPending)
}

// Reclaim forgets the requests of an actor that has died. When it returns the server has finished with them, so the
// slots can be granted again and no reply can reach the next process.
func (s *Server) Reclaim(actor int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range ofActor(s, s.mailboxes, actor) {
		m.handToActor()
	}
}

// Run answers requests about the slots of a pool until ctx ends. It allocates nothing.
func (s *Server) Run(ctx context.Context, pool []byte, weights shm.Reader) error {
	woken := make(chan struct{})
	stopWaking := context.AfterFunc(ctx, func() {
		s.wake.Notify()
		close(woken)
	})
	defer func() {
		if !stopWaking() {
			<-woken
		}
	}()
	for ctx.Err() == nil {
		served, err := s.serveWaiting(pool, weights)
		if err == nil && !served {
			err = s.wake.Wait()
		}
		if err != nil {
			return fmt.Errorf("the inference server: %w", err)
		}
	}
	return nil
}

// serveWaiting answers the waiting requests that want the same weights, and reports whether there were any.
func (s *Server) serveWaiting(pool []byte, weights shm.Reader) (served bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := s.selectWaiting()
	if len(s.serving) == 0 {
		return false, nil
	}
	if err := s.gatherRows(pool); err != nil {
		return false, err
	}
	params, version := s.options.Schedule.Pin(weights, wanted)
	s.policy.load(params, version)
	weights.Unpin()

	for first := 0; first < len(s.rows); first += s.options.BatchSize {
		end := min(first+s.options.BatchSize, len(s.rows))
		if err := s.policy.infer(s.rows[first:end], s.outputs[first:end]); err != nil {
			return false, err
		}
	}
	for _, i := range s.serving {
		*s.mailboxes[i].version = version
		s.mailboxes[i].handToActor()
		s.replies[i].Notify()
	}
	return true, nil
}

// selectWaiting picks the requests for the oldest version that any wants. They differ only in lockstep at a lag of 1.
func (s *Server) selectWaiting() (wanted int64) {
	s.serving = s.serving[:0]
	for i, m := range s.mailboxes {
		if !m.isPending() {
			continue
		}
		if len(s.serving) == 0 || *m.version < wanted {
			wanted = *m.version
			s.serving = s.serving[:0]
		}
		if *m.version == wanted {
			s.serving = append(s.serving, i)
		}
	}
	return wanted
}

// gatherRows lists the envs of the requests that are being served. An env's own code runs in the process that wrote
// them, so they are checked.
func (s *Server) gatherRows(pool []byte) error {
	layout := s.options.Layout
	s.rows, s.outputs = s.rows[:0], s.outputs[:0]
	for _, i := range s.serving {
		m := s.mailboxes[i]
		for env := range int(min(*m.count, int64(len(m.slots)))) {
			slot, row := int(m.slots[env]), int(m.rows[env])
			if slot < 0 || slot >= len(pool)/layout.Bytes || row < 0 || row >= layout.T {
				return fmt.Errorf("actor %d has asked for row %d of slot %d, which does not exist", i/len(s.options.Halves()), row, slot)
			}
			s.rows = append(s.rows, trajectory.Sequence{Slot: layout.Slot(pool, slot), First: row, State: m.state(env)})
			s.outputs = append(s.outputs, m.output(env))
		}
	}
	return nil
}
