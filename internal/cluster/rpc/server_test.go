package rpc

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/testkit"
)

// deafening passes on what is written to it until it is deaf.
type deafening struct {
	io.Writer
	deaf *atomic.Bool
}

func (d deafening) Write(p []byte) (int, error) {
	if d.deaf.Load() {
		return len(p), nil
	}
	return d.Writer.Write(p)
}

// A node is idle while it starts its envs, and may freeze at any time afterwards.
func TestASilentCallerIsDroppedEvenIfItWasIdleBeforeItsCall(t *testing.T) {
	const timeout = time.Second
	secret, err := join.NewSecret()
	testkit.Must(t, err)
	listen := func() net.Listener {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	port, relay := listen(), listen()
	server := NewServer(Limits{Connections: 1, Window: MinWindow, Timeout: timeout}, secret, hclog.NewNullLogger())
	server.Serve(port)
	defer server.Close()

	var deaf atomic.Bool
	toServer, err := net.Dial("tcp", port.Addr().String())
	testkit.Must(t, err)
	defer toServer.Close()
	dropped := make(chan struct{})
	go func() {
		defer close(dropped)
		if toClient, err := relay.Accept(); err == nil {
			defer toClient.Close()
			go func() { _, _ = io.Copy(toServer, toClient) }()
			_, _ = io.Copy(deafening{Writer: toClient, deaf: &deaf}, toServer)
		}
	}()

	client, err := NewClient(secret.File(relay.Addr().String()), MinWindow, 0)
	testkit.Must(t, err)
	defer client.Close()
	health := grpc_health_v1.NewHealthClient(client)
	_, err = health.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	testkit.Must(t, err)
	deaf.Store(true)
	time.Sleep(timeout + timeout/5)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = health.Watch(ctx, &grpc_health_v1.HealthCheckRequest{}) }() // It may be too late already.
	select {
	case <-dropped:
	case <-time.After(KeepaliveTime + 5*time.Second): // The client itself gives up only later.
		t.Error("the server has kept the connection")
	}
}
