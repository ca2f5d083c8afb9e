package runfolder

import (
	"fmt"
	"path/filepath"

	"github.com/impala/impala/internal/base/atomicfile"
)

// A population's folder has a config and a summary, these two files, and a run's folder for each member.
const (
	populationFile = "population.json"
	lineageFile    = "population.jsonl"
)

// MemberDir returns the folder of a member of the population in dir.
func MemberDir(dir string, member int) string {
	return filepath.Join(dir, fmt.Sprint("member-", member))
}

// HoldsPopulation reports whether dir is the folder of one.
func HoldsPopulation(dir string) bool {
	return exists(filepath.Join(dir, populationFile)) && exists(filepath.Join(dir, configFile))
}

// ReadPopulation decodes the state of the population in dir.
func ReadPopulation(dir string, state any) error {
	return readJSON(filepath.Join(dir, populationFile), state)
}

// BestMemberDir returns the folder of the best member so far of the population in dir.
func BestMemberDir(dir string) (string, error) {
	var state struct {
		Best int `json:"best_member"`
	}
	err := ReadPopulation(dir, &state)
	return MemberDir(dir, state.Best), err
}

// BeginPopulation is Begin for a population. It follows WritePopulation, so that no kill leaves what looks like a single run.
func (f *Folder) BeginPopulation(config Config) error {
	if err := f.setAside(f.path(summaryFile)); err != nil {
		return err
	}
	return f.writeConfig(config)
}

// WritePopulation writes a population's state and then its lineage, which is a copy of a part of that.
func (f *Folder) WritePopulation(state any, lineage []byte) error {
	if err := f.writeUnlessLost(populationFile, state); err != nil {
		return err
	}
	return atomicfile.WriteBytes(f.path(lineageFile), lineage)
}

// WritePopulationSummary writes summary.json.
func (f *Folder) WritePopulationSummary(summary any) error {
	return f.writeUnlessLost(summaryFile, summary)
}

func (f *Folder) writeUnlessLost(name string, value any) error {
	if err := f.Check(); err != nil {
		return err
	}
	return writeJSON(f.path(name), value)
}
