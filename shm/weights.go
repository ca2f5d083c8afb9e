package shm

import (
	"os"
	"sync/atomic"

	"github.com/impala/impala/internal/base/arena"
)

// copies is the number of buffers: the newest, one that slow readers still use, and one to write.
const copies = 3

// none is the version of a copy that holds no weights.
const none = -1

// Weights is a vector that one process publishes and others read in place. A reader pins the
// newest copy for as long as it reads, and the writer never touches a pinned copy, so neither
// waits for the other.
type Weights struct {
	segment *Segment
	*header
	pins    []*atomic.Uint32 // for each reader, its copy plus one, or zero
	buffers [copies][]float32
}

// header is the start of the segment.
type header struct {
	newest   atomic.Uint32
	versions [copies]atomic.Int64
}

// WeightsBytes returns the size of the segment for a vector of n values.
func WeightsBytes(n, readers int) int {
	return arena.Sum(headerBytes(readers), arena.Product(copies, copyBytes(n)))
}

func headerBytes(readers int) int { return arena.Pages((1 + readers) * arena.CacheLine) }

func copyBytes(n int) int { return arena.Pages(arena.Product(n, 4)) }

// NewWeights creates the shared memory. Until the first Publish, readers see zeros.
func NewWeights(n, readers int) (*Weights, error) {
	segment, err := NewSegment("impala-weights", WeightsBytes(n, readers))
	if err != nil {
		return nil, err
	}
	w := weightsIn(segment, n, readers)
	for i := range w.versions {
		w.versions[i].Store(none)
	}
	return w, nil
}

// AttachWeights maps the file of weights that were created with the same sizes.
func AttachWeights(file *os.File, n, readers int) (*Weights, error) {
	segment, err := AttachSegment(file, WeightsBytes(n, readers))
	if err != nil {
		return nil, err
	}
	return weightsIn(segment, n, readers), nil
}

func weightsIn(segment *Segment, n, readers int) *Weights {
	w := &Weights{segment: segment, header: overlay[header](segment.Mem)}
	for reader := range readers {
		w.pins = append(w.pins, overlay[atomic.Uint32](segment.Mem[(1+reader)*arena.CacheLine:]))
	}
	for i := range w.buffers {
		w.buffers[i] = arena.View[float32](segment.Mem[headerBytes(readers)+i*copyBytes(n):])[:n]
	}
	return w
}

// File returns what a reader's process needs for AttachWeights.
func (w *Weights) File() *os.File { return w.segment.File }

// Bytes returns the memory in which all the copies lie.
func (w *Weights) Bytes() []byte { return w.segment.Mem }

// Publish has fill write the oldest copy that is not pinned and, unless that fails, makes it the
// newest. If readers pin both older copies, it does nothing.
func (w *Weights) Publish(version int64, fill func(vector []float32) error) error {
	var busy [1 + copies]bool
	busy[1+w.newest.Load()] = true
	for _, pin := range w.pins {
		busy[pin.Load()] = true
	}
	oldest := -1
	for i := range copies {
		if !busy[1+i] && (oldest < 0 || w.versions[i].Load() < w.versions[oldest].Load()) {
			oldest = i
		}
	}
	if oldest < 0 {
		return nil
	}
	w.versions[oldest].Store(none)
	if err := fill(w.buffers[oldest]); err != nil {
		return err
	}
	w.versions[oldest].Store(version)
	w.newest.Store(uint32(oldest))
	return nil
}

// Reader returns the handle of one reader.
func (w *Weights) Reader(reader int) Reader { return Reader{weights: w, pin: w.pins[reader]} }

// Close unmaps the weights.
func (w *Weights) Close() error { return w.segment.Close() }

// Reader pins published weights.
type Reader struct {
	weights *Weights
	pin     *atomic.Uint32
}

// Pin returns the newest copy, which stays as it is until Unpin.
func (r Reader) Pin() (vector []float32, version int64) {
	w := r.weights
	for {
		i := w.newest.Load()
		r.pin.Store(1 + i)
		// If the copy is the newest even now, the writer will see the pin before it next picks one.
		if w.newest.Load() == i {
			return w.buffers[i], w.versions[i].Load()
		}
	}
}

// PinVersion is Pin for one version, or for the newest if that one is gone. It is for lockstep, where
// the writer does not come round to a copy that a round still needs.
func (r Reader) PinVersion(wanted int64) (vector []float32, version int64) {
	for i := range uint32(copies) {
		if r.weights.versions[i].Load() == wanted {
			r.pin.Store(1 + i)
			return r.weights.buffers[i], wanted
		}
	}
	return r.Pin()
}

// Unpin gives up the pinned copy. The writer calls it for a reader that has died.
func (r Reader) Unpin() { r.pin.Store(0) }
