// Package bridge joins two rings over gRPC: a node's, which its actors fill, and the learner's.
//
// A node offers its full slots. The learner's ring lends the node slots of its own, in turn with
// everyone else, and each loan is a credit. Only then does the trajectory travel, so none ever
// waits in a buffer of gRPC's. Weights travel the other way, once for each node.
package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/rollout/trajectory"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

// weightsInTransit labels the copies of the weights that are in the protocol's order.
const weightsInTransit arena.Label = "weights in transit"

// ServerOptions describe the learner's end.
type ServerOptions struct {
	Layout   *trajectory.Layout
	Geometry shm.Geometry // of the learner's ring, whose remote producers are the nodes
	Weights  wire.Weights
	Int8     bool          // whether the weights are quantized for the nodes that can read them so
	Timeout  time.Duration // after which a silent node is dropped
}

// Limits returns those of a port that serves nodes alone.
func (o ServerOptions) Limits() rpc.Limits {
	g := o.Geometry
	onLoan := arena.Product(g.Queue+g.Credits+g.Rounds*g.Batch, g.SlotBytes)
	if g.Guests == 0 {
		onLoan = 0
	}
	return rpc.Limits{Connections: g.Guests, Window: max(rpc.MinWindow, min(onLoan, 512<<10)), Timeout: o.Timeout}
}

// Run is what a server serves.
type Run struct {
	Description *pb.DescribeResponse // each node's seed derives from the one here
	Ring        *shm.Ring
	FirstEnv    int // in lockstep, the id of the first env of the ring's rounds
	// Flatten writes weights in the protocol's order, and returns their version. That is the newest or,
	// in lockstep, the one wanted.
	Flatten func(into []float32, wanted int64) (version int64)
	Log     hclog.Logger
	// Restarted is called with the number of actors that a node has restarted.
	Restarted func(actors int)
}

// Server is the learner's end.
type Server struct {
	pb.UnimplementedLearnerServer

	options    ServerOptions
	schedule   schedule
	nodeStates []nodeState // one for each remote producer of the ring
	cache      *weightsCache
	opponents  *selfplay.Pool // in the protocol's order; nil without self-play

	port        *rpc.Server
	run         Run
	open        atomic.Bool // run has been set
	work        sync.WaitGroup
	closing     chan struct{}
	closeStatus error        // what the nodes are told, once closing is closed
	described   atomic.Int64 // counts the calls of Describe
	nodes       atomic.Int64
}

// NewServer takes a server's memory from the arena.
func NewServer(a *arena.Arena, o ServerOptions) *Server {
	s := &Server{
		options:    o,
		schedule:   newSchedule(o.Geometry),
		cache:      newWeightsCache(a, o.Weights, o.Int8),
		nodeStates: make([]nodeState, o.Geometry.Guests),
		closing:    make(chan struct{}),
	}
	if mem := arena.Take[byte](a, weightsInTransit, selfplay.Bytes(o.Layout.Extras.Opponents, o.Weights.Len())); len(mem) > 0 {
		s.opponents = selfplay.In(mem, o.Layout.Extras.Opponents, o.Weights.Len())
	}
	buffers := arena.Take[byte](a, arena.MessageBuffers, len(s.nodeStates), wire.MessageBytes)
	for i := range len(buffers) / wire.MessageBytes {
		s.nodeStates[i].buffer = buffers[i*wire.MessageBytes:][:wire.MessageBytes]
		s.nodeStates[i].published = make(chan struct{}, 1)
	}
	return s
}

// Register adds the service to a port. Nodes are told to come again until Open, and Close must follow.
func (s *Server) Register(port *rpc.Server) {
	s.port = port
	pb.RegisterLearnerServer(port, s)
}

// Open starts to take nodes. Published must have been called.
func (s *Server) Open(run Run) {
	s.run = run
	s.cache.flatten = run.Flatten
	s.open.Store(true)
}

// Published tells the nodes that need weights that there are newer ones. It does not block.
func (s *Server) Published(version int64) {
	s.cache.published.Store(version)
	for i := range s.nodeStates {
		if p := &s.nodeStates[i]; p.needsWeights.Load() {
			select {
			case p.published <- struct{}{}:
			default:
			}
		}
	}
}

// Traffic returns the nodes that are acting, and all bytes of all their connections until now.
func (s *Server) Traffic() (nodes int, received, sent int64) {
	received, sent = s.port.NodeTraffic()
	return int(s.nodes.Load()), received, sent
}

// Close tells the nodes whether the run has finished or may be resumed, and closes the port. When it returns, they
// hold no slot.
func (s *Server) Close(finished bool) {
	if !finished {
		s.closeStatus = status.Error(codes.Unavailable, "the learner has stopped before the end of its run")
	}
	close(s.closing)
	s.port.Close()
	s.work.Wait()
}

// Describe implements pb.LearnerServer.
func (s *Server) Describe(ctx context.Context, _ *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	if err := s.authorize(ctx); err != nil {
		return nil, err
	}
	if int(s.nodes.Load()) >= len(s.nodeStates) { // before the node has set anything up
		return nil, s.refuseAsFull(ctx)
	}
	d := proto.CloneOf(s.run.Description)
	d.Seed = rng.Derive(d.GetSeed(), rng.Node, int(s.described.Add(1)))
	d.MaxPieceBytes = wire.PieceBytes
	d.TimeoutSeconds = s.options.Timeout.Seconds()
	if err := s.schedule.describe(ctx, s, d); err != nil {
		return nil, err
	}
	return d, nil
}

func (s *Server) authorize(ctx context.Context) error {
	if err := s.port.Authorize(ctx); err != nil {
		return err
	}
	if !s.open.Load() {
		return status.Error(codes.Unavailable, "the learner is not ready for nodes yet")
	}
	return s.checkFeatures(ctx)
}

func (s *Server) refuseAsFull(ctx context.Context) error {
	return s.port.Refuse(ctx, codes.ResourceExhausted, "the run has its %d nodes already; raise cluster.max_nodes", len(s.nodeStates))
}
