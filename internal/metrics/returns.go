package metrics

import (
	"bufio"
	"bytes"
	"io"
	"strconv"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// parseRow reads a row of episodes.csv, to which a spreadsheet may have added quotes, decimal points or columns.
func parseRow(row []byte) (step int64, e trajectory.Episode, whole bool) {
	next := func() string {
		var cell []byte
		cell, row, _ = bytes.Cut(row, []byte(","))
		return string(bytes.Trim(cell, "\" \r\n"))
	}
	step, errOfStep := strconv.ParseInt(next(), 10, 64)
	episodeReturn, errOfReturn := strconv.ParseFloat(next(), 64)
	length, errOfLength := strconv.ParseFloat(next(), 64)
	whole = errOfStep == nil && errOfReturn == nil && errOfLength == nil
	return step, trajectory.Episode{Return: episodeReturn, Length: int64(length)}, whole
}

// ReadReturns gives see the step of each episode in episodes.csv, and return_mean as it stood then. It passes over
// damaged rows, and stops where the file is thinned, or is torn.
func ReadReturns(episodes io.Reader, see func(step int64, mean float64)) {
	rows := bufio.NewReader(episodes)
	for r := new(recent); r.total < maxUnsampledEpisodes; {
		row, err := rows.ReadBytes('\n')
		if err != nil {
			return
		}
		if step, e, whole := parseRow(row); whole {
			r.add(e, nil)
			returns, _ := r.sums()
			see(step, returns/float64(r.held))
		}
	}
}
