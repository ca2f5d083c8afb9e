package bridge

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/testkit"
	pb "github.com/impala/impala/proto"
)

// recording is a learner's side of a stream: messages, each after its size in one byte. It keeps
// its own account of the weights, with protobuf's parser.
type recording struct {
	pb.Learner_ActClient
	rest, weights []byte
	version       uint64
}

func (r *recording) RecvMsg(inbox any) error {
	if len(r.rest) == 0 {
		return io.EOF
	}
	text := r.rest[1:][:min(int(r.rest[0]), len(r.rest)-1)]
	r.rest = r.rest[1+len(text):]
	var m pb.ActResponse
	if proto.Unmarshal(text, &m) == nil {
		if m.WeightsVersion != nil {
			r.version, r.weights = m.GetWeightsVersion(), nil
		}
		r.weights = append(r.weights, m.GetWeights()...)
	}
	return wire.Codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(text)}, inbox)
}

func FuzzWeights(f *testing.F) {
	const floats, actors = 4, 1
	var stream []byte
	weights := binary.BigEndian.AppendUint64([]byte("12345678"), 1<<63)
	for _, m := range []*pb.ActResponse{
		{Vector: &pb.Vector{FirstEnv: 4, Seed: 5}}, {WeightsVersion: proto.Uint64(0), Weights: weights[:5]}, {Credit: 2}, {Weights: weights[5:]},
		{WeightsVersion: proto.Uint64(7), Weights: weights[9:]}, {WeightsVersion: proto.Uint64(8), WeightsEncoding: pb.WeightsEncoding_WEIGHTS_ENCODING_INT8, Weights: weights}, {Weights: weights[:1]},
	} {
		text, err := proto.Marshal(m)
		testkit.Must(f, err)
		stream = slices.Concat(stream, []byte{byte(len(text))}, text)
		f.Add(stream)
	}
	buffer := make([]byte, wire.MessageBytes)
	arriving := newArrivingWeights(testkit.Arena(f), wire.Weights{{floats}}) // So small a tensor is float32 in either encoding.
	f.Fuzz(func(t *testing.T, stream []byte) {
		sent, joins := &recording{rest: stream}, 0
		link := &Link{buffer: buffer, weights: arriving, publish: func(version int64, weights []float32) {
			if version < 0 || uint64(version) != sent.version || !bytes.Equal(arena.View[byte](weights), sent.weights) {
				t.Fatalf("version %d is published as %x, after version %d was sent as %x", version, arena.View[byte](weights), sent.version, sent.weights)
			}
		}}
		err := link.receive(sent, &credits{}, actors, func(vectors []*pb.Vector) {
			joins++
			if joins > 1 || len(vectors) > actors || len(sent.weights) != 4*floats {
				t.Fatalf("join %d comes with %d vectors and %d bytes of weights", joins, len(vectors), len(sent.weights))
			}
		})
		if !errors.Is(err, rpc.ErrRefused) && (!errors.Is(err, io.EOF) || len(sent.weights) > 4*floats) {
			t.Errorf("%d bytes of weights end with %v", len(sent.weights), err)
		}
	})
}
