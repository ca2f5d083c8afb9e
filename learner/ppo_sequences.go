package learner

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// ppoSequences cuts a batch of B trajectories into the sequences that PPO shuffles. Sequence i starts at row
// (i / B)·length of trajectory i % B, so each comes B after the one that it follows in time. After the last
// of them come B more, which are only the rows to bootstrap from.
type ppoSequences struct {
	batch         []trajectory.Sequence
	share         Share
	count, length int
	stateLen      int
	states        []float32             // the recurrent state from before each sequence
	window        []trajectory.Sequence // room for a microbatch
}

func newPPOSequences(a *arena.Arena, o Options) *ppoSequences {
	count := arena.Product(o.Batch, o.Layout.T/o.PPO.Sequence)
	return &ppoSequences{
		share: o.Share, count: count, length: o.PPO.Sequence, stateLen: o.Layout.State,
		window: arena.Make[trajectory.Sequence](a, arena.PPOTargets, o.Microbatch),
		states: arena.Take[float32](a, arena.PPOTargets, arena.Sum(count, o.Batch), o.Layout.State),
	}
}

// cut takes a new batch. Only the first sequence of each trajectory has its state yet.
func (s *ppoSequences) cut(batch []trajectory.Sequence) {
	s.batch = batch
	for b, whole := range batch {
		copy(s.at(b).State, whole.State)
	}
}

func (s *ppoSequences) at(i int) trajectory.Sequence {
	return trajectory.Sequence{
		Slot:  s.batch[i%len(s.batch)].Slot,
		First: i / len(s.batch) * s.length,
		State: s.states[i*s.stateLen:][:s.stateLen],
	}
}

// own appends this learner's numbers for those of some sequences that it holds. They are given by the numbers that
// one learner with the whole group's batch would have for them.
func (s *ppoSequences) own(into, sequences []int32) []int32 {
	for _, i := range sequences {
		inTime, b := int(i)/s.share.All, int(i)%s.share.All-s.share.First
		if 0 <= b && b < len(s.batch) {
			into = append(into, int32(inTime*len(s.batch)+b))
		}
	}
	return into
}

// gather returns the window of some sequences, which is valid until the next is asked for.
func (s *ppoSequences) gather(indices []int32) trajectory.Window {
	for place, i := range indices {
		s.window[place] = s.at(int(i))
	}
	return trajectory.Window{Sequences: s.window[:len(indices)], Rows: s.length}
}

// span is gather for the first rows of the sequences in [first, end).
func (s *ppoSequences) span(first, end, rows int) trajectory.Window {
	for i := first; i < end; i++ {
		s.window[i-first] = s.at(i)
	}
	return trajectory.Window{Sequences: s.window[:end-first], Rows: rows}
}
