package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
)

// Offer is what a leader tells those who join, and what it holds them to.
type Offer struct {
	Release    string
	Assignment *Assignment // with no rank
	Log        hclog.Logger
}

// Leader is the first learner's end of the group. It gives the others their ranks, and gets their reports.
type Leader struct {
	UnimplementedRosterServer
	ring  *Ring
	offer Offer

	mu      sync.Mutex
	seats   []seat // for the ranks from 1 on
	full    bool   // all have been ready at once, so from now on a learner that leaves is lost
	changed chan struct{}
	started chan struct{} // is closed once each seat has its start

	reports [][]float64
}

// seat is a rank, with the follower that has it.
type seat struct {
	taken bool
	ready *Ready
	start *Start

	buffer []byte
	// A follower cannot finish an update before the leader has read its report of the one before, so one buffer serves.
	report   []float64
	reported chan int // the length of a whole report
}

// NewLeader takes the memory for reports of up to so many values from the arena.
func NewLeader(a *arena.Arena, ring *Ring, reportLen int) *Leader {
	followers := ring.options.Learners - 1
	l := &Leader{ring: ring, seats: make([]seat, followers), changed: make(chan struct{}, 1), started: make(chan struct{}), reports: make([][]float64, followers)}
	for i := range l.seats {
		l.seats[i] = seat{
			buffer:   arena.Take[byte](a, arena.MessageBuffers, wire.MessageBytes),
			report:   arena.Take[float64](a, arena.Reports, reportLen),
			reported: make(chan int, 1),
		}
	}
	return l
}

// Register adds the leader's service to the port of its ring, which must have been registered.
func (l *Leader) Register(offer Offer) {
	l.offer = offer
	RegisterRosterServer(l.ring.port, l)
}

// Assemble waits until every learner is ready, connects the ring, and returns what each has said of itself. file is
// the leader's own join file.
func (l *Leader) Assemble(own *Ready, file join.File, timeout time.Duration) ([]*Ready, error) {
	l.ring.offerNCCL(own)
	followers, err := l.awaitFollowers(timeout)
	if err != nil {
		return nil, err
	}
	all := append([]*Ready{own}, followers...)
	ncclID, err := l.chooseTransport(all)
	if err != nil {
		return nil, err
	}
	for i := range l.seats {
		l.seats[i].start = &Start{Previous: all[i].GetAddress(), NcclId: ncclID}
	}
	close(l.started)
	return all, l.ring.connect(all[len(all)-1].GetAddress().in(file), ncclID)
}

func (l *Leader) awaitFollowers(timeout time.Duration) ([]*Ready, error) {
	deadline := time.After(timeout)
	for {
		ready := l.readyFollowers()
		if len(ready) == len(l.seats) {
			return ready, nil
		}
		select {
		case <-l.changed:
		case <-l.ring.ctx.Done():
			return nil, ErrEnded
		case <-deadline:
			return nil, fmt.Errorf("only %d of the %d learners are there after %v (cluster.join_timeout); start each of the others with `impala learner --join FILE`",
				1+len(ready), 1+len(l.seats), timeout)
		}
	}
}

func (l *Leader) readyFollowers() (ready []*Ready) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.seats {
		if r := l.seats[i].ready; r != nil {
			ready = append(ready, r)
		}
	}
	l.full = len(ready) == len(l.seats)
	return ready
}

// chooseTransport returns NCCL's id, or none for gRPC.
func (l *Leader) chooseTransport(all []*Ready) (ncclID []byte, err error) {
	if !l.ring.options.MayUseNCCL() {
		return nil, nil
	}
	switch obstacle := whyNoNCCL(all); {
	case obstacle == nil:
		l.offer.Log.Info("the gradients cross by NCCL, which is outside the run's TLS")
		return l.ring.nccl.NewID()
	case l.ring.options.AllReduce == NCCL:
		return nil, fmt.Errorf(`learner.all_reduce is "nccl", but %w`, obstacle)
	default:
		l.offer.Log.Warn("the gradients cross by gRPC, through the hosts' memory", "because", obstacle)
		return nil, nil
	}
}

// Reports waits for each follower's report of an update. They are in the order of the ranks, and valid until the next.
// If the run ends meanwhile, there are fewer.
func (l *Leader) Reports() [][]float64 {
	for i := range l.seats {
		select {
		case n := <-l.seats[i].reported:
			l.reports[i] = l.seats[i].report[:n]
		case <-l.ring.ctx.Done():
			return l.reports[:i]
		}
	}
	return l.reports
}

type joinStream = grpc.BidiStreamingServer[JoinRequest, JoinResponse]

// Join implements RosterServer.
func (l *Leader) Join(stream joinStream) error {
	rank, err := l.admit(stream)
	if err != nil {
		return err
	}
	left := make(chan error, 1)
	l.ring.work.Go(func() { // Only the return of this call ends a blocked receive.
		err := l.receive(stream, rank)
		l.vacate(rank, err)
		left <- err
	})
	assignment := proto.CloneOf(l.offer.Assignment)
	assignment.Rank = uint32(rank)
	_ = stream.Send(&JoinResponse{Assignment: assignment}) // The receiver hears why a stream has failed.
	for started := l.started; ; started = nil {
		select {
		case <-started:
			_ = stream.Send(&JoinResponse{Start: l.seats[rank-1].start})
		case err := <-left:
			if l.ring.ctx.Err() != nil {
				return l.verdict()
			}
			return status.Error(codes.Aborted, err.Error())
		case <-l.ring.ctx.Done():
			return l.verdict()
		}
	}
}

// verdict tells a follower how the run has ended.
func (l *Leader) verdict() error {
	if cause := context.Cause(l.ring.ctx); !errors.Is(cause, ErrFinished) {
		return status.Error(codes.Aborted, cause.Error())
	}
	return nil
}

// admit gives the caller a rank.
func (l *Leader) admit(stream joinStream) (rank int, err error) {
	ctx, port := stream.Context(), l.ring.port
	if err := port.Authorize(ctx); err != nil {
		return 0, err
	}
	port.CountAsLearner(ctx)
	m, err := stream.Recv()
	if err != nil {
		return 0, err
	}
	if release := m.GetHello().GetRelease(); release != l.offer.Release {
		return 0, port.Refuse(ctx, codes.FailedPrecondition, "all learners must run one release, but the first has %s and this one %.100q", l.offer.Release, release)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	rank = int(m.GetHello().GetRank())
	if rank == 0 {
		rank = 1 + slices.IndexFunc(l.seats, func(s seat) bool { return !s.taken })
	}
	if rank == 0 || rank > len(l.seats) || l.seats[rank-1].taken {
		return 0, port.Refuse(ctx, codes.ResourceExhausted, "the run has its %d learners already (learner.count)", 1+len(l.seats))
	}
	l.seats[rank-1].taken = true
	return rank, nil
}

// receive takes a follower's messages, and returns why it has left.
func (l *Leader) receive(stream joinStream, rank int) error {
	s := &l.seats[rank-1]
	var m JoinRequest
	inbox := &wire.Inbox{Buffer: s.buffer, Message: &m}
	report, filled := arena.View[byte](s.report), 0
	for {
		switch {
		case stream.RecvMsg(inbox) != nil:
			return silent(rank, l.ring.options.Timeout)
		case inbox.Err != nil || len(inbox.Payload) > len(report)-filled || len(s.reported) > 0 && m.GetFailure() == "":
			return fmt.Errorf("%w: learner %d has sent a malformed report", ErrLost, rank)
		case m.GetFailure() != "":
			return fmt.Errorf("%w: learner %d has left: %s", ErrLost, rank, m.GetFailure())
		case m.GetReady() != nil:
			l.noteReady(s, proto.CloneOf(m.GetReady()))
			l.offer.Log.Info("a learner has joined", "rank", rank, "from", rpc.PeerAddress(stream.Context()))
		}
		filled += copy(report[filled:], inbox.Payload)
		if m.GetReportEnds() {
			s.reported <- filled / 8
			filled = 0
		}
	}
}

func (l *Leader) noteReady(s *seat, ready *Ready) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.ready = ready
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// vacate frees the rank of a follower that has left. Once the group is full, that ends the run instead.
func (l *Leader) vacate(rank int, why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.full || l.ring.ctx.Err() != nil {
		l.ring.fail(why)
		return
	}
	l.seats[rank-1].taken, l.seats[rank-1].ready = false, nil
	l.offer.Log.Warn("waiting for another learner", "because", why)
}
