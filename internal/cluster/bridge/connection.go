package bridge

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// nodeFlowControlWindow lets a Nature CNN's weights come in one round trip.
const nodeFlowControlWindow = 8 << 20

// NodeHeapBytes estimates the most that gRPC takes on a node.
func NodeHeapBytes(weights wire.Weights) int {
	return 2*rpc.ConnectionBytes + min(nodeFlowControlWindow, 8*weights.Len())
}

// errMoved ends a connection whose node another learner needs more.
var errMoved = errors.New("the first learner has moved this node to another")

// Connection is a node's gRPC connection to a learner.
type Connection struct {
	Address     string
	Description *pb.DescribeResponse

	client *rpc.Client
	first  *rpc.Client // to the first learner, which may be the same
	// lifetime ends when the connection is closed, or with errMoved.
	lifetime context.Context
	end      func(error)
}

// Connect makes one attempt to reach the learner that a node of so many actors is to act for, and has it describe its run.
func Connect(ctx context.Context, file join.File, actors int) (_ *Connection, err error) {
	c := &Connection{Address: file.Address}
	c.first, err = rpc.NewClient(file, nodeFlowControlWindow, 0)
	if err != nil {
		return nil, err
	}
	c.client = c.first
	c.lifetime, c.end = context.WithCancelCause(ctx)
	defer time.AfterFunc(rpc.KeepaliveTime, func() { c.end(nil) }).Stop()
	err = c.place(file, actors)
	if err == nil {
		c.Description, err = pb.NewLearnerClient(c.client).Describe(withFeatures(c.client.WithToken(c.lifetime)), &pb.DescribeRequest{})
	}
	if err != nil {
		return nil, errors.Join(c.client.Explain(err), c.Close())
	}
	return c, nil
}

// place asks the first learner which of several needs the node, and turns to that one.
func (c *Connection) place(file join.File, actors int) error {
	placement, err := pb.NewPlacementClient(c.first).Place(c.first.WithToken(c.lifetime), &pb.PlaceRequest{Actors: uint32(actors)})
	if err != nil {
		return err
	}
	at, err := placement.Recv()
	if status.Code(err) == codes.Unimplemented { // The run has one learner.
		return nil
	} else if err != nil {
		return err
	}
	go func() {
		if _, err := placement.Recv(); err == nil {
			c.end(errMoved)
		}
	}()
	if at.GetAddress() == "" {
		return nil
	}
	file.Address, file.Fingerprint = at.GetAddress(), at.GetFingerprint()
	other, err := rpc.NewClient(file, nodeFlowControlWindow, 0)
	if err == nil {
		c.client, c.Address = other, file.Address
	}
	return err
}

// Close ends the connection.
func (c *Connection) Close() error {
	c.end(nil)
	if c.client == c.first {
		return c.first.Close()
	}
	return errors.Join(c.client.Close(), c.first.Close())
}

// withMetadata adds what the learner checks in Act.
func (c *Connection) withMetadata(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(withFeatures(c.client.WithToken(ctx)), pb.ConfigKey, c.Description.GetConfigId())
}
