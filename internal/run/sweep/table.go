package sweep

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/impala/impala/internal/base/text"
)

// ResultsFile has a row for each run.
const ResultsFile = "results.csv"

// Table is the results of all runs in a sweep's folder.
type Table struct {
	Keys []string  `json:"keys"`
	Runs []*Result `json:"runs"`
}

// Group is the runs of one setting.
type Group struct {
	Values   map[string]string `json:"values"`
	Runs     int               `json:"runs"`
	Finished int               `json:"finished"`
	// Figures are over the runs that have finished.
	Figures map[string]Estimate `json:"figures"`
}

// Estimate is a figure over seeds.
type Estimate struct {
	Mean  float64  `json:"mean"`
	Std   *float64 `json:"std"` // the sample's, which one seed does not have
	Seeds int      `json:"seeds"`
}

// FurtherFigures returns the keys of the figures that some run has, beside the steps and the return.
func (t Table) FurtherFigures() []string {
	all := map[string]float64{}
	for _, r := range t.Runs {
		maps.Copy(all, r.Figures)
	}
	delete(all, StepsFigure)
	delete(all, ReturnFigure)
	return slices.Sorted(maps.Keys(all))
}

// Groups returns one for each setting.
func (t Table) Groups() (groups []Group) {
	for rest := t.Runs; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].setting == rest[0].setting {
			n++
		}
		groups, rest = append(groups, groupOf(rest[:n])), rest[n:]
	}
	return groups
}

func groupOf(runs []*Result) Group {
	g := Group{Values: runs[0].Values, Runs: len(runs), Figures: map[string]Estimate{}}
	samples := map[string][]float64{}
	for _, r := range runs {
		if r.Finished() {
			g.Finished++
			for key, figure := range r.Figures {
				samples[key] = append(samples[key], figure)
			}
		}
	}
	for key, sample := range samples {
		mean, std := stat.MeanStdDev(sample, nil)
		e := Estimate{Mean: mean, Seeds: len(sample)}
		if len(sample) > 1 {
			e.Std = &std
		}
		g.Figures[key] = e
	}
	return g
}

func (t Table) writeCSV(out io.Writer) error {
	further := t.FurtherFigures()
	rows := [][]string{slices.Concat(t.Keys, []string{seedKey, StepsFigure, ReturnFigure, "status", "folder"}, further)}
	for _, r := range t.Runs {
		figure := func(key string) string {
			if value, ok := r.Figures[key]; ok {
				return strconv.FormatFloat(value, 'f', -1, 64)
			}
			return ""
		}
		var row []string
		for _, key := range t.Keys {
			row = append(row, text.Cell(r.Values[key]))
		}
		row = append(row, strconv.FormatInt(r.Seed, 10), figure(StepsFigure), figure(ReturnFigure), string(r.Status), r.Folder)
		for _, key := range further {
			row = append(row, figure(key))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// plainValue returns a value without the quotes of a string, unless it would then pass for a number, a list or the like.
func plainValue(value string) string {
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return value
	}
	plain, err := strconv.Unquote(value)
	if err != nil {
		plain = value[1 : len(value)-1]
	}
	if json.Valid([]byte(plain)) {
		return value
	}
	return plain
}
