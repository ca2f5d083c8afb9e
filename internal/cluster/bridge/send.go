package bridge

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// int8Weights is what a node says under pb.WeightsKey if it can read the encoding INT8.
const int8Weights = "int8"

// encodingFor returns how the caller of Act is sent the weights.
func (s *Server) encodingFor(ctx context.Context) pb.WeightsEncoding {
	if s.options.Int8 && slices.Contains(strings.Split(rpc.MetadataOf(ctx, pb.WeightsKey), ","), int8Weights) {
		return pb.WeightsEncoding_WEIGHTS_ENCODING_INT8
	}
	return pb.WeightsEncoding_WEIGHTS_ENCODING_FLOAT32
}

// send gives the node its credits and its weights.
func (n *nodeStream) send() error {
	if err := n.schedule.sendEnvs(n); err != nil {
		return err
	}
	var m pb.ActResponse
	for {
		m.Credit = n.takeCredits()
		if m.Credit > 0 {
			if err := n.stream.Send(&m); err != nil {
				return err
			}
		}
		sent, err := n.schedule.sendDueWeights(n)
		if err != nil {
			return err
		}
		if sent {
			continue
		}
		select {
		case <-n.producer.Lent():
		case <-n.published:
		case <-n.stream.Context().Done():
			return status.FromContextError(n.stream.Context().Err()).Err()
		}
	}
}

// takeCredits returns the credits that the node has not been told of yet.
func (n *nodeStream) takeCredits() uint32 {
	lent := n.producer.News()
	if lent > 0 {
		n.needsWeights.Store(true)
	}
	return uint32(lent)
}

// sendWeights sends them after the past policies that play under them.
func (n *nodeStream) sendWeights(weights *flatWeights) error {
	n.sentVersion = weights.version
	n.sentCount++
	n.sendingWeights.Store(true)
	defer n.sendingWeights.Store(false)
	if err := n.sendOpponents(weights.version); err != nil {
		return err
	}
	return n.sendPieces(&pb.ActResponse{WeightsVersion: new(uint64(weights.version)), WeightsEncoding: n.encoding}, weights.encoded(n.encoding))
}

// sendPieces starts with a message that says what they are. It adds credits, so that those do not wait behind megabytes.
func (n *nodeStream) sendPieces(m *pb.ActResponse, encoded []byte) error {
	for piece := range slices.Chunk(encoded, wire.PieceBytes) {
		m.Credit = n.takeCredits()
		m.Weights = piece
		if err := n.stream.Send(m); err != nil {
			return err
		}
		n.down.pieces.Add(1)
		m.WeightsVersion, m.Opponent = nil, nil // only the first piece has them
	}
	return nil
}
