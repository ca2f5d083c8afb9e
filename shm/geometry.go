package shm

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/notifier"
)

// Geometry is the size of a ring. Its pool has a slot for everyone who may hold one at once,
// which is why no setting can deadlock it: when every producer waits for slots, the consumer has
// at least a batch.
//
// In a run, the producers are the actors, and the consumer is the learner or a node's link to it. A vector is one
// slot for each of an actor's envs.
type Geometry struct {
	Producers int
	Vector    int // slots that a producer fills together
	Queue     int // full slots that may wait while every producer and the consumer are at work
	Batch     int // slots that the consumer takes together
	SlotBytes int // a multiple of the cache line
	Guests    int // remote producers, such as nodes, that may be admitted
	Credits   int // slots that may be on loan to remote producers while the queue is full
	Kept      int // slots that the consumer may keep beside a batch, for replay
	// Rounds, if not 0, puts the ring in lockstep, with so many batches in progress at once. Batch is
	// then a multiple of Vector, and there is no queue and no credit.
	Rounds int
}

// Slots returns the size of the pool.
func (g Geometry) Slots() int {
	if g.Rounds > 0 {
		return g.Rounds * g.Batch
	}
	return g.Producers*g.Vector + g.Queue + g.Batch + g.Credits + g.Kept
}

// Bytes returns the size of the ring's segment: a queue pair for each producer, then the pool.
func (g Geometry) Bytes() int {
	return arena.Pages(arena.Sum(g.poolOffset(), arena.Product(g.Slots(), g.SlotBytes)))
}

func (g Geometry) poolOffset() int { return g.Producers * 2 * queueBytes(g.Vector) }

// queuePair is the free and the full queue between a ring's owner and one producer.
type queuePair struct {
	free, full queue
	notifier   notifier.Notifier // wakes the producer
}

func (g Geometry) queuePair(mem []byte, producer int, n notifier.Notifier) queuePair {
	size := queueBytes(g.Vector)
	mem = mem[producer*2*size:]
	return queuePair{free: queueAt(mem, g.Vector), full: queueAt(mem[size:], g.Vector), notifier: n}
}
