package runfolder

import (
	"os"
	"path/filepath"
)

// Records are the paths of what a run has written down. They may be read while it runs.
type Records struct{ Config, Metrics, Episodes, Evaluations, Summary string }

// RecordsOf returns the records of the run in dir.
func RecordsOf(dir string) Records {
	return Records{
		Config: filepath.Join(dir, configFile), Metrics: filepath.Join(dir, metricsFile), Episodes: filepath.Join(dir, episodesFile),
		Evaluations: filepath.Join(dir, evaluationsFile), Summary: filepath.Join(dir, summaryFile),
	}
}

// Find returns dir if it holds a run, and otherwise the runs at most depth folders below it.
func Find(dir string, depth int) (runs []string) {
	if exists(RecordsOf(dir).Metrics) {
		return []string{dir}
	}
	if depth == 0 {
		return nil
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed has no runs to offer
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			runs = append(runs, Find(filepath.Join(dir, entry.Name()), depth-1)...)
		}
	}
	return runs
}
