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
	records    string   // This is the folder with its metrics: dir itself or, for a whole population, its best member's.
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
		path = filepath.Clean(path)
		dirs := runfolder.Find(path, searchDepth)
		if len(paths) > 1 || !areOnePopulation(dirs) {
			dirs = wholePopulations(dirs, path)
		}
		if len(dirs) == 0 {
			log.Warn("left out, since it is not a folder with a run's metrics.jsonl in or below it", "path", path)
		}
		for _, o := range originsOf(log, dirs) {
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
func originsOf(log hclog.Logger, dirs []string) []origin {
	var origins []origin
	sweeps := map[string]sweepTable{}
	for _, dir := range dirs {
		parent, name := filepath.Dir(dir), filepath.Base(dir)
		if _, read := sweeps[parent]; !read {
			sweeps[parent] = readSweep(parent)
		}
		o := origin{dir: dir, records: dir}
		if runfolder.HoldsPopulation(dir) {
			var err error
			if o.records, err = runfolder.BestMemberDir(dir); err != nil {
				log.Warn("left out, since its best member is not known", "population", dir, "error", err)
				continue
			}
		}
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

// memberNumber returns the number of a run that is a member of a population.
func memberNumber(dir string) (member int, ok bool) {
	_, err := fmt.Sscanf(filepath.Base(dir), "member-%d", &member)
	return member, err == nil && runfolder.HoldsPopulation(filepath.Dir(dir))
}

func areOnePopulation(dirs []string) bool {
	return !slices.ContainsFunc(dirs, func(dir string) bool {
		_, isMember := memberNumber(dir)
		return !isMember || filepath.Dir(dir) != filepath.Dir(dirs[0])
	})
}

// wholePopulations puts each population in the place of its members, so that it compares with other runs as one.
// A member that the user has named stays.
func wholePopulations(dirs []string, named string) (whole []string) {
	for _, dir := range dirs {
		if _, isMember := memberNumber(dir); isMember && dir != named {
			dir = filepath.Dir(dir)
		}
		whole = append(whole, dir)
	}
	return slices.Compact(whole)
}
