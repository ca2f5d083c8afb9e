package plot

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/store/runfolder"
)

// searchDepth reaches runs/SWEEP/LAUNCH/seed-N from runs.
const searchDepth = 3

// origin is a run's folder, and what the folder around it says about the run.
type origin struct {
	dir        string
	varied     []string // These are the settings that its sweep varies.
	population string   // This is the folder of the population that it is a member of, if any.
	position   int      // This is its row in the sweep's results, or its number as a member.
}

// findRuns returns each run in or below some folders once, however many of the paths lead to it.
func findRuns(log hclog.Logger, paths []string) ([]origin, error) {
	var origins []origin
	var seen []os.FileInfo
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoRun, err)
		}
		found := originsOf(runfolder.Find(filepath.Clean(path), searchDepth))
		if len(found) == 0 {
			log.Warn("left out, since it is not a folder with a run's metrics.jsonl in or below it", "path", path)
		}
		for _, o := range found {
			info, err := os.Stat(o.dir)
			if err == nil && !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(other, info) }) {
				origins = append(origins, o)
				seen = append(seen, info)
			}
		}
	}
	return origins, nil
}

// originsOf puts the runs of a sweep in the order of its values, and a population's in that of their numbers.
func originsOf(dirs []string) []origin {
	var origins []origin
	sweeps := map[string]sweepTable{}
	for _, dir := range dirs {
		parent, name := filepath.Dir(dir), filepath.Base(dir)
		if _, read := sweeps[parent]; !read {
			sweeps[parent] = readSweep(parent)
		}
		o := origin{dir: dir}
		if row := slices.Index(sweeps[parent].folders, name); row >= 0 {
			o.varied, o.position = sweeps[parent].varied, row
		}
		if member, ok := memberNumber(dir); ok {
			o.population, o.position = parent, member
		}
		origins = append(origins, o)
	}
	slices.SortStableFunc(origins, func(a, b origin) int {
		return cmp.Or(cmp.Compare(filepath.Dir(a.dir), filepath.Dir(b.dir)), cmp.Compare(a.position, b.position))
	})
	return origins
}

const lineageFile = "population.jsonl"

// memberNumber returns the number of a run that is a member of a population.
func memberNumber(dir string) (member int, ok bool) {
	if _, err := fmt.Sscanf(filepath.Base(dir), "member-%d", &member); err != nil {
		return 0, false
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(dir), lineageFile))
	return member, err == nil
}
