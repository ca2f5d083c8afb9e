package rpc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// KeepaliveTime is the least time for which a learner may be silent before a client pings it, and then before the
// client closes the connection. gRPC allows no less.
const KeepaliveTime = 10 * time.Second

// maxDescriptionBytes is for the message that describes a run, which has the bounds of up to a million actions twice.
const maxDescriptionBytes = 128 << 20

// Trying again does not mend these errors, or mends ErrFull only if another caller leaves.
var (
	ErrRefused = errors.New("refused")
	ErrFull    = errors.New("no room")
)

// Client is a connection to a learner.
type Client struct {
	*grpc.ClientConn

	file           join.File
	certificateErr atomic.Pointer[error]
}

// NewClient returns a client that connects at its first call. window is how many bytes the learner may have
// sent that have not been read. A learner that is silent for the timeout, or twice KeepaliveTime if that is more, is lost.
func NewClient(file join.File, window int, timeout time.Duration) (c *Client, err error) {
	half := max(KeepaliveTime, timeout/2)
	c = &Client{file: file}
	c.ClientConn, err = grpc.NewClient("passthrough:///"+file.Address,
		grpc.WithTransportCredentials(credentials.NewTLS(file.TLS(func(err error) { c.certificateErr.Store(&err) }))),
		grpc.WithNoProxy(), // a cluster's https_proxy is for hosts outside it
		grpc.WithStaticStreamWindowSize(int32(window)), grpc.WithStaticConnWindowSize(int32(window)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: half, Timeout: half}),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec), grpc.MaxCallRecvMsgSize(maxDescriptionBytes)), grpc.WithDisableRetry(),
	)
	return c, err
}

// WithToken adds what the learner checks in every call.
func (c *Client) WithToken(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, pb.TokenKey, bearer(c.file.Token), pb.VersionKey, pb.Version)
}

// Explain turns the status of a call into an error, which wraps ErrRefused or ErrFull if one applies.
func (c *Client) Explain(err error) error {
	if certificateErr := c.certificateErr.Load(); certificateErr != nil {
		return fmt.Errorf("%w: %w", ErrRefused, *certificateErr)
	}
	switch s := status.Convert(err); s.Code() {
	case codes.Unauthenticated, codes.FailedPrecondition, codes.InvalidArgument, codes.Unimplemented:
		return fmt.Errorf("%w by the learner at %s: %s", ErrRefused, c.file.Address, s.Message())
	case codes.ResourceExhausted:
		return fmt.Errorf("%w at %s: %s", ErrFull, c.file.Address, s.Message())
	default:
		return errors.New(s.Message())
	}
}
