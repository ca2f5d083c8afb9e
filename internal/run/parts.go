package run

import (
	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/run/protocol"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/shm"
)

// LearnerParts is all that the learner's process builds from its arena.
type LearnerParts struct {
	Device    device.Device
	Learner   *learner.Learner
	Converter *network.LayoutConverter
	Ring      *shm.Ring

	// These are nil without cluster.listen.
	Server    *bridge.Server
	Flattener *protocol.Flattener

	// OpponentsFlattener converts past policies on the learner's own goroutine. It is nil without self-play.
	OpponentsFlattener *protocol.Flattener

	// These are nil for a single learner. The first of several has the Leader, and each other the room for a Digest.
	Group  *group.Ring
	Leader *group.Leader
	Digest []float64
}

// NewLearnerParts builds them, and opens none. gpu is from CheckGPU, and a plan can do without it.
func NewLearnerParts(a *arena.Arena, s *Spec, gpu cuda.GPU) LearnerParts {
	options := s.Learner.Options
	dev := s.Learner.Device.New(a, gpu, options)
	parts := LearnerParts{Device: dev}
	if s.Config.Learner.Count > 1 {
		parts.Group = group.NewRing(a, dev, GroupOptions(s))
		options.Group = parts.Group
		digestLen := metrics.MaxDigestLen(arena.Product(s.Config.ShareOf(0).FreshTrajectories(), s.Policy.Layout.T), s.Policy.Layout.Extras)
		if s.Host.Rank == 0 {
			parts.Leader = group.NewLeader(a, parts.Group, digestLen)
		} else {
			parts.Digest = arena.Take[float64](a, arena.Reports, digestLen)
		}
	}
	parts.Learner = learner.New(a, dev, options)
	parts.Converter = network.NewLayoutConverter(a, dev, s.Policy.Architecture)
	parts.Ring = shm.NewRing(a, s.Ring)
	if s.Config.Cluster.Listens() {
		parts.Server = bridge.NewServer(a, ServerOptions(s))
		parts.Flattener = protocol.NewFlattener(a, s.Policy.Architecture, s.Policy.Layout)
	}
	if s.Config.SelfPlay.Pool > 0 {
		parts.OpponentsFlattener = protocol.NewFlattener(a, s.Policy.Architecture, s.Policy.Layout)
	}
	return parts
}

// ServerOptions describes the learner's end of its connections to nodes.
func ServerOptions(s *Spec) bridge.ServerOptions {
	return bridge.ServerOptions{
		Layout:   s.Policy.Layout,
		Geometry: s.Ring,
		Weights:  protocol.Weights(s.Policy.Architecture),
		Int8:     s.Config.Cluster.Weights == config.Int8,
		Timeout:  s.Config.Cluster.Timeout,
	}
}

// GroupOptions describes a learner's place among several.
func GroupOptions(s *Spec) group.Options {
	c := s.Config
	return group.Options{
		Rank:        s.Host.Rank,
		Learners:    c.Learner.Count,
		GradientLen: s.Policy.Architecture.TrainableLen(),
		OnGPU:       s.Learner.Device.OnGPU,
		AllReduce:   c.Learner.AllReduce,
		Timeout:     c.Cluster.Timeout,
	}
}

// PortLimits returns those of a learner's port. Beside its nodes, the next learner calls there, and at the first all do.
func PortLimits(s *Spec) rpc.Limits {
	limits := ServerOptions(s).Limits()
	switch learners := s.Config.Learner.Count; {
	case learners > 1 && s.Host.Rank == 0:
		limits.Connections += learners
	case learners > 1:
		limits.Connections++
	}
	return limits
}

// NodeParts is all that a node's process builds from its arena.
type NodeParts struct {
	Ring      *shm.Ring
	Link      *bridge.Link
	Flattener *protocol.Flattener
}

// NewNodeParts builds them, and opens none.
func NewNodeParts(a *arena.Arena, p Policy, ring shm.Geometry) NodeParts {
	return NodeParts{
		Ring:      shm.NewRing(a, ring),
		Link:      bridge.NewLink(a, p.Layout, protocol.Weights(p.Architecture)),
		Flattener: protocol.NewFlattener(a, p.Architecture, p.Layout),
	}
}
