package bridge

import (
	"sync"
	"sync/atomic"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/wire"
	pb "github.com/impala/impala/proto"
)

// weightsCache holds the weights in the protocol's form. A version is encoded once, when a node first needs
// it, and all nodes are sent that one copy.
type weightsCache struct {
	shapes    wire.Weights
	flatten   func(into []float32, wanted int64) (version int64)
	published atomic.Int64

	mu     sync.Mutex
	copies [3]flatWeights // the newest, and two that slow nodes are still being sent
}

type flatWeights struct {
	values          []float32
	quantized       []byte // the same in the encoding INT8, if the run sends that
	wanted, version int64  // what was asked for, and what there was
	readers         int
}

func newWeightsCache(a *arena.Arena, shapes wire.Weights, inInt8 bool) *weightsCache {
	w := &weightsCache{shapes: shapes}
	for i := range w.copies {
		w.copies[i] = flatWeights{values: arena.Take[float32](a, weightsInTransit, shapes.Len()), wanted: -1}
		if inInt8 {
			w.copies[i].quantized = arena.Take[byte](a, weightsInTransit, shapes.Int8Bytes())
		}
	}
	return w
}

func (c *flatWeights) encoded(encoding pb.WeightsEncoding) []byte {
	if encoding == pb.WeightsEncoding_WEIGHTS_ENCODING_INT8 {
		return c.quantized
	}
	return arena.View[byte](c.values)
}

// pin returns a version of the weights or, with no room for it, the newest that it has. They stay as
// they are until unpin.
func (w *weightsCache) pin(wanted int64) *flatWeights {
	w.mu.Lock()
	defer w.mu.Unlock()
	var spare *flatWeights
	newest := &w.copies[0]
	for i := range w.copies {
		c := &w.copies[i]
		if c.wanted == wanted {
			c.readers++
			return c
		}
		if c.readers == 0 && (spare == nil || c.wanted < spare.wanted) {
			spare = c
		}
		if c.wanted > newest.wanted {
			newest = c
		}
	}
	if spare != nil {
		spare.wanted = wanted
		spare.version = w.flatten(spare.values, wanted)
		if spare.quantized != nil {
			w.shapes.EncodeInt8(spare.quantized, spare.values)
		}
		newest = spare
	}
	newest.readers++
	return newest
}

func (w *weightsCache) unpin(c *flatWeights) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.readers--
}
