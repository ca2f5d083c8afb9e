package bridge

import (
	"github.com/impala/impala/internal/base/arena"
	pb "github.com/impala/impala/proto"
)

// AddOpponent has flatten write a past policy in the protocol's order. It comes before that version is Published.
func (s *Server) AddOpponent(number, version int64, flatten func(into []float32)) {
	_ = s.opponents.Put(number, version, func(flat []float32) error { // it fails only if this function does
		flatten(flat)
		return nil
	})
}

// sendOpponents sends, once, each past policy that plays under a version of the weights. One that is replaced while it is
// being sent has left the pool, so nothing plays what the node then gets.
func (n *nodeStream) sendOpponents(version int64) error {
	if n.opponents == nil {
		return nil
	}
	count := n.opponents.Count(version)
	for number := max(n.sentOpponents, count-int64(n.opponents.Places())); number < count; number++ {
		s, ok := n.opponents.Snapshot(number, version)
		if !ok {
			continue
		}
		first := pb.ActResponse{WeightsVersion: new(uint64(s.Version)), Opponent: new(uint64(s.Number))}
		if err := n.sendPieces(&first, arena.View[byte](s.Params)); err != nil {
			return err
		}
	}
	n.sentOpponents = count
	return nil
}
