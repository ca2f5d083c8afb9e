package shm

import (
	"os"
	"sync/atomic"

	"github.com/impala/impala/internal/base/notifier"
)

// ProducerFiles is the number of files that Ring.Files returns.
const ProducerFiles = 4

// Producer is one child's side of a ring.
type Producer struct {
	pool    []byte
	queues  queuePair
	owner   notifier.Notifier
	stopped atomic.Bool
}

// AttachProducer joins a ring through the files that its owner passed on, until the process ends.
func AttachProducer(g Geometry, producer int, files []*os.File) (*Producer, error) {
	segment, err := AttachSegment(files[0], g.Bytes())
	if err != nil {
		return nil, err
	}
	return &Producer{
		pool:   segment.Mem[g.poolOffset():],
		queues: g.queuePair(segment.Mem, producer, notifier.Notifier{Reader: files[2], Writer: files[3]}),
		owner:  notifier.Notifier{Writer: files[1]},
	}, nil
}

// Local returns a producer for a goroutine of the owner's own process. It lasts until the ring is closed.
func (r *Ring) Local(producer int) *Producer {
	return &Producer{pool: r.Pool(), queues: r.queuePairs[producer], owner: r.notifier}
}

// Pool returns the slots, one after the other.
func (p *Producer) Pool() []byte { return p.pool }

// Acquire waits for a grant and fills vector, which has Geometry.Vector elements, with its slots.
func (p *Producer) Acquire(vector []int32) error {
	for !p.stopped.Load() {
		if p.queues.free.pop(vector) {
			return nil
		}
		if err := p.queues.notifier.Wait(); err != nil {
			return err
		}
	}
	return ErrStopped
}

// Version returns, in lockstep, the weights' version under which the last Acquire's slots are to be filled.
func (p *Producer) Version() int64 { return p.queues.free.note.Load() }

// Beat is a heartbeat: it tells the owner that the producer is making progress.
func (p *Producer) Beat() { p.queues.full.note.Add(1) }

// Submit hands over the slots of the last Acquire, all or none. They must not be touched again.
func (p *Producer) Submit(vector []int32) {
	p.queues.full.push(vector)
	p.owner.Notify()
}

// Stop ends the present and every later Acquire with ErrStopped. Any goroutine may call it.
func (p *Producer) Stop() {
	p.stopped.Store(true)
	p.queues.notifier.Notify()
}
