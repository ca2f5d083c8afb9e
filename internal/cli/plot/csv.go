package plot

import (
	"bytes"
	"encoding/csv"
	"strconv"

	"github.com/impala/impala/internal/base/text"
)

// CSV returns the plotted numbers, with a row for each point of each line. They are in the metric's own unit.
func (f *Figure) CSV() ([]byte, error) {
	number := func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
	rows := [][]string{{"env", "metric", "label", string(f.options.Axis), "iqm", "low", "high", "runs"}}
	for _, p := range f.panels {
		for _, l := range p.lines {
			if l.metric == "" {
				continue
			}
			for _, s := range l.summaries {
				rows = append(rows, []string{
					text.Cell(p.env), text.Cell(l.metric), text.Cell(l.series.label),
					number(s.x), number(s.iqm), number(s.low), number(s.high), strconv.Itoa(s.runs),
				})
			}
		}
	}
	var file bytes.Buffer
	err := csv.NewWriter(&file).WriteAll(rows)
	return file.Bytes(), err
}
