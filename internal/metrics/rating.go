package metrics

import (
	"math"
	"slices"

	"github.com/impala/impala/internal/rollout/trajectory"
)

const (
	// eloScale is the difference in rating at which one side is expected to win ten times the other's points.
	eloScale = 400
	// eloStep is how far one game moves a rating at most. A batch of many moves it no further than maxEloGames do,
	// which is too little to overshoot.
	eloStep     = 2
	maxEloGames = 100
)

// Ratings are those of Elo (1978). The present policy's starts at 0, and moves with each game against a past one. A past
// policy keeps the rating that the present one had when it was copied.
type Ratings struct {
	Present float64   `json:"present"`
	Past    []float64 `json:"past"` // from the oldest on
}

// ladder keeps the Ratings by the places of the pool.
type ladder struct {
	present   float64
	places    []float64
	snapshots int64
	matches   []trajectory.Matches // of the latest update, by place
}

// restoredLadder keeps the newest, as the pool does.
func restoredLadder(places int, r *Ratings) ladder {
	l := ladder{places: make([]float64, places), matches: make([]trajectory.Matches, places)}
	if r != nil {
		l.present = r.Present
		l.snapshots = int64(copy(l.places, r.Past[max(len(r.Past)-places, 0):]))
	}
	return l
}

func (l *ladder) ratings() *Ratings {
	places := int64(len(l.places))
	if places == 0 {
		return nil
	}
	oldest := l.snapshots % places
	return &Ratings{Present: l.present, Past: slices.Concat(l.places[oldest:min(l.snapshots, places)], l.places[:oldest])}
}

func (l *ladder) add(place int, m trajectory.Matches) {
	l.matches[place].Games += m.Games
	l.matches[place].Points += m.Points
}

// rate moves the present rating by the games that have been added, and returns their sum.
func (l *ladder) rate() (games, points float64) {
	surprise := 0.0
	for place, m := range l.matches {
		games += float64(m.Games)
		points += float64(m.Points)
		expected := 1 / (1 + math.Pow(10, (l.places[place]-l.present)/eloScale))
		surprise += float64(m.Points) - float64(m.Games)*expected
	}
	l.present += eloStep * surprise / max(1, games/maxEloGames)
	clear(l.matches)
	return games, points
}

// RateOpponents gives the present rating to the past policies that are new, now that there have been so many.
func (r *Recorder) RateOpponents(snapshots int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &r.ladder
	for ; l.snapshots < snapshots; l.snapshots++ {
		l.places[l.snapshots%int64(len(l.places))] = l.present
	}
}
