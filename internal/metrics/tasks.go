package metrics

import (
	"encoding/csv"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Task is one of env.tasks.
type Task struct {
	Name      string
	Reference *family.Reference // nil if it has no human-normalised score
}

// Suite is the figures of a run or of an evaluation that has tasks.
type Suite struct {
	Tasks map[string]TaskLine `json:"tasks,omitempty"`
	// These need a score for every task.
	HumanNormalizedMean   *float64 `json:"human_normalized_mean,omitempty" group:"episode" help:"Mean over the tasks of the human-normalised score, in percent."`
	HumanNormalizedMedian *float64 `json:"human_normalized_median,omitempty" group:"episode" help:"Median over the tasks of the human-normalised score, in percent."`
}

// TaskLine is the figures of one task.
type TaskLine struct {
	ReturnMean      *float64 `json:"return_mean" help:"Mean return of a task's last 100 episodes."`
	LengthMean      *float64 `json:"length_mean" help:"Mean length of a task's last 100 episodes."`
	Episodes        int64    `json:"episodes" kind:"total" help:"Episodes of a task that have ended."`
	Steps           int64    `json:"steps" kind:"total" help:"Steps of a task that the learner has consumed."`
	Info            Info     `json:"info,omitempty"`
	HumanNormalized *float64 `json:"human_normalized,omitempty" help:"A task's human-normalised score, in percent."`
	PopArtMean      *float64 `json:"popart_mean,omitempty" help:"The mean by which a task's value targets are normalised."`
	PopArtStd       *float64 `json:"popart_std,omitempty" help:"The standard deviation by which a task's value targets are normalised."`
}

// NewSuite returns that of a line for each task, to which it adds the human-normalised scores.
func NewSuite(tasks []Task, lines []TaskLine) (s Suite) {
	if len(tasks) == 0 {
		return s
	}
	s.Tasks = map[string]TaskLine{}
	var scores []float64
	for i, task := range tasks {
		line := lines[i]
		if task.Reference != nil && line.ReturnMean != nil {
			line.HumanNormalized = new(task.Reference.Percent(*line.ReturnMean))
			scores = append(scores, *line.HumanNormalized)
		}
		s.Tasks[task.Name] = line
	}
	if n := len(scores); n == len(tasks) {
		slices.Sort(scores)
		s.HumanNormalizedMean, s.HumanNormalizedMedian = new(stat.Mean(scores, nil)), new((scores[(n-1)/2]+scores[n/2])/2)
	}
	return s
}

// TaskHistory is a task's part of a History.
type TaskHistory struct {
	Steps      int64                `json:"steps"`
	Episodes   int64                `json:"episodes"`
	Recent     []trajectory.Episode `json:"recent_episodes"`
	RecentInfo RecentInfo           `json:"recent_info,omitempty"`
}

// taskRecord is what a recorder keeps of a task.
type taskRecord struct {
	recent recent
	steps  int64
	scale  popart.Scale // of the latest update; zero before the first
	cell   string       // its name in episodes.csv
}

// restoredTasks goes on from the histories, if there is one for each task.
func restoredTasks(run Run, histories []TaskHistory) []taskRecord {
	if len(histories) != len(run.Tasks) {
		histories = make([]TaskHistory, len(run.Tasks))
	}
	records := make([]taskRecord, len(run.Tasks))
	for i, task := range run.Tasks {
		var row strings.Builder
		_ = csv.NewWriter(&row).WriteAll([][]string{{task.Name}}) // a Builder does not fail
		records[i] = taskRecord{recent: restored(histories[i], run.Metrics), steps: histories[i].Steps, cell: strings.TrimSuffix(row.String(), "\n")}
	}
	return records
}

func (t *taskRecord) history() TaskHistory {
	h := t.recent.history()
	h.Steps = t.steps
	return h
}

func (t *taskRecord) line(hasPopArt bool) TaskLine {
	returns, lengths := t.recent.sums()
	n := float64(t.recent.held)
	l := TaskLine{ReturnMean: mean(returns, n), LengthMean: mean(lengths, n), Episodes: t.recent.total, Steps: t.steps, Info: t.recent.info()}
	if hasPopArt && t.scale.Std > 0 {
		l.PopArtMean, l.PopArtStd = new(t.scale.Mean), new(t.scale.Std)
	}
	return l
}
