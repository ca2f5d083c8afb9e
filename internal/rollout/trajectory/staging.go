package trajectory

import "github.com/impala/impala/internal/base/arena"

// StagingLayout lays out a copy of one sequence, for a device with memory of its own. The copy has the
// sequence's state, and its rows with the frames that they stack. Each row has its step, unless it is
// the last of its slot. The Offsets take the sequence's first row for row 0.
type StagingLayout struct {
	Offsets
	Bytes int // a multiple of 16, which never falls as the rows grow

	layout *Layout
	whole  Offsets
	arrays []stagedArray
}

// stagedArray is the part of one of a slot's arrays that is copied.
type stagedArray struct {
	from, to span
	rowBytes int
}

// NewStagingLayout returns a staging layout that is fitted to whole slots.
func NewStagingLayout(l *Layout) *StagingLayout {
	s := &StagingLayout{Offsets: l.Offsets(), layout: l, whole: l.Offsets()}
	s.Fit(1) // This makes room for the list of arrays.
	s.Fit(l.T + 1)
	return s
}

// Fit lays the copy out for sequences of 1 to T+1 rows. It allocates nothing.
func (s *StagingLayout) Fit(rows int) {
	l := s.layout
	frames := s.Frames
	s.Bytes = 0
	s.arrays = s.arrays[:0]
	if rows > l.T { // The whole slot is one plain copy.
		s.Offsets = s.whole
		s.Frames = append(frames[:0], s.whole.Frames...)
		s.addArray(span{end: l.Bytes}, 1, l.Bytes, 1)
		return
	}
	s.State = 0
	s.Bytes = 4 * l.State
	if l.Extras.Tasks > 0 {
		s.Bytes += 4 // An offset of 0 would stand for no task.
		s.Task = s.addArray(span{start: taskOffset, end: taskOffset + 4}, 1, 4, 4)
		s.arrays[0].rowBytes = 0 // It is the same for every row.
	}
	s.Actions = s.addArray(l.actions, rows, 4*l.Action.Len(), 4)
	s.LogProbs = s.addArray(l.logProbs, rows, 4, 4)
	s.TrainingRewards = s.addArray(l.trainingRewards, rows, 4, 4)
	if l.Extras.Targets {
		s.Targets = s.addArray(l.targets, rows, targetBytes, targetBytes)
	}
	s.Flags = s.addArray(l.flags, rows, 1, 1)
	s.Ages = s.addArray(l.ages, rows, 1, 1)
	for field, f := range l.frames {
		frames[field] = s.addArray(span{start: f.start, end: f.start + (f.history+l.T+1)*f.bytes}, f.history+rows, f.bytes, 16)
		if field == l.mask {
			s.Mask = frames[field] + f.history*f.bytes
		}
	}
	s.Bytes = arena.Align(s.Bytes, 16)
}

// addArray adds so many rows of an array, and returns where they go.
func (s *StagingLayout) addArray(from span, rows, rowBytes, alignment int) int {
	start := arena.Align(s.Bytes, alignment)
	s.Bytes = start + rows*rowBytes
	s.arrays = append(s.arrays, stagedArray{from: from, to: span{start: start, end: s.Bytes}, rowBytes: rowBytes})
	return start
}

// Copy writes a sequence to the start of dst.
func (s *StagingLayout) Copy(dst []byte, sequence Sequence) {
	for _, array := range s.arrays {
		copy(dst[array.to.start:array.to.end], sequence.Slot.at(array.from)[sequence.First*array.rowBytes:])
	}
	copy(dst[s.State:][:4*s.layout.State], arena.View[byte](sequence.State))
}
