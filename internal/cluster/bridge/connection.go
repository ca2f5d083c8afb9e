package bridge

import (
	"context"
	"errors"

	"google.golang.org/grpc/metadata"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// nodeFlowControlWindow lets a Nature CNN's weights come in one round trip.
const nodeFlowControlWindow = 8 << 20

// NodeHeapBytes estimates the most that gRPC takes on a node.
func NodeHeapBytes(weights wire.Weights) int {
	return rpc.ConnectionBytes + min(nodeFlowControlWindow, 8*weights.Len())
}

// Connection is a node's gRPC connection to a learner.
type Connection struct {
	Description *pb.DescribeResponse

	client *rpc.Client
}

// Connect makes one attempt to reach the learner, and has it describe its run.
func Connect(ctx context.Context, file join.File) (*Connection, error) {
	client, err := rpc.NewClient(file, nodeFlowControlWindow)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(client.WithToken(ctx), rpc.KeepaliveTime)
	defer cancel()
	description, err := pb.NewLearnerClient(client).Describe(ctx, &pb.DescribeRequest{})
	if err != nil {
		return nil, errors.Join(client.Explain(err), client.Close())
	}
	return &Connection{Description: description, client: client}, nil
}

// Close ends the connection.
func (c *Connection) Close() error { return c.client.Close() }

// withMetadata adds what the learner checks in Act.
func (c *Connection) withMetadata(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(c.client.WithToken(ctx), pb.ConfigKey, c.Description.GetConfigId())
}
