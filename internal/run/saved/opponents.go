package saved

import (
	"fmt"
	"math"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run/protocol"
	"github.com/impala/impala/internal/store/checkpoint"
)

// opponent returns the tensors of a past policy. A checkpoint counts them from the oldest.
func opponent(arch *network.Architecture, i int) []Group {
	groups := Model(arch, device.Buffer{})
	for g := range groups {
		groups[g].prefix = fmt.Sprint("selfplay.", i, ".", groups[g].prefix)
	}
	return groups
}

// Opponents returns the tensors of the past policies that are playing.
func Opponents(arch *network.Architecture, pool *selfplay.Pool, flattener *protocol.Flattener) (tensors []checkpoint.Tensor) {
	count := pool.Count(math.MaxInt64)
	first := max(count-int64(pool.Places()), 0)
	for number := first; number < count; number++ {
		for _, g := range opponent(arch, int(number-first)) {
			for _, t := range g.tensors {
				export := func(take func([]float32) error) error { return flattener.Export(t, pool.Params(number), take) }
				tensors = append(tensors, checkpoint.Tensor{Name: g.prefix + t.Name, Shape: t.Shape, Export: export})
			}
		}
	}
	return tensors
}

// LoadOpponents fills an empty pool with as many of a checkpoint's newest past policies as it has places for.
func LoadOpponents(f *checkpoint.File, arch *network.Architecture, pool *selfplay.Pool, flattener *protocol.Flattener) error {
	count := 0
	for opponent(arch, count)[0].Difference(f) == "" {
		count++
	}
	first := max(count-pool.Places(), 0)
	for i := first; i < count; i++ {
		err := pool.Put(int64(i-first), 0, func(params []float32) error {
			for _, g := range opponent(arch, i) {
				for _, t := range g.tensors {
					if err := flattener.Import(t, params, f.Values(g.prefix+t.Name)); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
