package plot

import (
	"math"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// These lengths lay out a chart, in multiples of the font's size.
const (
	titleHeight = 1.7
	xAxisHeight = 2.9
	yLabelWidth = 1.5
	overhang    = 1.3 // The last label of the x axis reaches past its end.
	tickLength  = 0.3
	tickGap     = 0.25 // This is between a tick and its label.

	minXTickSpacing = 3.4
	minYTickSpacing = 1.9
)

// maxTickIntervals keeps a large chart calm.
const maxTickIntervals = 10

// chart is a panel at a known height.
type chart struct {
	*panel
	style  *style
	y      axis
	yLabel string
}

func newChart(p *panel, st *style, height vg.Length) chart {
	intervals := min(int(height/st.size/minYTickSpacing), maxTickIntervals)
	y := p.yAxis(max(intervals, 3))
	for i, t := range y.ticks {
		if st.has('−') {
			y.ticks[i].label = strings.ReplaceAll(t.label, "-", "−")
		}
	}
	return chart{panel: p, style: st, y: y, yLabel: p.yLabel}
}

// yAxisWidth returns the room that the chart needs to the left of its data.
func (ch chart) yAxisWidth() (width vg.Length) {
	st := ch.style
	for _, t := range ch.y.ticks {
		width = max(width, st.text(smallScale, darkGray, text.XRight).Width(t.label))
	}
	if ch.yLabel != "" {
		width += yLabelWidth * st.size
	}
	return width + (tickLength+2*tickGap)*st.size
}

// draw fills a canvas with the data, and puts the axes and the title around it.
func (ch chart) draw(c draw.Canvas, xLabel string, xEnd float64) {
	st := ch.style
	_, xEnd = withRoom(0, xEnd)
	x := linearAxis(0, xEnd, roundStep(xEnd, min(int(c.Size().X/st.size/minXTickSpacing), maxTickIntervals)))
	ch.drawTicks(c, x)
	ch.drawLabels(c, xLabel)
	if len(ch.lines) == 0 {
		c.FillText(st.text(1, gray, text.XCenter), c.Center(), ch.placeholder)
	}

	project := func(xValue, yValue float64) vg.Point {
		return vg.Point{X: c.X(x.normalize(xValue)), Y: c.Y(ch.y.normalize(yValue / ch.yUnit))}
	}
	for _, l := range ch.lines { // The bands come first, so that none covers a line.
		l.drawBand(c, st, project)
	}
	for _, l := range ch.lines {
		l.draw(c, st, project)
	}
}

// drawTicks draws the grid, and then both axes over it.
func (ch chart) drawTicks(c draw.Canvas, x axis) {
	st := ch.style
	grid := draw.LineStyle{Color: lightGray, Width: 0.06 * st.size}
	rule := draw.LineStyle{Color: darkGray, Width: 0.06 * st.size}
	length, gap := tickLength*st.size, tickGap*st.size
	for _, t := range x.ticks {
		at := c.X(x.normalize(t.value))
		c.StrokeLine2(grid, at, c.Min.Y, at, c.Max.Y)
		c.StrokeLine2(rule, at, c.Min.Y, at, c.Min.Y-length)
		c.FillText(st.text(smallScale, darkGray, text.XCenter), vg.Point{X: at, Y: c.Min.Y - length - gap - 0.4*st.size}, t.label)
	}
	for _, t := range ch.y.ticks {
		at := c.Y(ch.y.normalize(t.value))
		if t.label == "" {
			c.StrokeLine2(rule, c.Min.X, at, c.Min.X-length/2, at)
			continue
		}
		c.StrokeLine2(grid, c.Min.X, at, c.Max.X, at)
		c.StrokeLine2(rule, c.Min.X, at, c.Min.X-length, at)
		c.FillText(st.text(smallScale, darkGray, text.XRight), vg.Point{X: c.Min.X - length - gap, Y: at}, t.label)
	}
	c.StrokeLines(rule, []vg.Point{{X: c.Min.X, Y: c.Max.Y}, c.Min, {X: c.Max.X, Y: c.Min.Y}})
}

// drawLabels lets a text be a little longer than the side that it stands by.
func (ch chart) drawLabels(c draw.Canvas, xLabel string) {
	st, center := ch.style, c.Center()
	room := c.Size().Add(vg.Point{X: 2 * overhang * st.size, Y: 2 * st.size})

	title := st.text(titleScale, darkGray, text.XCenter)
	c.FillText(title, vg.Point{X: center.X, Y: c.Max.Y + titleHeight*st.size/2}, st.fit(title, ch.title, room.X))
	label := st.text(1, darkGray, text.XCenter)
	c.FillText(label, vg.Point{X: center.X, Y: c.Min.Y - (xAxisHeight-0.6)*st.size}, st.fit(label, xLabel, room.X))
	label.Rotation = math.Pi / 2
	c.FillText(label, vg.Point{X: c.Min.X - ch.yAxisWidth() + 0.6*st.size, Y: center.Y}, st.fit(label, ch.yLabel, room.Y))
}
