package eval

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/testkit"
)

// The test integrates Student's density, which the product never evaluates.
func TestTheIntervalHolds95PercentOfStudentsT(t *testing.T) {
	for _, n := range []int{2, 3, 10, 101, 5000, 1_000_000} {
		episodes, mean, variance := make([]episode, n), 0.0, 0.0
		for i := range episodes {
			episodes[i].total = float64(1e6 + i*i%17)
			mean += float64(i*i%17) / float64(n)
		}
		for _, e := range episodes {
			variance += (e.total - 1e6 - mean) * (e.total - 1e6 - mean) / float64(n-1)
		}
		e := summarize(episodes, nil)

		const pieces = 10_000
		freedom, mass := float64(n-1), 0.0
		limit := (e.Interval[1] - e.Interval[0]) / 2 / math.Sqrt(variance/float64(n))
		above, _ := math.Lgamma((freedom + 1) / 2)
		below, _ := math.Lgamma(freedom / 2)
		for i := range pieces {
			x := limit * (float64(i) + 0.5) / pieces
			mass += 2 * limit / pieces * math.Exp(above-below-(freedom+1)/2*math.Log1p(x*x/freedom)) / math.Sqrt(freedom*math.Pi)
		}
		if centre := (e.Interval[0] + e.Interval[1]) / 2; math.Abs(mass-0.95) > 1e-6 || math.Abs(centre-1e6-mean) > 1e-6 {
			t.Errorf("of %d episodes, %v holds %v around %v", n, *e.Interval, mass, 1e6+mean)
		}
	}
}

func TestEvaluationDoesNotFavourShortEpisodes(t *testing.T) {
	pool := trajectory.NewPool(trajectory.NewLayout(testkit.FlatSpec(1, 2), 4, 0), 2)
	copy(pool.Slots[0].Flags(), slices.Repeat([]trajectory.Flags{trajectory.First}, 5))
	pool.Slots[1].Flags()[4] = trajectory.First
	p := player{env: run.Env{Tasks: []run.Task{{}}}, policy: run.Policy{Layout: pool.Layout}, progress: &progress{}}
	c := &collector{player: p, pool: pool.Bytes(), played: make([][]episode, 2), total: 5}
	for more := true; more; {
		more = c.collect([]int32{0, 1})
	}
	if got := fmt.Sprint(c.played); got != "[[{0 1 [] 0 0 false} {0 1 [] 0 0 false} {0 1 [] 0 0 false}] [{0 4 [] 0 0 false} {0 4 [] 0 0 false}]]" {
		t.Errorf("got %s", got)
	}
}
