package saved

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Transplant saves a checkpoint with all that a donor has learned, for a run that has come as far as own. That run keeps its
// steps and its counts. It takes the tensors and the counters that describe them, and forgets the returns of its old weights.
func Transplant(store checkpoint.Store, donor *checkpoint.File, own Counters) error {
	learned, err := CountersOf(donor)
	if err != nil {
		return err
	}
	own.History = own.WithoutRecent()
	own.Averaged = learned.Averaged
	own.Inherited = learned.Inherited + learned.Steps - own.Steps // so that the normalizer has seen as many in all
	own.PopArt, own.TasksPopArt = learned.PopArt, learned.TasksPopArt
	own.Ratings = learned.Ratings
	state, err := json.Marshal(own)
	if err != nil {
		return err
	}
	metadata := donor.Metadata
	metadata.State = string(state)
	_, err = store.Save(own.Steps, 1, metadata, tensorsOf(donor))
	return err
}

// tensorsOf returns all the tensors of a checkpoint, ready to be streamed from it.
func tensorsOf(f *checkpoint.File) (tensors []checkpoint.Tensor) {
	shapes := f.Shapes()
	buffer := make([]float32, 16<<10)
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		t := checkpoint.Tensor{Name: name, Shape: shapes[name], Integers: name == countsName}
		length := arena.Product(t.Shape...)
		if t.Integers {
			length *= 2
		}
		t.Export = func(take func([]float32) error) error {
			read := f.Values(name)
			for left := length; left > 0; left -= len(buffer) {
				piece := buffer[:min(left, len(buffer))]
				if err := read(piece); err != nil {
					return err
				}
				if err := take(piece); err != nil {
					return err
				}
			}
			return nil
		}
		tensors = append(tensors, t)
	}
	return tensors
}
