package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	pb "github.com/impala/impala/proto"
)

var mixed = trajectory.NewLayout(envs.Spec{Action: envs.Discrete(3), Observation: []envs.Field{
	{Name: "screen", DType: envs.Uint8, Shape: []int{11, 13}, Stack: 3},
	{Name: "state", DType: envs.Float32, Shape: []int{5}},
}}, 4, 0)

// played returns a random trajectory. If sparse, its first field is a dot on a plain background.
func played(layout *trajectory.Layout, seed uint64, sparse bool) trajectory.Slot {
	random := rng.New(seed)
	slot := trajectory.RandomPool(random, layout, 1).Slots[0]
	*slot.Header() = trajectory.Header{Episode: trajectory.Episode{Return: -2.5}, VersionSum: 7, EnvTime: 8, InferenceTime: 9, WaitTime: 10}
	if frames, size := slot.Array(1); sparse {
		copy(frames, bytes.Repeat([]byte{87}, len(frames)))
		for from := 0; from < len(frames); from += size {
			frames[from+random.IntN(size)] = 255
		}
	}
	return slot
}

func encode(t testing.TB, slot trajectory.Slot) (messages []*pb.ActRequest) {
	testkit.Must(t, NewEncoder(testkit.Arena(t)).Encode(slot, func(m *pb.ActRequest) error {
		messages = append(messages, proto.CloneOf(m))
		return nil
	}))
	return messages
}

func marshal(t testing.TB, messages []*pb.ActRequest) (texts [][]byte) {
	for _, m := range messages {
		text, err := proto.Marshal(m)
		testkit.Must(t, err)
		texts = append(texts, text)
	}
	return texts
}

// receive decodes into a slot of stale bytes, between two others that must stay as they are.
func receive(t testing.TB, layout *trajectory.Layout, texts [][]byte) (slot trajectory.Slot, whole bool, err error) {
	pool := trajectory.NewPool(layout, 3)
	stale := bytes.Repeat([]byte{0xff}, layout.Bytes)
	copy(pool.Bytes(), bytes.Repeat(stale, 3))
	var m pb.ActRequest
	var decoder Decoder
	inbox := &Inbox{Buffer: make([]byte, MessageBytes), Message: &m}
	for i := 0; i < len(texts) && err == nil; i++ {
		half := len(texts[i]) / 2
		testkit.Must(t, Codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(texts[i][:half]), mem.SliceBuffer(texts[i][half:])}, inbox))
		err = inbox.Err
		if err == nil {
			whole, err = decoder.Add(layout, pool.Slots[1], &m, inbox.Payload)
		}
	}
	if !bytes.Equal(pool.Slots[0].Bytes(), stale) || !bytes.Equal(pool.Slots[2].Bytes(), stale) {
		t.Fatal("a neighbouring slot was written")
	}
	return pool.Slots[1], whole, err
}

func TestATrajectoryArrivesAsItWasPlayed(t *testing.T) {
	wide := envs.Spec{Action: envs.Discrete(2), Observation: []envs.Field{{Name: "wide", DType: envs.Uint8, Shape: []int{70_001}}}}
	for _, layout := range []*trajectory.Layout{
		mixed, trajectory.NewLayout(testkit.Atari, 20, 0), trajectory.NewLayout(wide, 2, 0), trajectory.NewLayout(testkit.FlatSpec(1, 2), 5000, 0),
	} {
		for seed := range uint64(6) {
			sent := played(layout, seed, seed%2 == 0 && layout.Fields[0].DType == envs.Uint8)
			if seed >= 4 { // row 0 is the second of its episode
				sent.Flags()[0], sent.Header().Episode.Length = sent.Flags()[0]&^trajectory.First, 1
				sent.RecomputeAges()
			}
			got, whole, err := receive(t, layout, marshal(t, encode(t, sent)))
			if err != nil || !whole || *got.Header() != *sent.Header() {
				t.Fatalf("%v: got %v, %v and %+v", layout.Fields, whole, err, got.Header())
			}
			for i := range sent.Arrays() {
				a, _ := got.Array(i)
				if b, _ := sent.Array(i); !bytes.Equal(a, b) {
					t.Errorf("%v: array %d differs", layout.Fields, i)
				}
			}
			for row := range layout.T + 1 {
				if !bytes.Equal(got.Stacked(0, row, 0), sent.Stacked(0, row, 0)) {
					t.Errorf("%v: the stack of row %d differs", layout.Fields, row)
				}
			}
		}
	}
}

func TestATaskAndItsMatchesArriveUnlessTheyCannotBe(t *testing.T) {
	layout := mixed.With(trajectory.Extras{Tasks: 3, Opponents: 2})
	for _, c := range []struct {
		task    int32
		matches trajectory.Matches
		want    string
	}{
		{2, trajectory.Matches{Games: 3, Points: 1.5}, "<nil>"},
		{3, trajectory.Matches{}, "there is no task 3"},
		{-1, trajectory.Matches{}, "there is no task 2147483647"},
		{0, trajectory.Matches{Games: 1, Points: 2}, "matches has 2 points from 1 games"},
		{0, trajectory.Matches{Games: float32(math.NaN())}, "matches has 0 points from NaN games"},
	} {
		sent := played(layout, 1, false)
		sent.Header().Task, sent.Matches()[1] = c.task, c.matches
		got, _, err := receive(t, layout, marshal(t, encode(t, sent)))
		if fmt.Sprint(err) != c.want || err == nil && (got.Task() != 2 || !slices.Equal(got.Matches(), sent.Matches())) {
			t.Errorf("got the task %d, %v and %v; want %s", got.Task(), got.Matches(), err, c.want)
		}
	}
}

func TestStillScreensShrinkAndNoiseDoesNotGrow(t *testing.T) {
	layout := trajectory.NewLayout(testkit.Atari, 20, 0)
	size := func(sparse bool) int { return len(bytes.Join(marshal(t, encode(t, played(layout, 1, sparse))), nil)) }
	if still, noise := size(true), size(false); still > layout.Bytes/100 || noise > layout.Bytes {
		t.Errorf("a slot of %d bytes takes %d with a still screen, and %d with noise", layout.Bytes, still, noise)
	}
}

func TestABadTrajectoryIsRefusedWithItsReason(t *testing.T) {
	nan := float32(math.NaN())
	for want, spoil := range map[string]func(s trajectory.Slot){
		"row 2 has the action 3, which is not from 0 to 2": func(s trajectory.Slot) { s.DiscreteAction(2)[0] = 3 },
		"the action -1":                func(s trajectory.Slot) { s.DiscreteAction(0)[0] = -1 },
		"the log-probability 0.5":      func(s trajectory.Slot) { s.LogProbs()[1] = 0.5 },
		"the log-probability NaN":      func(s trajectory.Slot) { s.LogProbs()[1] = nan },
		"the reward +Inf":              func(s trajectory.Slot) { s.Rewards()[3] = float32(math.Inf(1)) },
		"row 4 has the flags 16":       func(s trajectory.Slot) { s.Flags()[4] = 16 },
		"row 1 is masked":              func(s trajectory.Slot) { s.Flags()[1], s.Flags()[2] = trajectory.Masked, 0 },
		"episode_length is 0":          func(s trajectory.Slot) { s.Flags()[0] = 0 },
		"episode_return is NaN":        func(s trajectory.Slot) { s.Header().Episode.Return = math.NaN() },
		`"state" has NaN in element 1`: func(s trajectory.Slot) { arena.View[float32](s.Frame(1, 4))[1] = nan },
	} {
		slot := played(mixed, 1, true)
		spoil(slot)
		if _, _, err := receive(t, mixed, marshal(t, encode(t, slot))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, spoil := range map[string]func(m []*pb.ActRequest){
		"starts with no header":             func(m []*pb.ActRequest) { m[0].Header = nil },
		`while the field "screen" still`:    func(m []*pb.ActRequest) { m[1].Header = m[0].Header },
		"a piece of 54 bytes is too long":   func(m []*pb.ActRequest) { m[0].Piece = append(m[0].Piece, 0) },
		"is no block of LZ4":                func(m []*pb.ActRequest) { m[1].Piece = m[1].Piece[:len(m[1].Piece)-1] },
		"which has 100 bytes, of which 0":   func(m []*pb.ActRequest) { m[2] = m[1] },
		"there is no encoding 7":            func(m []*pb.ActRequest) { m[1].Encoding = 7 },
		"a piece may have at most 32000 by": func(m []*pb.ActRequest) { m[1].Piece = make([]byte, PieceBytes+1) },
	} {
		messages := encode(t, played(mixed, 1, true))
		spoil(messages)
		if _, _, err := receive(t, mixed, marshal(t, messages)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The input is messages, each after its size in two bytes.
func FuzzDecoder(f *testing.F) {
	for seed := range uint64(4) {
		var stream []byte
		for _, text := range marshal(f, encode(f, played(mixed, seed, seed < 3))) {
			stream = append(binary.LittleEndian.AppendUint16(stream, uint16(len(text))), text...)
		}
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var texts [][]byte
		for len(stream) >= 2 {
			size := min(int(binary.LittleEndian.Uint16(stream)), len(stream)-2)
			texts, stream = append(texts, stream[2:][:size]), stream[2+size:]
		}
		for _, text := range texts {
			var ours, theirs pb.ActRequest
			inbox := Inbox{Message: &ours}
			errOurs, errTheirs := inbox.parse(text), proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, &theirs)
			ours.Piece = inbox.Payload
			if (errOurs == nil) != (errTheirs == nil) || errOurs == nil && !proto.Equal(&ours, &theirs) {
				t.Fatalf("got %v and %v, where protobuf gets %v and %v", &ours, errOurs, &theirs, errTheirs)
			}
		}
		slot, whole, err := receive(t, mixed, texts)
		if !whole || err != nil {
			return
		}
		// What was accepted has no stale part, and can be read as the learner reads it.
		sum := slot.Episodes(nil).Return
		for row := range mixed.T {
			sum += []float64{0, 0, 0}[slot.DiscreteAction(row)[0]] + float64(slot.LogProbs()[row]) + float64(slot.Stacked(0, row, 0)[0])
			sum += float64(arena.View[float32](slot.Frame(1, row))[4])
		}
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Fatal("a value that is not finite was accepted")
		}
	})
}
