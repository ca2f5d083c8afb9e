package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/cluster/rpc"
	pb "github.com/impala/impala/proto"
)

// Placement spreads the nodes over the learners, since every update waits for the one with the fewest actors. A node
// keeps a call open while it acts, so the count is exact even while nodes are still starting.
type Placement struct {
	pb.UnimplementedPlacementServer
	ctx      context.Context // of the run
	port     *rpc.Server
	maxNodes int
	lockstep bool

	mu       sync.Mutex
	learners []*Ready // nil until Run
	nodes    []*placedNode
}

type placedNode struct {
	rank, actors int
	move         chan struct{}
}

// NewPlacement adds the service to a port, until ctx ends. Nodes are told to come again until Run.
func NewPlacement(ctx context.Context, port *rpc.Server, maxNodes int, lockstep bool) *Placement {
	p := &Placement{ctx: ctx, port: port, maxNodes: maxNodes, lockstep: lockstep}
	pb.RegisterPlacementServer(port, p)
	return p
}

// Run places nodes with some learners until the run ends. At each interval it moves a node, if that evens them out.
// A node that is only restarting has come back by then.
func (p *Placement) Run(learners []*Ready, interval time.Duration) {
	p.mu.Lock()
	p.learners = learners
	p.mu.Unlock()
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			p.rebalance()
		case <-p.ctx.Done():
			return
		}
	}
}

// Place implements pb.PlacementServer.
func (p *Placement) Place(request *pb.PlaceRequest, stream grpc.ServerStreamingServer[pb.PlaceResponse]) error {
	ctx := stream.Context()
	if err := p.port.Authorize(ctx); err != nil {
		return err
	}
	node := &placedNode{actors: max(1, int(request.GetActors())), move: make(chan struct{})}
	at, err := p.add(ctx, node)
	if err != nil {
		return err
	}
	defer p.remove(node)
	if err := stream.Send(&pb.PlaceResponse{Address: at.GetAddress(), Fingerprint: at.GetFingerprint(), Certificate: at.GetCertificate()}); err != nil {
		return err
	}
	select {
	case <-node.move:
		return stream.Send(&pb.PlaceResponse{})
	case <-ctx.Done():
	case <-p.ctx.Done():
	}
	return nil
}

// add gives a node to the learner that needs it most.
func (p *Placement) add(ctx context.Context, node *placedNode) (*Address, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.learners == nil:
		return nil, status.Error(codes.Unavailable, "the run is waiting for its other learners")
	case len(p.nodes) >= p.maxNodes:
		return nil, p.port.Refuse(ctx, codes.ResourceExhausted, "the run has its %d nodes already; raise cluster.max_nodes", p.maxNodes)
	}
	loads := p.loads()
	node.rank = slices.Index(loads, slices.Min(loads))
	p.nodes = append(p.nodes, node)
	return p.learners[node.rank].GetAddress(), nil
}

func (p *Placement) remove(node *placedNode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes = slices.DeleteFunc(p.nodes, func(other *placedNode) bool { return other == node })
}

// loads returns how many actors each learner has or, in lockstep, how many more than it needs.
func (p *Placement) loads() []int {
	loads := make([]int, len(p.learners))
	for rank, learner := range p.learners {
		loads[rank] = int(learner.GetActors())
		if p.lockstep {
			loads[rank] = -int(learner.GetVacant())
		}
	}
	for _, node := range p.nodes {
		loads[node.rank] += node.actors
	}
	return loads
}

// rebalance moves a node if its learner would then still have more actors than the poorest has now. In lockstep each
// node has envs of its own, and stays.
func (p *Placement) rebalance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	loads := p.loads()
	i := slices.IndexFunc(p.nodes, func(node *placedNode) bool { return loads[node.rank]-node.actors > slices.Min(loads) })
	if i >= 0 && !p.lockstep {
		close(p.nodes[i].move)
		p.nodes = slices.Delete(p.nodes, i, i+1)
	}
}
