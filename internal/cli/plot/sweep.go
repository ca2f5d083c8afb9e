package plot

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"

	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/run/sweep"
)

// sweepTable is what a sweep's results.csv says about its runs.
type sweepTable struct {
	varied  []string // These are the columns before that of the seed.
	folders []string // These are the names of its runs' folders.
}

// readSweep returns an empty table for a folder that is no sweep. Its runs are then labelled from their configs alone.
func readSweep(dir string) sweepTable {
	file, err := os.Open(filepath.Join(dir, sweep.ResultsFile))
	if err != nil {
		return sweepTable{}
	}
	defer file.Close()
	rows, err := csv.NewReader(text.NewReader(file)).ReadAll()
	if err != nil || len(rows) == 0 {
		return sweepTable{}
	}
	seed, folder := slices.Index(rows[0], "seed"), slices.Index(rows[0], "folder")
	if seed < 0 || folder < 0 {
		return sweepTable{}
	}
	s := sweepTable{varied: rows[0][:seed]}
	for _, row := range rows[1:] {
		s.folders = append(s.folders, filepath.Base(row[folder]))
	}
	return s
}
