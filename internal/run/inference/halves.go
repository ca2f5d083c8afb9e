package inference

import (
	"context"

	"github.com/impala/impala/actor"
	"github.com/impala/impala/shm"
)

// SplitRing returns a ring for each half of an actor, given how many envs each has. To the real ring they stay one
// producer, which acquires and submits the slots of all its envs together. Each half runs on a goroutine of its own
// until ctx ends, and the first speaks for both.
func SplitRing(ctx context.Context, ring actor.Ring, halves []int) []actor.Ring {
	if len(halves) == 1 {
		return []actor.Ring{ring}
	}
	s := &splitRing{
		Ring: ring, stopped: ctx.Done(), slots: make([]int32, halves[0]+halves[1]),
		acquired: make(chan struct{}, 1), filled: make(chan struct{}, 1),
	}
	return []actor.Ring{firstHalf{s}, secondHalf{s}}
}

type splitRing struct {
	actor.Ring
	stopped          <-chan struct{}
	slots            []int32       // of both halves
	acquired, filled chan struct{} // Each is about the second half's slots.
}

type firstHalf struct{ *splitRing }

func (h firstHalf) Acquire(slots []int32) error {
	if err := h.Ring.Acquire(h.slots); err != nil {
		return err
	}
	copy(slots, h.slots)
	h.acquired <- struct{}{}
	return nil
}

func (h firstHalf) Submit([]int32) {
	select {
	case <-h.filled:
		h.Ring.Submit(h.slots)
	case <-h.stopped:
	}
}

type secondHalf struct{ *splitRing }

func (h secondHalf) Acquire(slots []int32) error {
	select {
	case <-h.acquired:
		copy(slots, h.slots[len(h.slots)-len(slots):])
		return nil
	case <-h.stopped:
		return shm.ErrStopped
	}
}

func (h secondHalf) Submit([]int32) { h.filled <- struct{}{} }
