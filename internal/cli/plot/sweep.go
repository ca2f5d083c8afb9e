package plot

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"

	"github.com/impala/impala/internal/base/text"
)

// sweep is what a sweep's results.csv says about its runs.
type sweep struct {
	varied  []string // These are the columns before that of the seed.
	folders []string // These are the names of its runs' folders.
}

// readSweep returns an empty sweep for a folder that is none. Its runs are then labelled from their configs alone.
func readSweep(dir string) sweep {
	file, err := os.Open(filepath.Join(dir, "results.csv"))
	if err != nil {
		return sweep{}
	}
	defer file.Close()
	rows, err := csv.NewReader(text.NewReader(file)).ReadAll()
	if err != nil || len(rows) == 0 {
		return sweep{}
	}
	seed, folder := slices.Index(rows[0], "seed"), slices.Index(rows[0], "folder")
	if seed < 0 || folder < 0 {
		return sweep{}
	}
	s := sweep{varied: rows[0][:seed]}
	for _, row := range rows[1:] {
		s.folders = append(s.folders, filepath.Base(row[folder]))
	}
	return s
}
