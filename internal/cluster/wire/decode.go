package wire

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pierrec/lz4/v4"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/rollout/trajectory"
	pb "github.com/impala/impala/proto"
)

var errTooLarge = fmt.Errorf("a piece may have at most %d bytes", PieceBytes)

// maxCount bounds the counts in a header, so that sums of them cannot overflow.
const maxCount = 1 << 48

// Decoder puts pieces straight into a slot. Its zero value is between two trajectories, and after
// an error it is of no more use.
type Decoder struct {
	begun         bool
	array, filled int
}

// Add takes the next message of a trajectory, with its payload. Once the trajectory is whole, it
// is safe to learn from.
func (d *Decoder) Add(layout *trajectory.Layout, slot trajectory.Slot, m *pb.ActRequest, piece []byte) (whole bool, err error) {
	switch h := m.GetHeader(); {
	case len(piece) > PieceBytes:
		return false, errTooLarge
	case h == nil && !d.begun:
		return false, errors.New("a trajectory starts with no header, or the one before it was too long")
	case h != nil && d.begun:
		return false, fmt.Errorf("a header comes while %s still lacks bytes", nameOf(layout, d.array))
	case h != nil:
		d.begun = true
		*slot.Header() = headerOf(h)
	}

	array, frame := slot.Array(d.array)
	n, err := decode(array, d.filled, frame, m.GetEncoding(), piece)
	if err != nil {
		return false, fmt.Errorf("%s, which has %d bytes, of which %d have come: %w", nameOf(layout, d.array), len(array), d.filled, err)
	}
	d.filled += n
	if d.filled == len(array) {
		d.array++
		d.filled = 0
	}
	if d.array < slot.Arrays() {
		return false, nil
	}
	*d = Decoder{}
	slot.RecomputeAges()
	return true, check(layout, slot)
}

func nameOf(layout *trajectory.Layout, array int) string {
	if array == 0 {
		return "the array of steps"
	}
	return fmt.Sprintf("the field %q", layout.Fields[array-1].Name)
}

func headerOf(h *pb.Header) trajectory.Header {
	count := func(n uint64) int64 { return int64(min(n, maxCount)) }
	return trajectory.Header{
		Episode:    trajectory.Episode{Return: h.GetEpisodeReturn(), Length: count(h.GetEpisodeLength())},
		VersionSum: count(h.GetVersionSum()),
		EnvTime:    time.Duration(count(h.GetEnvNanoseconds())), InferenceTime: time.Duration(count(h.GetInferenceNanoseconds())),
		WaitTime: time.Duration(count(h.GetWaitNanoseconds())), EpisodicFill: h.GetEpisodicFill(), Task: int32(min(h.GetTask(), math.MaxInt32)),
	}
}

// decode writes a piece to array[from:], and returns its size there.
func decode(array []byte, from, frame int, encoding pb.Encoding, piece []byte) (int, error) {
	switch encoding {
	case pb.Encoding_ENCODING_RAW:
		if len(piece) > len(array)-from {
			return 0, fmt.Errorf("a piece of %d bytes is too long", len(piece))
		}
		return copy(array[from:], piece), nil
	case pb.Encoding_ENCODING_LZ4_XOR:
		n, err := lz4.UncompressBlock(piece, array[from:len(array):len(array)])
		if err != nil {
			return 0, errors.New("a piece is too long, or is no block of LZ4")
		}
		for at := max(from, frame); frame > 0 && at < from+n; at += frame {
			changes := array[at:min(at+frame, from+n)]
			subtle.XORBytes(changes, changes, array[at-frame:at])
		}
		return n, nil
	}
	return 0, fmt.Errorf("there is no encoding %d", encoding)
}

// check refuses what an actor of this program could not have recorded.
func check(layout *trajectory.Layout, slot trajectory.Slot) error {
	if v := slot.Header().Episode.Return; !(-1e100 < v && v < 1e100) {
		return fmt.Errorf("episode_return is %v", v)
	}
	notShare := func(v float32) bool { return !(0 <= v && v <= 1) }
	if notShare(slot.Header().EpisodicFill) || slices.ContainsFunc(slot.Novelty(), notShare) {
		return errors.New("episodic_fill and each novelty must be from 0 to 1")
	}
	if slot.Task() >= max(layout.Extras.Tasks, 1) {
		return fmt.Errorf("there is no task %d", slot.Task())
	}
	for _, m := range slot.Matches() {
		if !(0 <= m.Points && m.Points <= m.Games && m.Games <= maxCount) {
			return fmt.Errorf("matches has %v points from %v games", m.Points, m.Games)
		}
	}
	flags := slot.Flags()
	if slot.Header().Episode.Length == 0 && !flags[0].Has(trajectory.First|trajectory.Masked) {
		return errors.New("row 0 is within an episode, but episode_length is 0")
	}
	for t, f := range flags {
		if f&^(trajectory.First|trajectory.Terminal|trajectory.Masked|trajectory.Padding) != 0 {
			return fmt.Errorf("row %d has the flags %d, which are no sum of 1, 2, 4 and 8", t, f)
		}
	}
	if at, v := trajectory.FirstNotFinite(slot.State()); at >= 0 {
		return fmt.Errorf("the recurrent state has %v in element %d", v, at)
	}
	for t := range layout.T {
		if err := checkStep(layout.Action, slot, t); err != nil {
			return fmt.Errorf("row %d %w", t, err)
		}
	}
	for i, f := range layout.Fields {
		if i >= layout.EnvFields {
			f.Classes = 0 // there is no last action at an episode's start
		}
		frames, _ := slot.Array(1 + i)
		if at, v := trajectory.FirstInvalid(frames, f); at >= 0 {
			return fmt.Errorf("the field %q has %v in element %d of frame %d", f.Name, v, at%f.Elements(), at/f.Elements())
		}
	}
	return nil
}

func checkStep(space envs.ActionSpace, slot trajectory.Slot, t int) error {
	const rounding = 1e-3 // of a log-probability of 0
	for i, option := range slot.DiscreteAction(t) {
		if option < 0 || int(option) >= space.Choices[i] {
			return fmt.Errorf("has the action %d, which is not from 0 to %d", option, space.Choices[i]-1)
		}
	}
	if at, v := trajectory.FirstNotFinite(slot.ContinuousAction(t)); at >= 0 {
		return fmt.Errorf("has %v in element %d of its action", v, at)
	}
	logProb, reward, flags := slot.LogProbs()[t], slot.Rewards()[t], slot.Flags()
	switch {
	case !trajectory.Finite(logProb) || logProb > rounding && !space.Continuous(): // a density may pass 1
		return fmt.Errorf("has the log-probability %v", logProb)
	case !trajectory.Finite(reward):
		return fmt.Errorf("has the reward %v", reward)
	case flags[t].Has(trajectory.Padding) && !flags[t].Has(trajectory.Masked):
		return errors.New("is padding, but not masked")
	case flags[t].Has(trajectory.Masked) && !flags[t+1].Has(trajectory.First):
		return errors.New("is masked, but the next is not a first")
	}
	return nil
}
