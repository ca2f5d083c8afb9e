package actor

import (
	"math"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// newMetrics returns the Metrics of a batch of n envs, which is nil if they report none.
func newMetrics(a *arena.Arena, n, metrics int) [][]float32 {
	if metrics == 0 {
		return nil
	}
	return slices.Collect(slices.Chunk(arena.Take[float32](a, stepBuffers, n, metrics), metrics))
}

// recordMetrics follows an env's step from row t. If that has ended an episode, it moves the env's metrics to the row.
func recordMetrics(b *envs.Batch, env int, slot trajectory.Slot, t int) {
	if b.Metrics == nil {
		return
	}
	if autoreset.EndsEpisode(b.Outcomes[env]) {
		copy(slot.Metrics(t), b.Metrics[env])
		forget(b.Metrics[env])
	} else {
		clear(slot.Metrics(t))
	}
}

func forget(metrics []float32) {
	for i := range metrics {
		metrics[i] = float32(math.NaN())
	}
}
