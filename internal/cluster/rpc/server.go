// Package rpc is gRPC as every part of a run uses it: over TLS with a pinned certificate, with the run's token in
// each call, and in memory that a plan can bound.
package rpc

import (
	"context"
	"crypto/subtle"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/base/admission"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

const (
	// ConnectionBytes estimates what gRPC and TLS keep for a connection, its windows aside: their
	// buffers, what waits to be written, and the stacks of six goroutines.
	ConnectionBytes = 320 << 10
	// MinWindow is the least flow-control window that gRPC takes.
	MinWindow = 64 << 10

	// spareConnections are for health checks, and for callers that are to be told that there is no room.
	spareConnections = 8
	streamsEach      = 2
	// shutdownTimeout is how long callers get to hear how the run ended.
	shutdownTimeout = 2 * time.Second
)

// Limits bound a server.
type Limits struct {
	Connections int // of nodes and of other learners
	// Window is how many bytes a stream may have sent that the server has not read. It is fixed: gRPC would
	// otherwise grow it to 16 MiB.
	Window  int
	Timeout time.Duration // after which a silent connection is closed
}

// HeapBytes estimates the most that gRPC takes, with every connection open and every window full.
func (l Limits) HeapBytes() int {
	return (l.Connections + spareConnections) * (ConnectionBytes + streamsEach*l.Window)
}

// Server is a learner's port. Its services are registered before Serve.
type Server struct {
	limits Limits
	token  string
	log    hclog.Logger

	grpc    *grpc.Server
	health  *health.Server
	serving sync.WaitGroup
	meter   meter
	bounded *admission.Listener
}

// NewServer returns a server that has no service but the standard one for health.
func NewServer(l Limits, secret join.Secret, log hclog.Logger) *Server {
	s := &Server{limits: l, token: secret.Token, log: log, health: health.NewServer()}
	s.grpc = grpc.NewServer(
		grpc.Creds(credentials.NewServerTLSFromCert(&secret.Certificate)),
		grpc.ForceServerCodecV2(wire.Codec),
		grpc.MaxRecvMsgSize(wire.MessageBytes), grpc.MaxHeaderListSize(8<<10), grpc.MaxConcurrentStreams(streamsEach),
		grpc.StaticStreamWindowSize(int32(l.Window)), grpc.StaticConnWindowSize(int32(l.Window)),
		grpc.ConnectionTimeout(l.Timeout), grpc.WaitForHandlers(true),
		// There is no MaxConnectionIdle: once that has passed, gRPC pings no more, and yet takes a call that is on its way.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: l.Timeout / 2, Timeout: l.Timeout / 2}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	return s
}

// RegisterService implements grpc.ServiceRegistrar.
func (s *Server) RegisterService(service *grpc.ServiceDesc, implementation any) {
	s.grpc.RegisterService(service, implementation)
	s.health.SetServingStatus(service.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
}

// Serve starts to take calls. Close must follow.
func (s *Server) Serve(listener net.Listener) {
	s.bounded = admission.NewListener(s.meter.listener(listener), s.limits.Connections+spareConnections, s.log)
	s.serving.Go(func() {
		if err := s.grpc.Serve(s.bounded); err != nil {
			s.log.Error("no more nodes can join", "error", err)
		}
	})
}

// Close waits until every call has ended, which the services must have seen to. It may be called again.
func (s *Server) Close() {
	s.health.Shutdown()
	defer time.AfterFunc(shutdownTimeout, s.meter.closeAll).Stop()
	s.grpc.GracefulStop()
	s.serving.Wait()
}

// NodeTraffic returns the bytes of all connections until now, but for those of other learners.
func (s *Server) NodeTraffic() (received, sent int64) {
	return s.meter.nodes.received.Load(), s.meter.nodes.sent.Load()
}

// CountAsLearner takes the connection of a call out of NodeTraffic from now on.
func (s *Server) CountAsLearner(ctx context.Context) {
	if conn, open := s.meter.open.Load(PeerAddress(ctx)); open {
		conn.(*meteredConn).traffic.Store(&s.meter.learners)
	}
}

// SentToLearners returns the bytes that those connections have carried from here.
func (s *Server) SentToLearners() int64 { return s.meter.learners.sent.Load() }

// Authorize refuses a call that lacks the run's token, or speaks another version of the protocol.
func (s *Server) Authorize(ctx context.Context) error {
	if subtle.ConstantTimeCompare([]byte(MetadataOf(ctx, pb.TokenKey)), []byte(bearer(s.token))) != 1 {
		return s.Refuse(ctx, codes.Unauthenticated, "the token is not this run's; use the join.json in its folder")
	}
	if version := MetadataOf(ctx, pb.VersionKey); version != pb.Version {
		return s.Refuse(ctx, codes.FailedPrecondition, "the learner speaks version %s of the protocol, not %.20q; run one release on all nodes", pb.Version, version)
	}
	p, _ := peer.FromContext(ctx) // a server's context always has one
	s.bounded.Admit(p.Addr)
	return nil
}

// Refuse logs why a call is refused, and returns its status.
func (s *Server) Refuse(ctx context.Context, code codes.Code, format string, args ...any) error {
	refusal := status.Newf(code, format, args...)
	s.log.Warn("refused a node or a learner", "from", PeerAddress(ctx), "because", refusal.Message())
	return refusal.Err()
}

func bearer(token string) string { return "Bearer " + token }

// MetadataOf returns an item of a call's metadata, or "".
func MetadataOf(ctx context.Context, key string) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",")
}

// PeerAddress returns where a call comes from.
func PeerAddress(ctx context.Context) string {
	p, _ := peer.FromContext(ctx) // a server's context always has one
	return p.Addr.String()
}
