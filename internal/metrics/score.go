package metrics

// Score is the mean return of the latest episodes, by which the best checkpoint is chosen.
type Score struct {
	Episodes int64 // in the mean
	Mean     float64
}

// FullWindow reports whether the mean is of a full window.
func (s Score) FullWindow() bool { return s.Episodes == recentEpisodes }

// Beats ranks the mean of more episodes higher, or a few lucky ones at the start could stay unbeaten.
func (s Score) Beats(other Score) bool {
	return s.Episodes > other.Episodes || s.Episodes == other.Episodes && s.Mean > other.Mean
}

func (r *recent) score() Score {
	returns, _ := r.sums()
	return Score{Episodes: r.held, Mean: returns / float64(max(r.held, 1))}
}

// scoreOf gives each task that has an episode the same weight, however short its episodes are. Its Episodes are those of
// the task with the fewest. Without tasks, it is the score of all episodes.
func scoreOf(all *recent, tasks []taskRecord) Score {
	if len(tasks) == 0 {
		return all.score()
	}
	mean, scored := Score{Episodes: recentEpisodes}, 0.0
	for i := range tasks {
		s := tasks[i].recent.score()
		mean.Episodes = min(mean.Episodes, s.Episodes)
		if s.Episodes > 0 {
			scored++
			mean.Mean += (s.Mean - mean.Mean) / scored
		}
	}
	return mean
}

// Score returns the current score. It does not allocate.
func (r *Recorder) Score() Score {
	r.mu.Lock()
	defer r.mu.Unlock()
	return scoreOf(&r.recent, r.tasks)
}

// Score returns the score at the time of the checkpoint.
func (h History) Score() Score {
	return scoreOf(new(restored(h.ofAllTasks(), nil)), restoredTasks(Run{Tasks: make([]Task, len(h.Tasks))}, h.Tasks))
}
