package bridge

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// receive takes a node's credits and weights, and calls first when the first weights have been published.
func (l *Link) receive(stream pb.Learner_ActClient, given *credits, actors int, first func([]*pb.Vector)) error {
	var vectors []*pb.Vector
	var m pb.ActResponse
	inbox := &wire.Inbox{Buffer: l.buffer, Message: &m}
	l.weights.missing = nil
	for {
		if err := stream.RecvMsg(inbox); err != nil {
			return err
		}
		whole, ok := l.weights.add(&m, inbox.Payload)
		if inbox.Err != nil || !ok || m.Opponent != nil && l.OnOpponent == nil {
			return fmt.Errorf("%w: the learner sent a message that is malformed, or more weights than it described", rpc.ErrRefused)
		}
		if m.Vector != nil && first != nil {
			vectors = append(vectors, proto.CloneOf(m.Vector))
			if len(vectors) > actors {
				return fmt.Errorf("%w: the learner sent more vectors than this node has actors", rpc.ErrRefused)
			}
		}
		given.add(m.GetCredit())
		if whole && l.weights.opponent >= 0 {
			l.OnOpponent(l.weights.opponent, l.weights.version, l.weights.values)
		} else if whole {
			l.publish(l.weights.version, l.weights.values)
			if first != nil {
				first(vectors)
				first = nil
			}
		}
	}
}

// arrivingWeights puts the pieces of one version of the weights together.
type arrivingWeights struct {
	flatWeights
	shapes   wire.Weights
	encoding pb.WeightsEncoding
	opponent int64  // the number of a past policy, or -1
	missing  []byte // the part of the encoded weights that has yet to come
}

func newArrivingWeights(a *arena.Arena, shapes wire.Weights) arrivingWeights {
	return arrivingWeights{shapes: shapes, flatWeights: flatWeights{
		values:    arena.Take[float32](a, weightsInTransit, shapes.Len()),
		quantized: arena.Take[byte](a, weightsInTransit, shapes.Int8Bytes()),
	}}
}

// add takes a message with its piece, which may be empty. It reports whether that has completed the values, and
// whether it keeps to the protocol.
func (w *arrivingWeights) add(m *pb.ActResponse, piece []byte) (whole, ok bool) {
	if m.WeightsVersion != nil {
		w.version = int64(m.GetWeightsVersion())
		w.encoding = m.GetWeightsEncoding()
		w.opponent = -1
		if m.Opponent != nil {
			w.opponent = int64(min(m.GetOpponent(), math.MaxInt32))
		}
		w.missing = w.encoded(w.encoding)
		if _, known := pb.WeightsEncoding_name[int32(w.encoding)]; !known || w.version < 0 {
			return false, false
		}
	}
	if len(piece) > len(w.missing) {
		return false, false
	}
	w.missing = w.missing[copy(w.missing, piece):]
	whole = len(piece) > 0 && len(w.missing) == 0
	if whole && w.encoding == pb.WeightsEncoding_WEIGHTS_ENCODING_INT8 {
		w.shapes.DecodeInt8(w.values, w.quantized)
	}
	return whole, true
}
