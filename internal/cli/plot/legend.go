package plot

import (
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/impala/impala/internal/base/arena"
)

// These lengths lay out the legend, in multiples of the font's size.
const (
	legendRowHeight = 1.35
	swatchWidth     = 1.8
	swatchGap       = 0.45
	columnGap       = 1.5
)

// legend is a table of entries below the panels, where it covers no data.
type legend struct {
	style   *style
	entries []entry
	widths  []vg.Length // These are those of the columns.
}

type entry struct {
	*series
	text   string
	width  vg.Length
	marked bool
}

// newLegend has as few rows as fit a width.
func (f *Figure) newLegend(width vg.Length) legend {
	st := f.style
	l := legend{style: st}
	label, swatch := st.text(1, darkGray, text.XLeft), (swatchWidth+swatchGap)*st.size
	for _, s := range f.series {
		e := entry{series: s, marked: f.hasMarkers(s)}
		if s.note != "" {
			e.text = ": " + s.note
		}
		e.text = st.fit(label, s.label, width-swatch-label.Width(e.text)) + e.text
		e.width = swatch + label.Width(e.text)
		l.entries = append(l.entries, e)
	}
	for rows := 1; ; rows++ {
		l.widths = make([]vg.Length, arena.CeilDiv(len(l.entries), rows))
		for i, e := range l.entries {
			l.widths[i%len(l.widths)] = max(l.widths[i%len(l.widths)], e.width)
		}
		if l.size().X <= width || len(l.widths) == 1 {
			return l
		}
	}
}

func (f *Figure) hasMarkers(s *series) bool {
	return slices.ContainsFunc(f.panels, func(p *panel) bool {
		return slices.ContainsFunc(p.lines, func(l line) bool { return l.series == s && l.hasMarkers() })
	})
}

func (l legend) size() vg.Point {
	em := l.style.size
	size := vg.Point{X: -columnGap * em, Y: vg.Length(arena.CeilDiv(len(l.entries), len(l.widths))) * legendRowHeight * em}
	for _, width := range l.widths {
		size.X += width + columnGap*em
	}
	return size
}

// draw centres the legend at the top of a canvas.
func (l legend) draw(c draw.Canvas) {
	st, y := l.style, c.Max.Y-legendRowHeight*l.style.size/2
	for row := range slices.Chunk(l.entries, len(l.widths)) {
		x := c.Center().X - l.size().X/2
		for i, e := range row {
			c.StrokeLine2(e.stroke(st), x, y, x+swatchWidth*st.size, y)
			if e.marked {
				c.DrawGlyphNoClip(e.marker(st), vg.Point{X: x + swatchWidth*st.size/2, Y: y})
			}
			c.FillText(st.text(1, darkGray, text.XLeft), vg.Point{X: x + (swatchWidth+swatchGap)*st.size, Y: y}, e.text)
			x += l.widths[i] + columnGap*st.size
		}
		y -= legendRowHeight * st.size
	}
}
