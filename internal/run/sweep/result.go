package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/store/runfolder"
)

// A run that has no summary has one of these statuses, unless it has failed.
const (
	Pending    metrics.Status = "pending"
	Unfinished metrics.Status = "unfinished" // It is training, or was killed.
)

// errorFile, in a run's folder, says why its last start has failed. A run that is killed or refused leaves no summary to say it.
const errorFile = "error.txt"

// These are the keys of the figures that every summary has.
const (
	StepsFigure  = "steps"
	ReturnFigure = "return_mean"
)

// Result is what has become of a run.
type Result struct {
	Folder string            `json:"folder"` // within the sweep's
	Values map[string]string `json:"values"`
	Seed   int64             `json:"seed"`
	Status metrics.Status    `json:"status"`
	Error  string            `json:"error,omitempty"`
	// Figures are from its summary, by keys such as "info.is_success".
	Figures map[string]float64 `json:"figures"`

	setting int
}

// Finished reports whether the run has nothing left to learn.
func (r *Result) Finished() bool { return r.Status == metrics.Done || r.Status == metrics.Target }

// read brings the result up to date with its folder, which is in dir.
func (r *Result) read(dir string) {
	dir = filepath.Join(dir, r.Folder)
	r.Status, r.Error, r.Figures = Unfinished, "", map[string]float64{}
	path := runfolder.RecordsOf(dir).Summary
	var summary map[string]any
	switch err := readJSON(path, &summary); {
	case err == nil:
		status, _ := summary["status"].(string)
		r.Status = metrics.Status(status)
		r.Error, _ = summary["error"].(string)
		for _, key := range []string{StepsFigure, ReturnFigure, "info", "evaluation"} {
			r.addFigures(key, summary[key])
		}
	case !errors.Is(err, fs.ErrNotExist):
		r.Status, r.Error = metrics.Failed, fmt.Sprintf("read %s: %v; if it is damaged, delete it and resume", path, err)
	case !exists(dir):
		r.Status = Pending
	}
	if cause, err := os.ReadFile(filepath.Join(dir, errorFile)); err == nil && !r.Finished() {
		r.Status, r.Error = metrics.Failed, strings.TrimSpace(string(cause))
	}
}

// addFigures adds every number in a value of JSON, but for those in lists other than an interval.
func (r *Result) addFigures(key string, value any) {
	switch v := value.(type) {
	case float64:
		r.Figures[key] = v
	case map[string]any:
		for name, member := range v {
			r.addFigures(key+"."+name, member)
		}
	case []any:
		if strings.HasSuffix(key, "_ci95") && len(v) == 2 {
			r.addFigures(key+".low", v[0])
			r.addFigures(key+".high", v[1])
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
