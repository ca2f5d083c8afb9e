package metrics

import (
	"github.com/impala/impala/internal/rollout/trajectory"
)

// recentEpisodes is the number of latest episodes that the means, and the target, are taken over.
const recentEpisodes = 100

// recent holds the latest episodes of so many in all.
type recent struct {
	episodes [recentEpisodes]trajectory.Episode
	total    int64
	held     int64

	names   []string  // of the env's metrics
	metrics []float32 // [recentEpisodes, names]
}

// restored goes on from a history, which may have had other metrics.
func restored(h TaskHistory, names []string) recent {
	r := recent{total: max(0, h.Episodes-int64(len(h.Recent))), names: names, metrics: make([]float32, recentEpisodes*len(names))}
	values := make([]float32, len(names))
	for i, e := range h.Recent {
		for j, name := range names {
			values[j] = noValue
			if kept := h.RecentInfo[name]; i < len(kept) && kept[i] != nil {
				values[j] = *kept[i]
			}
		}
		r.add(e, values)
	}
	return r
}

func (r *recent) add(e trajectory.Episode, metrics []float32) {
	r.episodes[r.total%recentEpisodes] = e
	copy(r.metricsOf(r.total), metrics)
	r.total++
	r.held = min(r.held+1, recentEpisodes)
}

func (r *recent) metricsOf(episode int64) []float32 {
	return r.metrics[int(episode%recentEpisodes)*len(r.names):][:len(r.names)]
}

func (r *recent) history() TaskHistory {
	h := TaskHistory{Episodes: r.total, RecentInfo: RecentInfo{}}
	for i := r.total - r.held; i < r.total; i++ {
		h.Recent = append(h.Recent, r.episodes[i%recentEpisodes])
		for j, v := range r.metricsOf(i) {
			var kept *float32
			if trajectory.Finite(v) {
				kept = &v
			}
			h.RecentInfo[r.names[j]] = append(h.RecentInfo[r.names[j]], kept)
		}
	}
	return h
}

func (r *recent) sums() (returns, lengths float64) {
	for _, e := range &r.episodes {
		returns += e.Return
		lengths += float64(e.Length)
	}
	return returns, lengths
}

func (r *recent) info() Info {
	means := make([]trajectory.MetricMean, len(r.names))
	for i := r.total - r.held; i < r.total; i++ {
		trajectory.AddMetrics(means, r.metricsOf(i))
	}
	return NewInfo(r.names, means)
}
