// Package group is the synchronous learners of one run: how they find each other, and how they sum over all.
//
// The first learner is the Leader, and each other one is a Follower of it. Sums go round a Ring of all of them.
// When one is lost the group ends, since each update needs them all.
package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/nn/device"
)

var (
	// ErrFinished is the cause with which a run's context ends when nothing is left to learn.
	ErrFinished = errors.New("the run has finished")
	// ErrLost is the cause with which it ends when another learner has gone.
	ErrLost = errors.New("a learner is lost")
	// ErrStoppedByLeader is that of a follower's, when the leader has ended the run for some other reason.
	ErrStoppedByLeader = errors.New("the first learner has stopped the run")
	// ErrEnded is the error of any wait for the group once that context has ended.
	ErrEnded = errors.New("the group of learners has ended")
)

const (
	// maxWindow lets a link with a round trip of 4 ms carry 1 GB a second.
	maxWindow = 4 << 20
	// verdictWait is how long a learner whose neighbor has gone waits to be told why, and who was the first to go.
	verdictWait = time.Second
)

// Options describe a learner's place in its group.
type Options struct {
	Rank, Learners int
	GradientLen    int
	OnGPU          bool
	AllReduce      string        // the setting
	Timeout        time.Duration // after which a silent learner is lost
}

func (o Options) window() int {
	return max(rpc.MinWindow, min(arena.Product(4, o.GradientLen), maxWindow))
}

// HeapBytes estimates the most that gRPC takes for the connections that a learner makes.
func (o Options) HeapBytes() int { return 2*rpc.ConnectionBytes + 2*o.window() }

// Ring is one learner's place in a ring of all. It sends to the next, and receives from the previous. It is a
// learner.Group, and its own code allocates nothing once it is connected.
type Ring struct {
	UnimplementedNeighborServer
	gradients

	options Options
	ctx     context.Context // of the run
	fail    func(error)     // ends ctx
	port    *rpc.Server
	work    sync.WaitGroup

	nextHasCalled chan struct{} // has room for one call of Receive
	toNext        chan []byte
	sent          chan struct{}

	client   *rpc.Client
	previous grpc.ServerStreamingClient[Piece]
	inbox    wire.Inbox
	aligned  []byte  // room for one piece
	token    [1]byte // what a barrier passes round
}

// NewRing takes a ring's memory from the arena. dev has the gradients.
func NewRing(a *arena.Arena, dev device.Device, o Options) *Ring {
	return &Ring{
		gradients:     newGradients(a, dev, o),
		options:       o,
		nextHasCalled: make(chan struct{}, 1),
		toNext:        make(chan []byte),
		sent:          make(chan struct{}),
		inbox:         wire.Inbox{Buffer: arena.Take[byte](a, arena.MessageBuffers, wire.MessageBytes), Message: &Piece{}},
		aligned:       arena.Take[byte](a, arena.MessageBuffers, wire.PieceBytes),
	}
}

// Register adds the ring's service to a port. The ring lasts until ctx ends, and it calls fail to end that when a
// neighbor is lost. Close must follow the port's.
func (r *Ring) Register(ctx context.Context, fail func(error), port *rpc.Server) {
	r.ctx, r.fail, r.port = ctx, fail, port
	RegisterNeighborServer(port, r)
}

// connect returns once every learner of the ring has connected.
func (r *Ring) connect(previous join.File, ncclID []byte) (err error) {
	r.client, err = rpc.NewClient(previous, r.options.window(), r.options.Timeout)
	if err != nil {
		return err
	}
	r.previous, err = NewNeighborClient(r.client).Receive(r.client.WithToken(r.ctx), &ReceiveRequest{})
	if err != nil && r.ctx.Err() == nil {
		return fmt.Errorf("learner %d cannot reach learner %d at %s, which its cluster.advertise can change: %w",
			r.options.Rank, r.neighbor(-1), previous.Address, r.client.Explain(err))
	}
	if err != nil {
		return ErrEnded
	}
	if err := r.barrier(); err != nil {
		return err
	}
	return r.joinNCCL(ncclID)
}

// Close ends the connections that the ring has made. Its context must have ended.
func (r *Ring) Close() error {
	r.work.Wait()
	err := r.closeNCCL()
	if r.client != nil {
		err = errors.Join(err, r.client.Close())
	}
	return err
}

func (r *Ring) neighbor(distance int) int {
	n := r.options.Learners
	return ((r.options.Rank+distance)%n + n) % n
}

// Receive implements NeighborServer.
func (r *Ring) Receive(_ *ReceiveRequest, next grpc.ServerStreamingServer[Piece]) error {
	if err := r.port.Authorize(next.Context()); err != nil {
		return err
	}
	select {
	case r.nextHasCalled <- struct{}{}:
	default:
		return status.Error(codes.FailedPrecondition, "this learner has its neighbor already")
	}
	r.port.CountAsLearner(next.Context())
	r.work.Go(func() { r.send(next) }) // Only the return of this call ends a blocked send.
	select {
	case <-r.ctx.Done():
	case <-next.Context().Done():
		r.lose(r.neighbor(1))
	}
	return status.Error(codes.Unavailable, ErrEnded.Error())
}

// send passes on what exchange is given. Receive notices a failure.
func (r *Ring) send(next grpc.ServerStreamingServer[Piece]) {
	var piece Piece
	for {
		select {
		case data := <-r.toNext:
			for piece.Bytes = range slices.Chunk(data, wire.PieceBytes) {
				if next.Send(&piece) != nil {
					break
				}
			}
			r.sent <- struct{}{}
		case <-r.ctx.Done():
			return
		}
	}
}

// exchange sends out to the next learner while it receives in from the previous one. take is given each part of in,
// and the bytes that have come for it.
func (r *Ring) exchange(out, in []byte, take func(part, piece []byte)) error {
	select {
	case r.toNext <- out:
		defer func() { <-r.sent }()
	case <-r.ctx.Done():
		return ErrEnded
	}
	for part := range slices.Chunk(in, wire.PieceBytes) {
		if r.previous.RecvMsg(&r.inbox) != nil {
			r.lose(r.neighbor(-1))
			return ErrEnded
		}
		if r.inbox.Err != nil || len(r.inbox.Payload) != len(part) {
			r.fail(fmt.Errorf("learner %d is out of step: it has sent %d bytes where %d were due", r.neighbor(-1), len(r.inbox.Payload), len(part)))
			return ErrEnded
		}
		take(part, r.aligned[:copy(r.aligned, r.inbox.Payload)])
	}
	return nil
}

// lose ends the run for want of a neighbor, unless a better reason comes first.
func (r *Ring) lose(rank int) {
	select {
	case <-r.ctx.Done():
	case <-time.After(verdictWait):
		r.fail(silent(rank, r.options.Timeout))
	}
}

func silent(rank int, timeout time.Duration) error {
	return fmt.Errorf("%w: learner %d has ended, or has been silent for %v (cluster.timeout)", ErrLost, rank, timeout)
}
