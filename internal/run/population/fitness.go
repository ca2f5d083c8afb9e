package population

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// standardErrors of their difference are what one member must lead another by.
const standardErrors = 2

// fitness is the mean of a member's episodes, with the square of its standard error.
type fitness struct{ mean, variance float64 }

// clearlyBeats is a t-test in the place of the paper's fixed margin, which needs scores that are normalised. Neither the scale
// of the rewards nor an offset changes it.
func (f fitness) clearlyBeats(other fitness) bool {
	return f.mean-other.mean > standardErrors*math.Sqrt(f.variance+other.variance)
}

// fitnessOf gives the scores of each task the same weight. It is nil unless each has the two that a variance needs.
func fitnessOf(tasks ...[]float64) *fitness {
	var f fitness
	weight := 1 / float64(len(tasks))
	for _, scores := range tasks {
		if len(scores) < 2 {
			return nil
		}
		mean, variance := stat.MeanVariance(scores, nil)
		f.mean += weight * mean
		f.variance += weight * weight * variance / float64(len(scores))
	}
	return &f
}

// mark is how far a member had come when it was last judged or replaced. What it did before then, with other settings or
// other weights, is not its fitness.
type mark struct {
	Steps    int64   `json:"steps"`
	Episodes []int64 `json:"episodes"` // of each task
}

// tasksOf returns the one task of a run that has no others.
func tasksOf(h metrics.History) []metrics.TaskHistory {
	if len(h.Tasks) > 0 {
		return h.Tasks
	}
	return []metrics.TaskHistory{{Episodes: h.Episodes, Recent: h.Recent}}
}

func markOf(steps int64, h metrics.History) mark {
	m := mark{Steps: steps}
	for _, task := range tasksOf(h) {
		m.Episodes = append(m.Episodes, task.Episodes)
	}
	return m
}

// trainingFitness is that of the latest episodes, as far as they have ended since a mark.
func trainingFitness(h metrics.History, since mark) *fitness {
	var tasks [][]float64
	for i, task := range tasksOf(h) {
		fresh := task.Episodes
		if i < len(since.Episodes) {
			fresh = max(fresh-since.Episodes[i], 0)
		}
		tasks = append(tasks, returnsOf(task.Recent[max(int64(len(task.Recent))-fresh, 0):]))
	}
	return fitnessOf(tasks...)
}

func returnsOf(episodes []trajectory.Episode) []float64 {
	returns := make([]float64, len(episodes))
	for i, e := range episodes {
		returns[i] = e.Return
	}
	return returns
}

// evaluatedFitness returns that of each member's evaluation, which may be nil, by the figure that evaluation.best names.
//
// Only a mean return has a standard error. Without one, a member is clearly better if it leads by the standard deviation of all.
func evaluatedFitness(evaluations []*metrics.Evaluation, key string) []*fitness {
	all := make([]*fitness, len(evaluations))
	var values []float64
	for i, e := range evaluations {
		if e == nil {
			continue
		}
		if value, has := e.Value(key); has {
			all[i] = &fitness{mean: value}
			values = append(values, value)
		}
	}
	for i, f := range all {
		switch {
		case f == nil:
		case evaluations[i].Interval != nil && !strings.HasPrefix(key, metrics.InfoPrefix):
			halfWidth := evaluations[i].Interval[1] - f.mean // of a 95% interval, which is about two standard errors
			f.variance = halfWidth * halfWidth / 4
		case len(values) > 1:
			f.variance = stat.Variance(values, nil) / (2 * standardErrors * standardErrors)
		}
	}
	return all
}
