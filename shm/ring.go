package shm

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/notifier"
)

// ErrStopped is returned by a wait that Stop has ended.
var ErrStopped = errors.New("the ring has stopped")

// Ring is the owner's side of a slot pool. It alone grants slots, a whole vector at a time and to
// the producer that has waited longest, and it knows who holds each. A slot goes round:
//
//	free → granted to a producer → full → taken by the consumer → free
//
// When the consumer is slow the free slots run out, and producers wait. Remote producers wait among them.
type Ring struct {
	geometry   Geometry
	segment    *Segment
	notifier   notifier.Notifier // wakes the owner
	queuePairs []queuePair
	server     sync.WaitGroup

	mu         sync.Mutex
	changed    sync.Cond
	free, full fifo // of slots
	taken      int
	reserved   int     // free slots that are held back until the consumer has Geometry.Kept
	waiting    fifo    // of producers that hold nothing, and of remote ones, which are numbered after them
	grants     []int32 // for each producer, the vector that it was last granted
	holding    []bool
	delivered  []uint64 // vectors from each producer
	submitted  []int32
	remotes    []Guest
	nextLent   []int32 // for each slot on loan, the next that its remote producer holds
	schedule   schedule
	err        error
}

// NewRing takes the owner's index queues from the arena. Open creates the shared memory.
func NewRing(a *arena.Arena, g Geometry) *Ring {
	r := &Ring{
		geometry:  g,
		reserved:  g.Kept,
		free:      fifo{cells: arena.Take[int32](a, arena.IndexQueues, g.Slots())},
		full:      fifo{cells: arena.Take[int32](a, arena.IndexQueues, g.Slots())},
		waiting:   fifo{cells: arena.Take[int32](a, arena.IndexQueues, g.Producers+g.Guests)},
		remotes:   make([]Guest, g.Guests),
		nextLent:  arena.Take[int32](a, arena.IndexQueues, min(g.Guests, 1), g.Slots()),
		grants:    arena.Take[int32](a, arena.IndexQueues, g.Producers, g.Vector),
		holding:   arena.Bools(a, arena.IndexQueues, g.Producers),
		delivered: arena.Take[uint64](a, arena.IndexQueues, g.Producers),
		submitted: arena.Take[int32](a, arena.IndexQueues, g.Vector),
	}
	r.schedule = newSchedule(a, r)
	r.changed.L = &r.mu
	return r
}

// Open creates the pool and starts to serve producers. Close must follow, even after an error.
func (r *Ring) Open() (err error) {
	g := r.geometry
	r.segment, err = NewSegment("impala-slots", g.Bytes())
	if err != nil {
		return err
	}
	r.notifier, err = notifier.New()
	if err != nil {
		return err
	}
	for producer := range g.Producers {
		n, err := notifier.New()
		if err != nil {
			return err
		}
		r.queuePairs = append(r.queuePairs, g.queuePair(r.segment.Mem, producer, n))
		r.enqueue(producer)
	}
	for slot := range g.Slots() {
		r.free.push(int32(slot))
	}
	r.grant()
	r.server.Go(r.serve)
	return nil
}

// Pool returns the slots, one after the other.
func (r *Ring) Pool() []byte { return r.segment.Mem[r.geometry.poolOffset():] }

// Files returns what a producer's process needs for AttachProducer. They stay the ring's.
func (r *Ring) Files(producer int) []*os.File {
	n := r.queuePairs[producer].notifier
	return []*os.File{r.segment.File, r.notifier.Writer, n.Reader, n.Writer}
}

// Take waits until it can fill batch, which has Geometry.Batch elements, with the oldest full slots.
// They are the caller's until Release.
func (r *Ring) Take(batch []int32) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.err == nil && r.full.n < len(batch) {
		r.changed.Wait()
	}
	if r.err != nil {
		return r.err
	}
	for i := range batch {
		batch[i] = r.full.pop()
	}
	r.taken += len(batch)
	return nil
}

// Err returns why Take would fail, if it would.
func (r *Ring) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Release frees slots that Take returned, in any order. Those that the caller still has then count as kept.
func (r *Ring) Release(batch []int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slot := range batch {
		r.free.push(slot)
	}
	r.taken -= len(batch)
	r.reserved = max(0, r.geometry.Kept-r.taken)
	r.grant()
}

// Audit fails unless each slot is in exactly one place. It allocates.
func (r *Ring) Audit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	slots := slices.Concat(r.free.list(), r.full.list())
	for producer, holds := range r.holding {
		if holds {
			slots = append(slots, r.vector(producer)...)
		}
	}
	for i := range r.remotes {
		slots = append(slots, r.remotes[i].list()...)
	}
	slots = append(slots, r.schedule.held()...)
	slices.Sort(slots)
	listed := len(slots)
	distinct := len(slices.Compact(slots))
	if distinct != listed || listed+r.taken != r.geometry.Slots() {
		return fmt.Errorf("the ring accounts for %d slots, %d of them twice, where there are %d", listed+r.taken, listed-distinct, r.geometry.Slots())
	}
	return nil
}

// Reclaim makes a producer's queues ready for a new process, once the last one is dead. What that one
// submitted is kept, and what it was still filling is freed.
func (r *Ring) Reclaim(producer int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collect(producer)
	if r.holding[producer] {
		r.queuePairs[producer].free.reset()
		for _, slot := range r.vector(producer) {
			r.free.push(slot)
		}
		r.enqueue(producer)
	}
	r.grant()
}

// Pulse returns a producer's heartbeats and submitted vectors, over all its restarts, and whether it has slots to fill.
func (r *Ring) Pulse(producer int) (beats int64, delivered uint64, holding bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.queuePairs[producer].full.note.Load(), r.delivered[producer], r.holding[producer]
}

// Stop ends the present and every later Take with ErrStopped.
func (r *Ring) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fail(ErrStopped)
}

// Close stops the ring and frees it.
func (r *Ring) Close() (err error) {
	r.Stop()
	if r.notifier.Reader != nil {
		r.notifier.Notify()
		r.server.Wait()
		err = r.notifier.Close()
	}
	for _, l := range r.queuePairs {
		err = errors.Join(err, l.notifier.Close())
	}
	if r.segment != nil {
		err = errors.Join(err, r.segment.Close())
	}
	return err
}

// serve answers producers while the consumer is busy.
func (r *Ring) serve() {
	for running := true; running; {
		err := r.notifier.Wait()
		r.mu.Lock()
		if err != nil {
			r.fail(err)
		}
		for producer := range r.queuePairs {
			r.collect(producer)
		}
		r.grant()
		running = r.err == nil
		r.mu.Unlock()
	}
}

// The other methods need the lock.

func (r *Ring) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.changed.Broadcast()
}

func (r *Ring) vector(producer int) []int32 {
	return r.grants[producer*r.geometry.Vector:][:r.geometry.Vector]
}

// collect queues a producer's vector, if it has submitted one.
func (r *Ring) collect(producer int) {
	if !r.queuePairs[producer].full.pop(r.submitted) {
		return
	}
	if !r.holding[producer] || !slices.Equal(r.submitted, r.vector(producer)) {
		r.fail(fmt.Errorf("producer %d submitted slots %v, which it does not hold", producer, r.submitted))
		return
	}
	r.schedule.submit(producer, r.submitted)
	r.delivered[producer]++
	r.enqueue(producer)
	r.wakeConsumer()
}

func (r *Ring) wakeConsumer() {
	if r.full.n >= r.geometry.Batch {
		r.changed.Signal()
	}
}

// enqueue has a producer, which now holds nothing, wait behind the others. If the schedule is not ready
// for it, the schedule enqueues it later.
func (r *Ring) enqueue(producer int) {
	r.holding[producer] = false
	if r.schedule.ready(producer) {
		r.waiting.push(int32(producer))
	}
}

// spare returns how many free slots may be granted. The reserved ones would only lengthen the queue, and
// with it the policy lag.
func (r *Ring) spare() int { return r.free.n - r.reserved }

// grant serves the waiting producers in order, for as long as the spare slots last.
func (r *Ring) grant() {
	for r.waiting.n > 0 {
		producer := int(r.waiting.peek())
		if remote := producer - r.geometry.Producers; remote >= 0 {
			if !r.remotes[remote].lend() {
				return
			}
			continue
		}
		if r.spare() < r.geometry.Vector {
			return
		}
		r.waiting.pop()
		vector := r.vector(producer)
		for i := range vector {
			vector[i] = r.free.pop()
		}
		r.holding[producer] = true
		r.queuePairs[producer].free.note.Store(r.schedule.version(producer))
		r.queuePairs[producer].free.push(vector)
		r.queuePairs[producer].notifier.Notify()
	}
}
