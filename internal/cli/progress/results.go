package progress

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/impala/impala/internal/run/sweep"
)

// maxCellWidth is for a varied value.
const maxCellWidth = 40

// PrintResults writes a row for each setting of a sweep, with the mean and the standard deviation over its seeds.
func PrintResults(out io.Writer, t sweep.Table) error {
	isOfDetail := func(key string) bool {
		return key != "evaluation.return_mean" && !strings.HasPrefix(strings.TrimPrefix(key, "evaluation."), "info.")
	}
	figures := append([]string{sweep.ReturnFigure}, slices.DeleteFunc(t.FurtherFigures(), isOfDetail)...)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printRow := func(cells []string) {
		for i, cell := range cells {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	printRow(slices.Concat(t.Keys, []string{"finished", sweep.StepsFigure}, figures))
	for _, g := range t.Groups() {
		var cells []string
		for _, key := range t.Keys {
			cells = append(cells, ellipsize(g.Values[key], maxCellWidth))
		}
		steps := "-"
		if g.Finished > 0 {
			steps = count(int64(g.Figures[sweep.StepsFigure].Mean))
		}
		cells = append(cells, fmt.Sprintf("%d/%d", g.Finished, g.Runs), steps)
		for _, key := range figures {
			cells = append(cells, estimate(g.Figures[key]))
		}
		printRow(cells)
	}
	return table.Flush()
}

func estimate(e sweep.Estimate) string {
	switch {
	case e.Seeds == 0:
		return "-"
	case e.Std == nil:
		return number(e.Mean)
	}
	return number(e.Mean) + " ± " + number(*e.Std)
}

// printable quotes a text that has a line's end, a tab or anything else that a terminal would act on.
func printable(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
