package plot

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// series is an entry of the legend. Its lines look the same in every panel.
type series struct {
	id    string
	label string
	note  string // It follows the label.
	index int
}

func (s *series) color() color.NRGBA { return seriesColor(s.index) }

// marker tells lines apart in a print without colour.
func (s *series) marker(st *style) draw.GlyphStyle {
	shapes := []draw.GlyphDrawer{
		draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{},
	}
	return draw.GlyphStyle{Color: s.color(), Radius: 0.24 * st.size, Shape: shapes[s.index%len(shapes)]}
}

func (s *series) stroke(st *style) draw.LineStyle {
	return draw.LineStyle{Color: s.color(), Width: 0.14 * st.size}
}

// shape is how a line is drawn.
type shape int

const (
	banded      shape = iota // This is an estimate with its interval.
	dashedSteps              // This is for a value that holds from a run's start, and changes only at a resume.
	plain
	arrow
	dot
)

// plainWidth is a multiple of the font's size.
const plainWidth = 0.1

// line is one metric of one group of runs. It has at least one summary.
type line struct {
	series    *series
	metric    string // A line with none has no numbers to tell.
	summaries []summary
	runs      int
	shape     shape
	shift     vg.Length // It is drawn this far up and to the right, so that lines with equal values stay apart.
}

func (l *line) last() point {
	s := l.summaries[len(l.summaries)-1]
	return point{x: s.x, y: s.iqm}
}

// hasMarkers is true of a line of few points, such as evaluations.
func (l *line) hasMarkers() bool {
	const maxMarkers = 25
	return l.shape == banded && len(l.summaries) <= maxMarkers
}

// projection returns the place of a data point on a canvas.
type projection func(x, y float64) vg.Point

// stretches cuts the line where a run starts or ends, since no run made that jump.
func (l *line) stretches() (stretches [][]summary) {
	start := 0
	for i, s := range l.summaries {
		if i+1 == len(l.summaries) || l.summaries[i+1].runs != s.runs {
			stretches = append(stretches, l.summaries[start:i+1])
			start = i + 1
		}
	}
	return stretches
}

// drawBand fills the interval with a translucent colour. That of a single point is an error bar.
func (l *line) drawBand(c draw.Canvas, st *style, project projection) {
	fill := l.series.color()
	fill.A = 45
	for _, stretch := range l.stretches() {
		if l.shape != banded || stretch[0].runs < 2 {
			continue
		}
		var outline []vg.Point
		for _, s := range stretch {
			outline = append(outline, project(s.x, s.high))
		}
		for _, s := range slices.Backward(stretch) {
			outline = append(outline, project(s.x, s.low))
		}
		if len(stretch) == 1 {
			c.StrokeLines(draw.LineStyle{Color: fill, Width: st.size / 2}, c.ClipLinesY(outline)...)
		} else {
			c.FillPolygon(fill, c.ClipPolygonY(outline))
		}
	}
}

func (l *line) draw(c draw.Canvas, st *style, project projection) {
	var points []vg.Point
	for _, s := range l.summaries {
		p := project(s.x, s.iqm)
		points = append(points, vg.Point{X: min(max(p.X+l.shift, c.Min.X), c.Max.X), Y: p.Y + l.shift})
	}
	stroke, marker := l.series.stroke(st), l.series.marker(st)
	switch l.shape {
	case banded:
		l.drawStretches(c, stroke, points)
	case plain:
		stroke.Width = plainWidth * st.size
		c.StrokeLines(stroke, points)
	case dashedSteps:
		stroke.Width, stroke.Dashes = stroke.Width*2/3, []vg.Length{st.size / 2}
		c.StrokeLines(stroke, staircase(c.Min.X, points))
	case arrow:
		drawArrow(c, stroke, points[0], points[1], 0.55*st.size)
	case dot:
		marker.Shape = draw.CircleGlyph{}
		c.DrawGlyphNoClip(marker, points[0])
	}
	for _, p := range points {
		if l.hasMarkers() && c.ContainsY(p.Y) {
			c.DrawGlyphNoClip(marker, p)
		}
	}
}

// drawStretches draws a thick line where the estimate is of all runs, and a thin one where it is of some.
func (l *line) drawStretches(c draw.Canvas, thick draw.LineStyle, points []vg.Point) {
	for _, stretch := range l.stretches() {
		stroke := thick
		if stretch[0].runs < l.runs {
			stroke.Width *= 0.45
		}
		c.StrokeLines(stroke, c.ClipLinesY(points[:len(stretch)])...)
		points = points[len(stretch):]
	}
}

// staircase returns the corners of a line on which each value holds until its last point.
func staircase(from vg.Length, points []vg.Point) (corners []vg.Point) {
	for i, p := range points {
		if i+1 == len(points) || points[i+1].Y != p.Y {
			corners = append(corners, vg.Point{X: from, Y: p.Y}, p)
			from = p.X
		}
	}
	return corners
}

// drawArrow bows a vertical arrow, so that several at one x stay apart.
func drawArrow(c draw.Canvas, stroke draw.LineStyle, tail, tip vg.Point, head vg.Length) {
	control := vg.Point{X: tail.X - (tip.Y-tail.Y)/8, Y: (tail.Y + tip.Y) / 2}
	sin, cos := math.Sincos(math.Atan2(float64(tip.Y-control.Y), float64(tip.X-control.X)))
	along := vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(head)
	neck, across := tip.Sub(along), vg.Point{X: -along.Y, Y: along.X}.Scale(0.35)

	var shaft vg.Path
	shaft.Move(tail)
	shaft.CubeTo(control, control, neck)
	stroke.Width *= 0.7
	c.SetLineStyle(stroke)
	c.Stroke(shaft)
	c.FillPolygon(stroke.Color, []vg.Point{tip, neck.Add(across), neck.Sub(across)})
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: stroke.Color, Radius: head / 3, Shape: draw.CircleGlyph{}}, tail)
}
