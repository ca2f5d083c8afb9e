package learner

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/testkit"
)

// newSharded has a layer that is large enough to be split among threads, were it not in a shard.
func newSharded(t *testing.T, shards, threads int) harness {
	model := network.Settings{Hidden: []int{512, 512}, LSTM: 16, Normalize: true}
	return newHarnessWith(t, vector, model, rmsprop, 2, threads, func(o *Options) { o.Shards = shards })
}

func TestShardsChangeOnlyTheRounding(t *testing.T) {
	whole := newSharded(t, 1, 1)
	want := whole.learn(3).Totals
	for _, shards := range []int{2, 3, batch} {
		r, oneThread := newSharded(t, shards, shards), newSharded(t, shards, 1)
		got := r.learn(3).Totals
		testkit.Close(t, fmt.Sprint("weights with ", shards, " shards"), r.params(), whole.params(), 2e-6)
		testkit.Close(t, "totals", []float64{got.PolicyLoss, got.BaselineLoss, got.EntropyLoss, got.TargetSquare, got.GradientNorm},
			[]float64{want.PolicyLoss, want.BaselineLoss, want.EntropyLoss, want.TargetSquare, want.GradientNorm}, 1e-4)
		oneThread.learn(3)
		testkit.Close(t, "weights on one thread", oneThread.params(), r.params(), 0)
	}
}

func TestANaNInTheLastShardNeverReachesTheWeights(t *testing.T) {
	r := newSharded(t, 3, 3)
	before := r.params()
	r.pool.Window(unroll + 1).Sequences[batch-1].Slot.LogProbs()[0] = float32(math.NaN())
	if err := r.Learn(r.pool.Ring(), r.weights, func(*Update) {}); !errors.Is(err, ErrDiverged) {
		t.Errorf("the update ends with %v", err)
	}
	testkit.Close(t, "weights", r.params(), before, 0)
}
