package wire

import (
	"crypto/subtle"

	"github.com/pierrec/lz4/v4"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/rollout/trajectory"
	pb "github.com/impala/impala/proto"
)

// minCompressedBytes is the smallest piece in which LZ4 can save more than the message around it costs.
const minCompressedBytes = 512

// Encoder cuts trajectories into pieces.
type Encoder struct {
	compressor          lz4.Compressor
	changes, compressed []byte
	message             pb.ActRequest
	header              pb.Header
}

// NewEncoder takes an encoder's buffers from the arena.
func NewEncoder(a *arena.Arena) *Encoder {
	return &Encoder{
		changes:    arena.Take[byte](a, arena.MessageBuffers, PieceBytes),
		compressed: arena.Take[byte](a, arena.MessageBuffers, lz4.CompressBlockBound(PieceBytes)),
	}
}

// Encode passes the messages of a trajectory to send, which must not keep them.
func (e *Encoder) Encode(slot trajectory.Slot, send func(*pb.ActRequest) error) error {
	h := slot.Header()
	e.header = pb.Header{
		EpisodeReturn: h.Episode.Return, EpisodeLength: uint64(h.Episode.Length), VersionSum: uint64(h.VersionSum),
		EnvNanoseconds: uint64(h.EnvTime), InferenceNanoseconds: uint64(h.InferenceTime), WaitNanoseconds: uint64(h.WaitTime),
		EpisodicFill: h.EpisodicFill, Task: uint32(h.Task),
	}
	e.message.Header = &e.header
	for i := range slot.Arrays() {
		array, frame := slot.Array(i)
		for from := 0; from < len(array); from += PieceBytes {
			e.message.Encoding, e.message.Piece = e.piece(array[:min(from+PieceBytes, len(array))], from, frame)
			if err := send(&e.message); err != nil {
				return err
			}
			e.message.Header = nil
		}
	}
	return nil
}

// piece encodes array[from:]. A screen differs little from the one before, so the XOR of the two is
// mostly zeros.
func (e *Encoder) piece(array []byte, from, frame int) (pb.Encoding, []byte) {
	raw := array[from:]
	if len(raw) < minCompressedBytes {
		return pb.Encoding_ENCODING_RAW, raw
	}
	changes := raw
	if start := max(from, frame); frame > 0 && start < len(array) {
		changes = e.changes[:len(raw)]
		copy(changes, array[from:start])
		subtle.XORBytes(changes[start-from:], array[start:], array[start-frame:len(array)-frame])
	}
	if n, err := e.compressor.CompressBlock(changes, e.compressed); err == nil && 0 < n && n < len(raw) {
		return pb.Encoding_ENCODING_LZ4_XOR, e.compressed[:n]
	}
	return pb.Encoding_ENCODING_RAW, raw
}
