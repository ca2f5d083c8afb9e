package eval

import (
	"math/rand/v2"
	"testing"

	"github.com/impala/impala/internal/base/rng"
)

// shareOfWarnings is over many draws of n episodes in each mode. It checks that no scale of the rewards changes a verdict.
func shareOfWarnings(t *testing.T, n int, sampled, greedy func(*rand.Rand) float64) (share float64) {
	const draws = 1000
	random := rng.New(1)
	for range draws {
		seed := random.Uint64()
		verdict := func(scale float64) bool {
			random := rng.New(seed)
			play := func(draw func(*rand.Rand) float64) *Result {
				episodes := make([]episode, n)
				for i := range episodes {
					episodes[i].total = scale * draw(random)
				}
				result := summarize(episodes, nil)
				return &result
			}
			return Modes{Sampled: play(sampled), Greedy: play(greedy)}.DifferWidely()
		}
		if verdict(1) != verdict(-0x1p-30) {
			t.Fatalf("the scale changes the verdict for the seed %d", seed)
		}
		if verdict(1) {
			share += 1.0 / draws
		}
	}
	return share
}

func TestModesDifferWidelyOnlyBeyondNoise(t *testing.T) {
	type draw = func(*rand.Rand) float64
	normal := func(mean, std float64) draw {
		return func(r *rand.Rand) float64 { return mean + std*r.NormFloat64() }
	}
	solves := func(rate float64) draw {
		return func(r *rand.Rand) float64 {
			if r.Float64() < rate {
				return 1
			}
			return 0
		}
	}
	for name, c := range map[string]struct {
		n               int
		sampled, greedy draw
		low, high       float64
	}{
		"noise around zero":     {20, normal(0, 1), normal(0, 1), 0, 0.025},
		"the same success rate": {20, solves(0.5), solves(0.5), 0, 0.025},
		"rare successes":        {20, solves(0.05), solves(0.05), 0, 0.025}, // 1.1% have none against four or more
		"two episodes":          {2, solves(0.5), solves(0.5), 0, 0},
		"sure but slight":       {20, normal(0.94, 0.01), normal(0.97, 0), 0, 0},
		"greedy never solves":   {20, solves(0.88), solves(0), 0.99, 1.01},
		"twice the cost":        {20, normal(-200, 80), normal(-400, 80), 0.99, 1.01},
	} {
		if share := shareOfWarnings(t, c.n, c.sampled, c.greedy); share < c.low || share > c.high {
			t.Errorf("%s: %.3f of the draws warn, want from %v to %v", name, share, c.low, c.high)
		}
	}
}
