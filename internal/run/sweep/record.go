package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/config"
)

// recordFile lists every run that a sweep's folder has been asked for.
const recordFile = "sweep.json"

// record is that file.
type record struct {
	Experiment
	CPUs     int       `json:"cpus"` // of each run, which its actors follow
	Keys     []string  `json:"keys"`
	Settings []setting `json:"settings"`
}

// setting is a point of the grid, as the record has it.
type setting struct {
	Name   string   `json:"name"` // which starts those of its runs' folders
	Values []string `json:"values"`
	Seeds  []int64  `json:"seeds"`
}

// readRecord returns nil for a folder that has none.
func readRecord(dir string) (*record, error) {
	path := filepath.Join(dir, recordFile)
	var r record
	err := readJSON(path, &r)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	isDamaged := func(s setting) bool { return len(s.Values) != len(r.Keys) || strings.ContainsAny(s.Name, `/`) }
	if err == nil && (len(r.Settings) == 0 || slices.ContainsFunc(r.Settings, isDamaged)) {
		err = errors.New("it is not a sweep's list of runs")
	}
	if err != nil {
		return nil, config.Problems{{Place: path, Message: err.Error() + "; restore it, or choose another --out"}}
	}
	return &r, nil
}

func readJSON(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewDecoder(text.NewReader(file)).Decode(into)
}

func (r *record) write(dir string) error {
	return atomicfile.Write(filepath.Join(dir, recordFile), func(file *os.File) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	})
}

// checkSameExperiment refuses a grid whose runs could not be compared with those of the record.
func (r *record) checkSameExperiment(g *Grid) error {
	if !slices.Equal(slices.Sorted(slices.Values(r.Keys)), slices.Sorted(slices.Values(g.keys))) {
		return fmt.Errorf("it varies %s, and this command varies %s", listKeys(r.Keys), listKeys(g.keys))
	}
	earlier := r.Experiment
	earlier.File = g.File // so that relative paths are read alike, from whichever folder
	was, err := earlier.pointAt(r.Keys, r.Settings[0].Values)
	if err != nil {
		return fmt.Errorf("its config no longer loads: %w", err)
	}
	is, err := g.pointAt(r.Keys, r.Settings[0].Values)
	if err != nil {
		return fmt.Errorf("its values do not suit this config: %w", err)
	}
	changed, err := changes(was.config, is.config)
	if len(changed) > 0 {
		return errors.New(strings.Join(changed, ", "))
	}
	return err
}

func listKeys(keys []string) string {
	if len(keys) == 0 {
		return "only the seed"
	}
	return strings.Join(keys, " and ")
}

// merge adds the runs of a grid that the record lacks, and returns the index of each point's setting.
func (r *record) merge(g *Grid) (settingOfPoint []int) {
	settingOfID, names := map[string]int{}, newNamer(r.Keys)
	for i, s := range r.Settings {
		names.reserve(s.Name)
		if p, err := g.pointAt(g.keys, reorder(s.Values, r.Keys, g.keys)); err == nil { // If not, the grid cannot have it.
			settingOfID[p.id] = i
		}
	}
	for _, p := range g.points {
		i, found := settingOfID[p.id]
		if !found {
			i = len(r.Settings)
			values := reorder(p.values, g.keys, r.Keys)
			r.Settings = append(r.Settings, setting{Name: names.name(values), Values: values})
		}
		seeds := slices.Concat(r.Settings[i].Seeds, g.seeds)
		slices.Sort(seeds)
		r.Settings[i].Seeds = slices.Compact(seeds)
		settingOfPoint = append(settingOfPoint, i)
	}
	r.Experiment = g.Experiment
	return settingOfPoint
}

// reorder returns the values of some keys in another order of those.
func reorder(values, keys, order []string) []string {
	reordered := make([]string, len(order))
	for i, key := range order {
		reordered[i] = values[slices.Index(keys, key)]
	}
	return reordered
}
