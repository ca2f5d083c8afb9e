package bridge

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/metadata"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/rollout/trajectory"
	pb "github.com/impala/impala/proto"
)

// Ring is a node's slots, of which the link takes one at a time.
type Ring interface {
	Pool() []byte
	Take(batch []int32) error
	Release(batch []int32)
}

// Link is a node's end. It outlasts its connections.
type Link struct {
	// Sent counts trajectories.
	Sent atomic.Int64
	// Restarts counts the restarts of the node's actors, until the next offer tells the learner.
	Restarts atomic.Uint32
	// OnOpponent takes each past policy, in the protocol's order. A run with self-play needs it.
	OnOpponent func(number, version int64, weights []float32)

	layout  *trajectory.Layout
	encoder *wire.Encoder
	buffer  []byte
	weights arrivingWeights

	ring          Ring
	publish       func(version int64, weights []float32)
	full, offered chan int32
	released      [1]int32
}

// NewLink takes a link's memory from the arena.
func NewLink(a *arena.Arena, layout *trajectory.Layout, weights wire.Weights) *Link {
	return &Link{
		layout: layout, encoder: wire.NewEncoder(a),
		buffer: arena.Take[byte](a, arena.MessageBuffers, wire.MessageBytes), weights: newArrivingWeights(a, weights),
	}
}

// Attach gives the link a ring of so many slots, and a place for weights in the protocol's order.
// The returned function takes the full slots, and must run until the ring stops.
func (l *Link) Attach(ring Ring, slots int, publish func(version int64, weights []float32)) (collect func() error) {
	l.ring = ring
	l.publish = publish
	l.full = make(chan int32, slots)
	l.offered = make(chan int32, slots)
	return func() error {
		slot := make([]int32, 1)
		for {
			if err := ring.Take(slot); err != nil {
				return err
			}
			l.full <- slot[0]
		}
	}
}

// credits pass from the goroutine that receives them to the one that uses them.
type credits struct {
	count   atomic.Int64
	arrived chan struct{}
}

func (c *credits) add(n uint32) {
	if n == 0 {
		return
	}
	c.count.Add(int64(n))
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// Act bridges the ring of a node with so many actors until the connection ends. No error means that
// the run has finished. It calls joined when the first weights have been published. In lockstep, joined
// gets the envs that the learner has assigned to each actor.
func (l *Link) Act(ctx context.Context, c *Connection, actors int, joined func([]*pb.Vector)) error {
	ctx = metadata.AppendToOutgoingContext(c.withMetadata(ctx), pb.VectorsKey, strconv.Itoa(actors), pb.WeightsKey, int8Weights)
	ctx, cancel := context.WithCancel(ctx)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer cancel()
	defer context.AfterFunc(c.lifetime, cancel)()
	stream, err := pb.NewLearnerClient(c.client).Act(ctx)
	if err == nil {
		given := &credits{arrived: make(chan struct{}, 1)}
		err = l.receive(stream, given, actors, func(vectors []*pb.Vector) {
			// Trajectories from before this connection are stale, and the actors are waiting for their slots.
			l.discard(l.offered)
			l.discard(l.full)
			sender.Go(func() { l.send(stream, given) })
			joined(vectors)
		})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	if errors.Is(err, rpc.ErrRefused) {
		return err
	}
	if cause := context.Cause(c.lifetime); errors.Is(cause, errMoved) {
		return cause
	}
	return c.client.Explain(err)
}

// send offers full slots, and sends one for each credit. The receiver hears why a stream has failed.
func (l *Link) send(stream pb.Learner_ActClient, given *credits) {
	var offer pb.ActRequest
	send := stream.Send
	for {
		select {
		case slot := <-l.full:
			l.offered <- slot
			offer.Offer++
		case <-given.arrived:
		case <-stream.Context().Done():
			return
		}
		for {
			if l.sendOffer(&offer, send) != nil {
				return
			}
			if given.count.Load() <= 0 || len(l.offered) == 0 {
				break
			}
			given.count.Add(-1)
			if l.sendTrajectory(<-l.offered, send) != nil {
				return
			}
		}
	}
}

// sendOffer adds the slots that have become full to an offer, sends it unless it is empty, and empties it.
func (l *Link) sendOffer(offer *pb.ActRequest, send func(*pb.ActRequest) error) error {
	for len(l.full) > 0 {
		l.offered <- <-l.full
		offer.Offer++
	}
	if offer.Offer == 0 {
		return nil
	}
	offer.Restarts = l.Restarts.Swap(0)
	err := send(offer)
	offer.Offer = 0
	return err
}

func (l *Link) sendTrajectory(slot int32, send func(*pb.ActRequest) error) error {
	err := l.encoder.Encode(l.layout.Slot(l.ring.Pool(), int(slot)), send)
	l.release(slot)
	if err == nil {
		l.Sent.Add(1)
	}
	return err
}

func (l *Link) release(slot int32) {
	l.released[0] = slot
	l.ring.Release(l.released[:])
}

func (l *Link) discard(slots chan int32) {
	for range len(slots) {
		l.release(<-slots)
	}
}
