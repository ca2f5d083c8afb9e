package group

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/testkit"
)

// recording is a follower's side of a stream: messages, each after its size in one byte.
type recording struct {
	joinStream
	rest []byte
}

func (*recording) Context() context.Context {
	return peer.NewContext(context.Background(), &peer.Peer{Addr: &net.TCPAddr{}})
}

func (r *recording) RecvMsg(inbox any) error {
	if len(r.rest) == 0 {
		return io.EOF
	}
	text := r.rest[1:][:min(int(r.rest[0]), len(r.rest)-1)]
	r.rest = r.rest[1+len(text):]
	return wire.Codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(text)}, inbox)
}

// FuzzReports ends any stream of a follower's with its loss, and passes on no more than a report has room for.
func FuzzReports(f *testing.F) {
	const reportLen = 3
	var stream []byte
	for _, m := range []*JoinRequest{{Ready: &Ready{Actors: 2}}, {Report: make([]byte, 9)}, {Report: make([]byte, 7), ReportEnds: true}, {Failure: "why"}} {
		text, err := proto.Marshal(m)
		testkit.Must(f, err)
		stream = append(append(stream, byte(len(text))), text...)
		f.Add(stream)
	}
	l := NewLeader(testkit.Arena(f), &Ring{options: Options{Learners: 2}}, reportLen)
	l.offer.Log = hclog.NewNullLogger()
	f.Fuzz(func(t *testing.T, stream []byte) {
		if err := l.receive(&recording{rest: stream}, 1); !errors.Is(err, ErrLost) {
			t.Error("it ends with", err)
		}
		if reported := l.seats[0].reported; len(reported) > 0 && <-reported > reportLen {
			t.Error("the report is too long")
		}
	})
}
