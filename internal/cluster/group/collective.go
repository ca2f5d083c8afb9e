package group

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
)

// allReduce is the ring all-reduce of elements of so many bytes. The data is cut into a segment for each of n
// learners. In n − 1 steps each segment goes round and gathers its sum, and in n − 1 more that sum goes round. So each
// learner sends 2 (n − 1) / n times the data, and each sum is computed once, in a fixed order.
func (r *Ring) allReduce(data []byte, elementBytes int, add func(sums, terms []byte)) error {
	n, elements := r.options.Learners, len(data)/elementBytes
	segment := func(distance int) []byte {
		i := r.neighbor(distance)
		return data[elements*i/n*elementBytes : elements*(i+1)/n*elementBytes]
	}
	for step := range 2 * (n - 1) {
		take := add
		if step >= n-1 {
			take = replace
		}
		if err := r.exchange(segment(-step), segment(-step-1), take); err != nil {
			return err
		}
	}
	return nil
}

func replace(part, piece []byte) { copy(part, piece) }

func addFloat32(sums, terms []byte) {
	simd.AddScaled(arena.View[float32](sums), 1, arena.View[float32](terms))
}

func addFloat64(sums, terms []byte) {
	into := arena.View[float64](sums)
	for i, term := range arena.View[float64](terms) {
		into[i] += term
	}
}

// Sum implements learner.Group.
func (r *Ring) Sum(values []float64) error {
	return r.allReduce(arena.View[byte](values), 8, addFloat64)
}

// barrier returns once every learner has called it.
func (r *Ring) barrier() error { return r.allReduce(r.token[:], 1, replace) }

// Broadcast implements learner.Group. The data goes once round the ring, from the first learner to the last.
func (r *Ring) Broadcast(data []byte) error {
	if r.options.Rank > 0 {
		if err := r.exchange(nil, data, replace); err != nil {
			return err
		}
	}
	if r.neighbor(1) == 0 {
		return nil
	}
	return r.exchange(data, nil, replace)
}
