package bridge

import (
	"context"
	"strconv"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/rpc"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

// schedule is the part of the protocol that differs between an asynchronous run and one in lockstep.
type schedule interface {
	// describe completes the description for a node, or refuses the node.
	describe(ctx context.Context, s *Server, d *pb.DescribeResponse) error
	// admit makes the caller of Act a remote producer of the ring, and returns its number.
	admit(ctx context.Context, s *Server) (*shm.Guest, int, error)
	// sendEnvs tells a node which envs it runs, if the learner decides that.
	sendEnvs(n *nodeStream) error
	// sendDueWeights sends weights if the node is due any.
	sendDueWeights(n *nodeStream) (sent bool, err error)
}

func newSchedule(g shm.Geometry) schedule {
	if g.Rounds > 0 {
		return lockstep{assignments: make([]atomic.Int64, g.Batch/g.Vector)}
	}
	return async{}
}

// async takes any node that there is room for, and keeps it up to date with the newest weights.
type async struct{}

func (async) describe(context.Context, *Server, *pb.DescribeResponse) error { return nil }

func (async) admit(ctx context.Context, s *Server) (*shm.Guest, int, error) {
	producer, number := s.run.Ring.Admit(0)
	if producer == nil {
		return nil, 0, s.refuseAsFull(ctx)
	}
	return producer, number, nil
}

func (async) sendEnvs(*nodeStream) error { return nil }

// sendDueWeights sends the newest, if the node needs weights and does not have these.
func (async) sendDueWeights(n *nodeStream) (sent bool, err error) {
	if !n.needsWeights.Load() {
		return false, nil
	}
	weights := n.cache.pin(n.cache.published.Load())
	defer n.cache.unpin(weights)
	if weights.version <= n.sentVersion {
		return false, nil
	}
	n.needsWeights.Store(false)
	return true, n.sendWeights(weights)
}

// lockstep assigns each node some vectors of envs. Each sending of weights orders one round from them.
type lockstep struct {
	assignments []atomic.Int64 // for each vector, how many nodes it has been assigned to
}

func (lockstep) describe(ctx context.Context, s *Server, d *pb.DescribeResponse) error {
	d.Vacant = uint32(s.run.Ring.Vacant())
	if d.GetVacant() == 0 {
		return s.port.Refuse(ctx, codes.ResourceExhausted, "in lockstep the run has learner.batch envs, and all %d have their actors", s.options.Geometry.Batch)
	}
	return nil
}

func (lockstep) admit(ctx context.Context, s *Server) (*shm.Guest, int, error) {
	vectors, _ := strconv.Atoi(rpc.MetadataOf(ctx, pb.VectorsKey)) // a value that is not a number becomes 0, and is refused
	if vectors < 1 {
		return nil, 0, s.port.Refuse(ctx, codes.InvalidArgument, "the run is in lockstep, so %s must say how many vectors of envs the node takes on", pb.VectorsKey)
	}
	producer, number := s.run.Ring.Admit(vectors)
	if producer == nil {
		return nil, 0, status.Error(codes.Aborted, "other nodes have taken on some of the vectors that were vacant")
	}
	return producer, number, nil
}

// sendEnvs gives each vector the seed that it would have on the learner's own host. One that a node
// has had before gets another, or the same episodes would be played again.
func (l lockstep) sendEnvs(n *nodeStream) error {
	for _, vector := range n.producer.Vectors() {
		m := &pb.Vector{FirstEnv: uint32(n.run.FirstEnv + vector*n.options.Geometry.Vector), Seed: n.run.Description.GetSeed()}
		earlier := l.assignments[vector].Add(1) - 1
		if earlier > 0 {
			m.Seed = rng.Derive(m.GetSeed(), rng.Node, int(earlier))
		}
		if err := n.stream.Send(&pb.ActResponse{Vector: m}); err != nil {
			return err
		}
	}
	return nil
}

// sendDueWeights sends the weights of the node's next round, if that has begun.
func (lockstep) sendDueWeights(n *nodeStream) (sent bool, err error) {
	version, begun := n.producer.Version(n.sentCount)
	if !begun {
		return false, nil
	}
	weights := n.cache.pin(version)
	defer n.cache.unpin(weights)
	if weights.version != version {
		return false, status.Error(codes.Aborted, "connections that are ending still hold every copy of the weights")
	}
	return true, n.sendWeights(weights)
}
