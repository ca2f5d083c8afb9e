package metrics

import (
	"slices"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// History is what metrics carry from one start of a run to the next. A checkpoint keeps it.
type History struct {
	Seconds       float64              `json:"seconds"`
	Frames        int64                `json:"frames,omitempty"` // 0 in a checkpoint from before they were kept
	Episodes      int64                `json:"episodes"`
	Recent        []trajectory.Episode `json:"recent_episodes"`
	RecentInfo    RecentInfo           `json:"recent_info,omitempty"`
	ActorRestarts int64                `json:"actor_restarts"`
	FirstReturns  []float64            `json:"first_returns,omitempty"`
	Tasks         []TaskHistory        `json:"tasks,omitempty"`
	Ratings       *Ratings             `json:"ratings,omitempty"`
}

// WithoutRecent returns the history with its counts, and with no episode's results.
func (h History) WithoutRecent() History {
	h.Recent, h.RecentInfo, h.FirstReturns = nil, nil, nil
	h.Tasks = slices.Clone(h.Tasks)
	for i, task := range h.Tasks {
		h.Tasks[i] = TaskHistory{Steps: task.Steps, Episodes: task.Episodes}
	}
	return h
}

// ofAllTasks returns the episodes of the run, as if it were one task.
func (h History) ofAllTasks() TaskHistory {
	return TaskHistory{Episodes: h.Episodes, Recent: h.Recent, RecentInfo: h.RecentInfo}
}
