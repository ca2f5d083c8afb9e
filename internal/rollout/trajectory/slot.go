package trajectory

import (
	"math"
	"time"
	"unsafe"

	"github.com/impala/impala/internal/base/arena"
)

// Flags are the independent facts about a row.
type Flags uint8

const (
	// First marks the row at which an episode starts.
	First Flags = 1 << iota
	// Terminal gives the step from this row a discount of 0: the episode ended, or a life was lost.
	Terminal
	// Masked marks a row that is not a step, and stays out of every loss and count. Usually it is the last
	// observation before a time limit, which is kept so that the row before it can bootstrap from its value.
	Masked
	// Padding marks, together with Masked, the rows of a trajectory that has stopped short of the slot's end. The
	// first of them is there to bootstrap from, as row T otherwise is. Its episode goes on in the next slot.
	Padding
	// Opponent marks a row at which another policy than the present one plays. Only an actor sees it: see MaskOpponents.
	Opponent
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Header is what a slot says about its trajectory as a whole.
type Header struct {
	// Episode is the part of row 0's episode that came before row 0.
	Episode Episode
	// VersionSum adds up, over the steps, the version of the weights that chose the action.
	VersionSum int64
	// These are this slot's share of the actor's time. WaitTime was spent waiting for free slots.
	EnvTime, InferenceTime, WaitTime time.Duration
	// EpisodicFill is the largest share of the env's table of episodic counts that was in use.
	EpisodicFill float32
	// Task is the index of the env's task, or 0 in a run without any.
	Task int32
}

// Matches counts the games of the present policy against one past policy. A win is 1 point, and a draw a half.
type Matches struct{ Games, Points float32 }

// Target is what PPO holds fixed for a step while it learns from it.
type Target struct {
	LogProb, Value    float32 // under the weights from before the update
	Return, Advantage float32
}

const targetBytes = int(unsafe.Sizeof(Target{}))

const (
	headerBytes = int(unsafe.Sizeof(Header{}))
	taskOffset  = int(unsafe.Offsetof(Header{}.Task))
)

// Slot is a typed view of one trajectory's memory.
type Slot struct {
	layout *Layout
	mem    []byte
}

func (s Slot) at(p span) []byte { return s.mem[p.start:p.end] }

// Bytes returns the slot's whole memory.
func (s Slot) Bytes() []byte { return s.mem }

// IndexIn returns the index for which Layout.Slot has returned the slot from a pool.
func (s Slot) IndexIn(pool []byte) int { return (cap(pool) - cap(s.mem)) / s.layout.Bytes }

// Header returns the slot's header.
func (s Slot) Header() *Header { return (*Header)(unsafe.Pointer(&s.mem[0])) }

// State returns the recurrent state from before row 0.
func (s Slot) State() []float32 { return arena.View[float32](s.at(s.layout.state)) }

// DiscreteAction returns the choices of row t's action.
func (s Slot) DiscreteAction(t int) []int32 {
	space := &s.layout.Action
	return arena.View[int32](s.at(s.layout.actions))[t*space.Len():][:len(space.Choices)]
}

// ContinuousAction returns the vector of row t's action, as the policy sampled it: not yet
// rescaled or clipped to the bounds. It lies after the choices.
func (s Slot) ContinuousAction(t int) []float32 {
	space := &s.layout.Action
	return arena.View[float32](s.at(s.layout.actions))[t*space.Len()+len(space.Choices):][:len(space.Low)]
}

// Mask returns which options row t allows, or nil if the space has no mask.
func (s Slot) Mask(t int) []byte {
	if s.layout.mask < 0 {
		return nil
	}
	return s.Frame(s.layout.mask, t)
}

// LogProbs returns the T log-probabilities of the actions under the policy that chose them.
func (s Slot) LogProbs() []float32 { return arena.View[float32](s.at(s.layout.logProbs)) }

// Rewards returns the T rewards, unclipped.
func (s Slot) Rewards() []float32 { return arena.View[float32](s.at(s.layout.rewards)) }

// TrainingRewards returns the T rewards as the losses read them: scaled, clipped and with their
// bonuses. The learner writes them.
func (s Slot) TrainingRewards() []float32 { return arena.View[float32](s.at(s.layout.trainingRewards)) }

// Novelty returns, if the layout has it, each step's 1/√N for the visits in its episode.
func (s Slot) Novelty() []float32 { return arena.View[float32](s.at(s.layout.novelty)) }

// Targets returns, if the layout has them, the T targets. The learner writes them.
func (s Slot) Targets() []Target {
	mem := s.at(s.layout.targets)
	return unsafe.Slice((*Target)(unsafe.Pointer(unsafe.SliceData(mem))), len(mem)/targetBytes)
}

// Matches returns, for each past policy, the games against it that the env has finished during the trajectory.
func (s Slot) Matches() []Matches {
	return unsafe.Slice((*Matches)(unsafe.Pointer(unsafe.SliceData(s.at(s.layout.matches)))), s.layout.Extras.Opponents)
}

// Metrics returns what the env has reported of the episode that the step from row t ends, with NaN for no value. For any other step they are 0.
func (s Slot) Metrics(t int) []float32 {
	n := s.layout.Extras.Metrics
	return arena.View[float32](s.at(s.layout.metrics))[t*n:][:n]
}

// Task returns the index of the env's task.
func (s Slot) Task() int { return int(s.Header().Task) }

// Flags returns the flags of the T+1 rows.
func (s Slot) Flags() []Flags { return arena.View[Flags](s.at(s.layout.flags)) }

// Frame returns the newest frame of a field at row t.
func (s Slot) Frame(field, t int) []byte {
	f := &s.layout.frames[field]
	return s.mem[f.start+(f.history+t)*f.bytes:][:f.bytes:f.bytes]
}

// Stacked returns frame k, oldest first, of the stack that the network sees at row t. A stack
// never reaches back past the start of its episode: the first frame repeats instead.
func (s Slot) Stacked(field, t, k int) []byte {
	back := min(s.layout.frames[field].history-k, int(s.at(s.layout.ages)[t]))
	return s.Frame(field, t-back)
}

// Arrays returns the number of arrays that, with the header, make up a trajectory.
func (s Slot) Arrays() int { return 1 + len(s.layout.frames) }

// Array returns array i. Array 0 is the state, actions, log-probabilities, rewards, novelty, matches, metrics and flags.
// Array 1+f is all the frames of field f, each of frameBytes.
func (s Slot) Array(i int) (bytes []byte, frameBytes int) {
	if i == 0 {
		return s.mem[s.layout.state.start:s.layout.flags.end], 0
	}
	f := &s.layout.frames[i-1]
	return s.mem[f.start:][:(f.history+s.layout.T+1)*f.bytes], f.bytes
}

// RecomputeAges derives the rows' ages, in a slot that was filled through its header and its arrays.
func (s Slot) RecomputeAges() {
	s.at(s.layout.ages)[0] = uint8(min(s.Header().Episode.Length, math.MaxUint8))
	for t, flags := range s.Flags() {
		if t > 0 || flags.Has(First) {
			s.BeginRow(t, flags)
		}
	}
}

// BeginRow sets the flags of row t, which has just been observed, and from them its age: the number
// of rows since the episode's first, up to 255.
func (s Slot) BeginRow(t int, flags Flags) {
	s.Flags()[t] = flags
	ages := s.at(s.layout.ages)
	if flags.Has(First) {
		ages[t] = 0
	} else {
		ages[t] = min(ages[t-1], math.MaxUint8-1) + 1
	}
}

// ContinueFrom makes s begin where prev ends: row 0 becomes prev's last row, with the frames that it
// stacks and its episode so far. The layouts may differ in T alone.
func (s Slot) ContinueFrom(prev Slot) { s.continueFrom(prev, prev.layout.T) }

func (s Slot) continueFrom(prev Slot, last int) {
	*s.Header() = Header{Episode: prev.Episodes(nil), Task: prev.Header().Task}
	clear(s.Matches())
	s.Flags()[0] = prev.Flags()[last]
	s.at(s.layout.ages)[0] = prev.at(prev.layout.ages)[last]
	for field, f := range s.layout.frames {
		for back := range f.history + 1 {
			copy(s.Frame(field, -back), prev.Frame(field, last-back))
		}
	}
}

// End ends the slot's trajectory at a row, and makes next continue from there. Any rows up to T become padding,
// which holds nothing of the slot's earlier use.
func (s Slot) End(last int, next Slot) {
	T, flags := s.layout.T, s.Flags()[last]
	if last == T {
		next.ContinueFrom(s)
		return
	}
	if !flags.Has(Masked) {
		s.Flags()[last] |= Masked | Padding
	}
	for t := last + 1; t <= T; t++ {
		s.ClearStep(t - 1)
		s.BeginRow(t, First|Masked|Padding)
		for field := range s.layout.frames {
			clear(s.Frame(field, t))
		}
	}
	next.continueFrom(s, last)
	next.Flags()[0] = flags
}

// ClearStep zeroes what row t has beside its observation, for a masked row at which no policy acts.
func (s Slot) ClearStep(t int) {
	clear(s.DiscreteAction(t))
	clear(s.ContinuousAction(t))
	s.LogProbs()[t] = 0
	s.Rewards()[t] = 0
	clear(s.Metrics(t))
	if s.layout.Extras.Novelty {
		s.Novelty()[t] = 0
	}
}

// CopyStep gives row t the action of another slot's row, with its log-probability.
func (s Slot) CopyStep(t int, from Slot, row int) {
	copy(s.DiscreteAction(t), from.DiscreteAction(row))
	copy(s.ContinuousAction(t), from.ContinuousAction(row))
	s.LogProbs()[t] = from.LogProbs()[row]
}

// MaskOpponents follows End. It turns each row with the flag Opponent into one that is not a step.
func (s Slot) MaskOpponents() {
	if s.Flags()[0].Has(Opponent) {
		s.Header().Episode = Episode{}
	}
	for t, flags := range s.Flags() {
		if flags.Has(Opponent) {
			s.BeginRow(t, First|Masked|flags&Padding)
		}
	}
}
