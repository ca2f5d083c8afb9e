package run

import (
	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/config"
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
}

// NewLearnerParts builds them, and opens none. gpu is from CheckGPU, and a plan can do without it.
func NewLearnerParts(a *arena.Arena, s *Spec, gpu cuda.GPU) LearnerParts {
	dev := s.Learner.Device.New(a, gpu, s.Learner.Options)
	parts := LearnerParts{
		Device:    dev,
		Learner:   learner.New(a, dev, s.Learner.Options),
		Converter: network.NewLayoutConverter(a, dev, s.Policy.Architecture),
		Ring:      shm.NewRing(a, s.Ring),
	}
	if s.Config.Cluster.Listens() {
		parts.Server = bridge.NewServer(a, ServerOptions(s))
		parts.Flattener = protocol.NewFlattener(a, s.Policy.Architecture, s.Policy.Layout)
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
