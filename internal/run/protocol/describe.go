// Package protocol puts a run's network and spaces in the terms of impala.proto. The protocol has its own
// layouts, so those of the kernels and the slots are free to change.
package protocol

import (
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	pb "github.com/impala/impala/proto"
)

// Describe returns the shapes of a run's trajectories and weights. The caller adds the config and the seed.
func Describe(arch *network.Architecture, layout *trajectory.Layout) *pb.DescribeResponse {
	action := layout.Action
	m := &pb.DescribeResponse{
		Unroll:    uint32(layout.T),
		State:     uint32(layout.State),
		Novelty:   layout.Extras.Novelty,
		Tasks:     uint32(layout.Extras.Tasks),
		Opponents: uint32(layout.Extras.Opponents),
		Metrics:   uint32(layout.Extras.Metrics),
		Action:    &pb.ActionSpace{Choices: uint32s(action.Choices), Mask: action.Mask, Low: action.Low, High: action.High},
	}
	for _, f := range layout.Fields {
		m.Observation = append(m.Observation, &pb.Field{
			Name: f.Name, Dtype: f.DType.String(), Shape: uint32s(f.Shape), Stack: uint32(f.Frames()), Classes: uint32(f.Classes),
		})
	}
	for _, t := range tensors(arch) {
		m.Tensors = append(m.Tensors, &pb.Tensor{Name: t.Name, Shape: uint32s(t.Shape)})
	}
	return m
}

// Matches reports whether a learner's description has the shapes that Describe gives on this host.
func Matches(learner *pb.DescribeResponse, arch *network.Architecture, layout *trajectory.Layout) bool {
	return proto.Equal(Describe(arch, layout), &pb.DescribeResponse{
		Unroll:      learner.GetUnroll(),
		State:       learner.GetState(),
		Novelty:     learner.GetNovelty(),
		Tasks:       learner.GetTasks(),
		Opponents:   learner.GetOpponents(),
		Metrics:     learner.GetMetrics(),
		Action:      learner.GetAction(),
		Observation: learner.GetObservation(),
		Tensors:     learner.GetTensors(),
	})
}

func uint32s(sizes []int) (converted []uint32) {
	for _, size := range sizes {
		converted = append(converted, uint32(size))
	}
	return converted
}
