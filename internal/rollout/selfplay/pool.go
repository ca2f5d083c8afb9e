// Package selfplay is the pool of past policies that the present one plays against.
//
// The learner adds a snapshot of its weights now and then, and numbers them from 0. Snapshot n takes the place n mod the
// size of the pool from the one before it there. Each has the version of the weights that it is a copy of, and an actor
// sees only those up to the version that it acts under. So in lockstep no timing decides which opponent plays.
package selfplay

import (
	"sync/atomic"
	"unsafe"

	"github.com/impala/impala/internal/base/arena"
)

// Pool is a view of memory that one process writes, and that others may read. It has a buffer more than it has places,
// which takes the next snapshot while the oldest is still being played.
type Pool struct {
	places  int
	stamps  []stamp
	buffers [][]float32
}

type stamp struct {
	count   atomic.Int64 // the snapshot's number plus 1, or 0 for an empty buffer
	version atomic.Int64
}

// Snapshot is a past policy.
type Snapshot struct {
	Number, Version int64
	Params          []float32
}

// Bytes returns the memory of a pool with so many places, for n parameters each.
func Bytes(places, n int) int {
	if places == 0 {
		return 0
	}
	return arena.Sum(stampsBytes(places), arena.Product(places+1, bufferBytes(n)))
}

func stampsBytes(places int) int { return arena.Pages((places + 1) * int(unsafe.Sizeof(stamp{}))) }

func bufferBytes(n int) int { return arena.Pages(arena.Product(4, n)) }

// In returns the pool in so many Bytes. They are zero in an empty one.
func In(mem []byte, places, n int) *Pool {
	p := &Pool{places: places, stamps: unsafe.Slice((*stamp)(unsafe.Pointer(&mem[0])), places+1)}
	for i := range p.stamps {
		p.buffers = append(p.buffers, arena.View[float32](mem[stampsBytes(places)+i*bufferBytes(n):])[:n])
	}
	return p
}

// Places returns how many past policies play at most.
func (p *Pool) Places() int { return p.places }

// bufferOf returns the index of the buffer that takes a snapshot.
func (p *Pool) bufferOf(number int64) int { return int(number % int64(len(p.buffers))) }

// Put has fill write a snapshot.
func (p *Pool) Put(number, version int64, fill func(params []float32) error) error {
	i := p.bufferOf(number)
	p.stamps[i].count.Store(0)
	if err := fill(p.buffers[i]); err != nil {
		return err
	}
	p.stamps[i].version.Store(version)
	p.stamps[i].count.Store(number + 1)
	return nil
}

// Clear forgets the snapshots. Their weights stay, for a game that is still going on.
func (p *Pool) Clear() {
	for i := range p.stamps {
		p.stamps[i].count.Store(0)
	}
}

// Snapshot returns the one with a number, or one that has taken its buffer since, if that is no newer than a version.
func (p *Pool) Snapshot(number, version int64) (_ Snapshot, ok bool) {
	return p.inBuffer(p.bufferOf(number), version)
}

func (p *Pool) inBuffer(i int, version int64) (_ Snapshot, ok bool) {
	s := Snapshot{Number: p.stamps[i].count.Load() - 1, Version: p.stamps[i].version.Load(), Params: p.buffers[i]}
	return s, s.Number >= 0 && s.Version <= version
}

// Count returns how many snapshots have been taken up to a version.
func (p *Pool) Count(version int64) (count int64) {
	for i := range p.buffers {
		if s, ok := p.inBuffer(i, version); ok {
			count = max(count, s.Number+1)
		}
	}
	return count
}

// Params returns the weights of a snapshot that is still in the pool.
func (p *Pool) Params(number int64) []float32 { return p.buffers[p.bufferOf(number)] }

// At returns the number of the snapshot that has a place, of so many that have been taken. The place must have one.
func (p *Pool) At(place int, count int64) int64 {
	places := int64(p.places)
	return int64(place) + max(count-1-int64(place), 0)/places*places
}
