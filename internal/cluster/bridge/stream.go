package bridge

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

const (
	maxOffers       = 1 << 28 // more than any node has slots
	ticksPerTimeout = 4
)

// nodeState is what the server keeps for one node at a time.
type nodeState struct {
	buffer    []byte
	published chan struct{}
	// needsWeights is set by a credit and cleared by weights: a node that is waiting for its turn needs none.
	needsWeights atomic.Bool
}

// nodeStream is one node's Act, on the learner's side.
type nodeStream struct {
	*Server
	*nodeState
	stream   pb.Learner_ActServer
	producer *shm.Guest
	encoding pb.WeightsEncoding

	up, down       stallDetector
	sendingWeights atomic.Bool
	sentVersion    int64 // of the last weights
	sentCount      int   // how many times weights have been sent
	sentOpponents  int64 // the past policies before this number have been
}

// Act implements pb.LearnerServer.
func (s *Server) Act(stream pb.Learner_ActServer) error {
	ctx := stream.Context()
	if err := s.authorize(ctx); err != nil {
		return err
	}
	if rpc.MetadataOf(ctx, pb.ConfigKey) != s.run.Description.GetConfigId() {
		return status.Error(codes.Aborted, pb.ConfigKey+" is not the config_id that Describe now gives")
	}
	producer, number, err := s.schedule.admit(ctx, s)
	if err != nil {
		return err
	}
	n := &nodeStream{Server: s, nodeState: &s.nodeStates[number], stream: stream, producer: producer, encoding: s.encodingFor(ctx), sentVersion: -1}
	n.needsWeights.Store(true)
	s.run.Log.Info("a node has joined", "node", rpc.PeerAddress(ctx), "nodes", s.nodes.Add(1))

	// Only the return of this call ends a blocked receive or send, so the slots go back after it.
	var both sync.WaitGroup
	ended := make(chan error, 2)
	both.Go(func() { ended <- n.receive() })
	both.Go(func() { ended <- n.send() })
	s.work.Go(func() {
		both.Wait()
		producer.Leave()
	})

	err = n.watch(ended)
	select {
	case <-s.closing:
		return s.closeStatus
	default:
	}
	nodes := s.nodes.Add(-1)
	why := status.Convert(err)
	if why.Code() == codes.Canceled {
		s.run.Log.Info("a node has left", "node", rpc.PeerAddress(ctx), "nodes", nodes)
	} else {
		s.run.Log.Warn("dropped a node", "node", rpc.PeerAddress(ctx), "nodes", nodes, "because", why.Message())
	}
	return err
}

// watch returns when the stream is over. It counts ticks and not time, so that a learner that was
// itself paused blames no node.
func (n *nodeStream) watch(ended <-chan error) error {
	ticks := time.NewTicker(n.options.Timeout / ticksPerTimeout)
	defer ticks.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case <-n.closing:
			return nil
		case <-ticks.C:
		}
		if _, holds := n.producer.Slot(); n.up.stalled(holds) {
			return status.Errorf(codes.DeadlineExceeded, "it left its credits unused for %v (cluster.timeout)", n.options.Timeout)
		}
		if n.down.stalled(n.sendingWeights.Load()) { // meanwhile it pins a copy of the weights that other nodes need
			return status.Errorf(codes.DeadlineExceeded, "it read nothing for %v (cluster.timeout)", n.options.Timeout)
		}
	}
}

// stallDetector counts the pieces that pass in one direction, to tell when they have stopped.
type stallDetector struct {
	pieces     atomic.Int64
	seen, idle int64
}

// stalled is called at each tick. It reports whether pieces have been due for a whole timeout, and none has passed.
func (f *stallDetector) stalled(due bool) bool {
	if pieces := f.pieces.Load(); !due || pieces != f.seen {
		f.seen = pieces
		f.idle = 0
	}
	f.idle++
	return f.idle > ticksPerTimeout
}

// receive puts the node's trajectories into the slots that it has been lent.
func (n *nodeStream) receive() error {
	var m pb.ActRequest
	var decoder wire.Decoder
	inbox := &wire.Inbox{Buffer: n.buffer, Message: &m}
	layout := n.options.Layout
	for {
		if err := n.stream.RecvMsg(inbox); errors.Is(err, io.EOF) {
			return status.Error(codes.Canceled, "the node has closed its stream")
		} else if err != nil {
			return err
		}
		if inbox.Err != nil {
			return status.Errorf(codes.InvalidArgument, "a message is no ActRequest: %v", inbox.Err)
		}
		if m.GetOffer() > 0 && n.producer.Ask(int(m.GetOffer())) > maxOffers {
			return status.Errorf(codes.InvalidArgument, "more than %d trajectories are on offer", maxOffers)
		}
		if m.GetRestarts() > 0 {
			n.run.Restarted(int(m.GetRestarts()))
		}
		if m.GetHeader() == nil && len(inbox.Payload) == 0 {
			continue
		}
		index, lent := n.producer.Slot()
		if !lent {
			return status.Error(codes.InvalidArgument, "a piece comes with no credit left, or its trajectory is too long")
		}
		n.up.pieces.Add(1)
		slot := layout.Slot(n.run.Ring.Pool(), int(index))
		whole, err := decoder.Add(layout, slot, &m, inbox.Payload)
		if err != nil {
			return status.Errorf(codes.InvalidArgument, "a bad trajectory: %v", err)
		}
		if whole {
			// A learner that has resumed is behind the weights that it once sent.
			slot.Header().VersionSum = min(slot.Header().VersionSum, n.cache.published.Load()*int64(layout.T))
			n.producer.Submit()
		}
	}
}
