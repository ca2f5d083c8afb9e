package metrics

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// maxUnsampledEpisodes is the number of episodes that episodes.csv holds in full.
const maxUnsampledEpisodes = 250_000

// hasRow reports whether the episode with this index, from 0, gets a row. Each time the count
// doubles past maxUnsampledEpisodes, half as many do, so the file grows with the logarithm of the count.
func hasRow(index int64) bool {
	stride := int64(1) << bits.Len64(uint64(index/maxUnsampledEpisodes))
	return index%stride == 0
}

// fixedColumns are the first of episodes.csv.
var fixedColumns = []string{"step", "return", "length"}

// EpisodeColumns returns those of episodes.csv.
func (r Run) EpisodeColumns() []string {
	columns := slices.Clone(fixedColumns)
	if len(r.Tasks) > 0 {
		columns = append(columns, "task")
	}
	for _, name := range r.Metrics {
		columns = append(columns, InfoPrefix+name)
	}
	return columns
}

// rowFormat writes the rows of a file that may have further columns, of an earlier start or of a spreadsheet.
type rowFormat struct {
	cells []int // after the fixed ones: the index of a metric, or one of the values below
	row   []byte
}

const (
	emptyCell = -1
	taskCell  = -2
)

func newRowFormat(run Run, columns []string) rowFormat {
	const maxTaskBytes, maxNumberBytes = 512, 24
	f := rowFormat{row: make([]byte, 0, maxTaskBytes+maxNumberBytes*len(columns))}
	for _, column := range columns[min(len(fixedColumns), len(columns)):] {
		cell := slices.IndexFunc(run.Metrics, func(name string) bool { return column == InfoPrefix+name })
		if column == "task" && len(run.Tasks) > 0 {
			cell = taskCell
		}
		f.cells = append(f.cells, cell)
	}
	return f
}

// format returns a row that is valid until the next call. task is quoted already.
func (f rowFormat) format(step int64, e trajectory.Episode, task string, metrics []float32) []byte {
	row := append(strconv.AppendInt(f.row, step, 10), ',')
	row = append(strconv.AppendFloat(row, e.Return, 'g', 9, 64), ',')
	row = strconv.AppendInt(row, e.Length, 10)
	for _, cell := range f.cells {
		row = append(row, ',')
		switch {
		case cell == taskCell:
			row = append(row, task...)
		case cell != emptyCell && trajectory.Finite(metrics[cell]):
			row = strconv.AppendFloat(row, float64(metrics[cell]), 'g', -1, 32)
		}
	}
	return append(row, '\n')
}
