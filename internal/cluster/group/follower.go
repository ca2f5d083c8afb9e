package group

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
)

// maxFailureBytes keeps the reason for leaving, which may hold a traceback, within one message.
const maxFailureBytes = 16 << 10

// leaderTimeout matters only until the ring is connected, which notices a silent learner after cluster.timeout.
const leaderTimeout = 10 * time.Minute

// Follower is a further learner's connection to the first.
type Follower struct {
	Assignment *Assignment

	file    join.File
	client  *rpc.Client
	stream  grpc.BidiStreamingClient[JoinRequest, JoinResponse]
	hangUp  func()
	start   chan *Start
	ended   chan struct{} // is closed when the leader has ended the call
	request JoinRequest
	sending sync.Mutex // Leave may come while the learner still reports.
}

// Dial makes one attempt to reach the first learner, and is given a rank. Leave must follow.
func Dial(ctx context.Context, file join.File, hello *Hello) (_ *Follower, err error) {
	f := &Follower{file: file, start: make(chan *Start, 1), ended: make(chan struct{})}
	f.client, err = rpc.NewClient(file, rpc.MinWindow, leaderTimeout)
	if err != nil {
		return nil, err
	}
	// The call outlasts ctx, so that Leave can still say why.
	callCtx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	f.hangUp = hangUp
	defer context.AfterFunc(ctx, hangUp)()
	defer time.AfterFunc(rpc.KeepaliveTime, hangUp).Stop()
	if err := f.greet(f.client.WithToken(callCtx), hello); err != nil {
		hangUp()
		if status.Code(err) == codes.Unimplemented {
			err = status.Error(codes.Unimplemented, "its run has one learner; start it with a learner.count above 1")
		}
		return nil, errors.Join(f.client.Explain(err), f.client.Close())
	}
	return f, nil
}

func (f *Follower) greet(ctx context.Context, hello *Hello) (err error) {
	f.stream, err = NewRosterClient(f.client).Join(ctx)
	if err != nil {
		return err
	}
	_ = f.stream.Send(&JoinRequest{Hello: hello}) // Recv says why a stream has failed.
	m, err := f.stream.Recv()
	f.Assignment = m.GetAssignment()
	return err
}

// LocalHost returns the address of this host on its way to the leader, at which others are likely to reach it too.
func (f *Follower) LocalHost() string {
	p, _ := peer.FromContext(f.stream.Context())          // A stream that has had an answer has one.
	host, _, _ := net.SplitHostPort(p.LocalAddr.String()) // It is a TCP address.
	return host
}

// Watch calls end with the leader's verdict, once that has ended the call: ErrFinished, or why the run has stopped.
func (f *Follower) Watch(end func(error)) {
	go func() {
		defer close(f.ended)
		m, err := f.stream.Recv()
		if err == nil {
			f.start <- m.GetStart()
			_, err = f.stream.Recv()
		}
		switch s := status.Convert(err); {
		case errors.Is(err, io.EOF):
			end(ErrFinished)
		case s.Code() == codes.Aborted:
			end(fmt.Errorf("%w: %s", ErrStoppedByLeader, s.Message()))
		default:
			end(fmt.Errorf("%w: the first learner has ended, or cannot be reached: %s", ErrLost, s.Message()))
		}
	}()
}

// Assemble says that this learner is ready, waits until all are, and connects the ring.
func (f *Follower) Assemble(ring *Ring, own *Ready) error {
	ring.offerNCCL(own)
	f.send(&JoinRequest{Ready: own})
	select {
	case start := <-f.start:
		return ring.connect(start.GetPrevious().in(f.file), start.GetNcclId())
	case <-ring.ctx.Done():
		return ErrEnded
	}
}

// Report sends the leader some numbers about an update, of which there is at least one.
func (f *Follower) Report(values []float64) {
	left := 8 * len(values)
	for f.request.Report = range slices.Chunk(arena.View[byte](values), wire.PieceBytes) {
		left -= len(f.request.GetReport())
		f.request.ReportEnds = left == 0
		f.send(&f.request)
	}
}

// Leave tells the leader why this learner is leaving, and closes the connection. It follows Watch.
func (f *Follower) Leave(why error) {
	defer time.AfterFunc(verdictWait, f.hangUp).Stop()
	text := why.Error()
	f.send(&JoinRequest{Failure: strings.ToValidUTF8(text[:min(len(text), maxFailureBytes)], "?")})
	<-f.ended
	f.hangUp()
	_ = f.client.Close() // It fails only if it is closed already.
}

// send leaves it to Watch to hear why the stream has failed.
func (f *Follower) send(m *JoinRequest) {
	f.sending.Lock()
	defer f.sending.Unlock()
	_ = f.stream.Send(m)
}

// Token returns the run's.
func (f *Follower) Token() string { return f.file.Token }

// AddressOf returns how to reach the learner of a join file.
func AddressOf(file join.File) *Address {
	return &Address{Address: file.Address, Fingerprint: file.Fingerprint, Certificate: file.Certificate}
}

// in returns the leader's join file with this address in the place of its own. A nil address is the leader's.
func (a *Address) in(file join.File) join.File {
	if a != nil {
		file.Address, file.Fingerprint, file.Certificate = a.GetAddress(), a.GetFingerprint(), a.GetCertificate()
	}
	return file
}
