package bridge

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/impala/impala/internal/cluster/rpc"
	pb "github.com/impala/impala/proto"
)

// These are the features that change what a node must send. A node that ignored one would spoil the run unnoticed.
const (
	tasksFeature    = "env.tasks"
	selfPlayFeature = "selfplay"
	metricsFeature  = "env.metrics"
)

// withFeatures adds those that this program's nodes have.
func withFeatures(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, pb.FeaturesKey, strings.Join([]string{tasksFeature, selfPlayFeature, metricsFeature}, ","))
}

// checkFeatures refuses a caller that lacks one which the run uses.
func (s *Server) checkFeatures(ctx context.Context) error {
	extras, has := s.options.Layout.Extras, strings.Split(rpc.MetadataOf(ctx, pb.FeaturesKey), ",")
	var lacks []string
	if extras.Tasks > 0 && !slices.Contains(has, tasksFeature) {
		lacks = append(lacks, tasksFeature)
	}
	if extras.Opponents > 0 && !slices.Contains(has, selfPlayFeature) {
		lacks = append(lacks, selfPlayFeature)
	}
	if extras.Metrics > 0 && !slices.Contains(has, metricsFeature) {
		lacks = append(lacks, metricsFeature)
	}
	if lacks == nil {
		return nil
	}
	return s.port.Refuse(ctx, codes.FailedPrecondition, "the run uses %s, which this node does not have; give it the learner's release", strings.Join(lacks, " and "))
}
