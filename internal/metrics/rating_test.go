package metrics

import (
	"fmt"
	"math"
	"testing"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// Three points in four are worth 400·log₁₀(3) points of rating, however many games an update has.
func TestTheRatingSettlesWhereEloExpectsTheScore(t *testing.T) {
	for _, games := range []float32{4, 100_000} {
		l := restoredLadder(2, &Ratings{Past: []float64{50, 50}})
		for update := range 5000 {
			l.add(update%2, trajectory.Matches{Games: games, Points: 0.75 * games})
			l.rate()
		}
		if want := 50 + 400*math.Log10(3); math.Abs(l.present-want) > 0.01 {
			t.Errorf("with %v games in an update it is %v, want %v", games, l.present, want)
		}
	}
}

func TestPastRatingsAreKeptFromTheOldestOn(t *testing.T) {
	r := &Recorder{ladder: restoredLadder(3, nil)}
	var got []string
	for snapshots := range int64(5) {
		r.ladder.present = float64(10 * snapshots)
		r.RateOpponents(snapshots + 1)
		got = append(got, fmt.Sprint(r.ladder.ratings().Past))
	}
	smaller := restoredLadder(2, r.ladder.ratings())
	if got := fmt.Sprint(got, *smaller.ratings()); got != "[[0] [0 10] [0 10 20] [10 20 30] [20 30 40]] {40 [30 40]}" {
		t.Error(got)
	}
}
