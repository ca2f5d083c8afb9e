// Package plot draws the return, the throughput and the memory of runs, from their folders alone.
//
// It only reads, so a run may be in progress, and its memory does not grow with a run's length.
//
// It draws on the canvases of gonum.org/v1/plot/vg, and must not import gonum.org/v1/plot itself: that
// package parses twelve fonts at the start of every process, and each actor is this binary. docs/plots.md
// has the measurement.
package plot

import (
	"image/color"
	"slices"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/impala/impala/internal/base/arena"
)

// These lengths lay out a figure, in points. The legend is below the panels, and is as high as it needs.
const (
	figureWidth      vg.Length = 720
	panelsHeight     vg.Length = 336
	returnPanelWidth vg.Length = 432
	detailHeight     vg.Length = 168
	detailColumns              = 3
)

// Figure is the curves of some runs, ready for a Format to draw.
type Figure struct {
	groups                      []*group
	returns, throughput, memory panel
	details                     []panel // These are in rows below the others: one for each task, and for the rating of self-play.
}

// NewFigure reads the runs in or below some folders, to be drawn against x.
func NewFigure(log hclog.Logger, paths []string, x Axis) (*Figure, error) {
	runs, err := readRuns(log, paths, x)
	if err != nil {
		return nil, err
	}
	groups := groupRuns(runs)
	f := &Figure{
		groups: groups,
		returns: panel{
			title:       returnTitle(groups),
			placeholder: "no episode has ended",
			lines:       linesOf(groups, meanReturn),
			yUnit:       1,
		},
		throughput: panel{
			title:     "Frames a second",
			lines:     linesOf(groups, framesPerSecond),
			yUnit:     1,
			yFromZero: true,
		},
		memory:  memoryPanel(groups),
		details: detailPanels(runs, groups),
	}

	// The panels share their x axis.
	xMax := 0.0
	for _, s := range slices.Concat(f.returns.summaries(), f.throughput.summaries(), f.memory.summaries()) {
		xMax = max(xMax, s.x)
	}
	all := []*panel{&f.returns, &f.throughput, &f.memory}
	for i := range f.details {
		all = append(all, &f.details[i])
	}
	for _, p := range all {
		p.xLabel = string(x)
		p.xMax = xMax
	}
	return f, nil
}

// linesOf returns a line for each group.
func linesOf(groups []*group, m metric) []line {
	var lines []line
	for i, g := range groups {
		lines = append(lines, line{summaries: g.summarize(m), runs: len(g.runs), color: groupColor(i)})
	}
	return lines
}

// returnTitle names the env if all groups have the same one.
func returnTitle(groups []*group) string {
	env := groups[0].settings["env"]
	if env == "" || slices.ContainsFunc(groups, func(g *group) bool { return g.settings["env"] != env }) {
		return "Return"
	}
	return "Return in " + env
}

func memoryPanel(groups []*group) panel {
	p := panel{
		title:       "Memory in MiB, and its plan (dashed)",
		placeholder: "measured on Linux only",
		lines:       linesOf(groups, actualMemory),
		references:  linesOf(groups, plannedMemory),
		yUnit:       1 << 20,
		yFromZero:   true,
	}
	if slices.ContainsFunc(p.summaries(), func(s summary) bool { return s.high >= 4<<30 }) {
		p.title = "Memory in GiB, and its plan (dashed)"
		p.yUnit = 1 << 30
	}
	return p
}

func detailPanels(runs []*run, groups []*group) (panels []panel) {
	var details []metric
	for _, r := range runs {
		details = append(details, r.details...)
	}
	slices.Sort(details)
	for _, m := range slices.Compact(details) {
		panels = append(panels, panel{title: string(m), lines: linesOf(groups, m), yUnit: 1})
	}
	return panels
}

func (f *Figure) detailRows() int { return arena.CeilDiv(len(f.details), detailColumns) }

func (f *Figure) detailsHeight() vg.Length { return vg.Length(f.detailRows()) * detailHeight }

func (f *Figure) size() (width, height vg.Length) {
	return figureWidth, panelsHeight + f.detailsHeight() + legendHeight(f.groups)
}

func (f *Figure) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())

	panels := draw.Crop(c, 0, 0, legendHeight(f.groups)+f.detailsHeight(), 0)
	left := draw.Crop(panels, 0, returnPanelWidth-figureWidth, 0, 0)
	right := draw.Crop(panels, returnPanelWidth, 0, 0, 0)
	column := draw.Tiles{Rows: 2, Cols: 1}
	f.returns.draw(left)
	f.throughput.draw(column.At(right, 0, 0))
	f.memory.draw(column.At(right, 0, 1))

	below := draw.Crop(c, 0, 0, legendHeight(f.groups), -panelsHeight)
	grid := draw.Tiles{Rows: f.detailRows(), Cols: min(detailColumns, len(f.details))}
	for i := range f.details {
		f.details[i].draw(grid.At(below, i%detailColumns, i/detailColumns))
	}

	drawLegend(draw.Crop(c, panelPadLeft, -panelPadRight, 0, -panelsHeight-f.detailsHeight()), f.groups)
}
