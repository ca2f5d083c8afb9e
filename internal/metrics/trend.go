package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// firstEpisodes is the number of a run's first returns that later ones are compared with. Before those, one
// episode for each env is passed over, since the shortest end first.
const firstEpisodes = 20

// Trend compares the latest returns with a run's first ones.
type Trend struct {
	First, Latest float64 // the two means
	StandardError float64 // of their difference; it is 0 if the returns within each group are all the same
}

// Improved reports whether the returns have risen by more than chance explains.
func (t Trend) Improved() bool { return t.Latest-t.First > 2*t.StandardError }

// Trend returns false until there are enough episodes, for a run whose checkpoint has not kept its first, and
// where returns say little of progress: those of several tasks mix, and in a game the opponents get better too.
func (r *Recorder) Trend() (Trend, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	later := int(min(r.recent.held, r.recent.total-int64(r.run.Envs)-firstEpisodes))
	if len(r.firstReturns) < firstEpisodes || later < firstEpisodes || len(r.tasks) > 1 || r.run.Agents > 1 {
		return Trend{}, false
	}
	var latest []float64
	for _, e := range r.recent.history().Recent[int(r.recent.held)-later:] {
		latest = append(latest, e.Return)
	}
	firstMean, firstVariance := stat.MeanVariance(r.firstReturns, nil)
	latestMean, latestVariance := stat.MeanVariance(latest, nil)
	return Trend{First: firstMean, Latest: latestMean, StandardError: math.Sqrt(firstVariance/firstEpisodes + latestVariance/float64(later))}, true
}

// noteFirstReturn keeps the return of the episode that has just ended, if it is one of the first.
func (r *Recorder) noteFirstReturn(value float64) {
	if n := len(r.firstReturns); n < firstEpisodes && int64(r.run.Envs+n) == r.recent.total {
		r.firstReturns = append(r.firstReturns, value)
	}
}
