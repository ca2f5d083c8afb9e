package metrics

import (
	"testing"

	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/testkit"
)

func TestHumanNormalizedScores(t *testing.T) {
	var tasks []Task
	var lines []TaskLine
	for i, score := range []float64{-10, 30, 90, 1010} { // 0%, 40%, 100% and 1020%
		tasks = append(tasks, Task{Name: string(rune('a' + i)), Reference: &family.Reference{Random: -10, Human: 90}})
		lines = append(lines, TaskLine{ReturnMean: &score})
	}
	all, three := NewSuite(tasks, lines), NewSuite(tasks[1:], lines[1:])
	got := []float64{*all.Tasks["b"].HumanNormalized, *all.HumanNormalizedMean, *all.HumanNormalizedMedian, *three.HumanNormalizedMedian}
	testkit.Close(t, "a score, the mean and two medians", got, []float64{40, 290, 70, 100}, 1e-12)

	lines[0].ReturnMean = nil
	if s := NewSuite(tasks, lines); s.HumanNormalizedMean != nil || s.HumanNormalizedMedian != nil {
		t.Error("a suite has a score before all its tasks have")
	}
}
