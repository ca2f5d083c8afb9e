package plot

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/impala/impala/internal/base/arena"
)

// page is a figure at its final size. From the top it has the title, the panels, the legend and the caption.
type page struct {
	*Figure
	size   vg.Point
	legend legend

	margin, titleHeight, legendHeight, captionHeight vg.Length
}

// These are multiples of the font's size.
const (
	minPanelSide   = 9
	captionLeading = 1.2
)

// featuredPanels is how many panels the first two rows of a featured layout have.
const featuredPanels = 3

func (f *Figure) newPage() (page, error) {
	o, em := f.options, f.style.size
	p := page{Figure: f, margin: em / 2, captionHeight: vg.Length(len(f.caption)) * captionLeading * em}
	p.size.X = cmp.Or(o.Width, f.width)
	if o.Title != "" {
		p.titleHeight = 1.3 * em
	}
	if f.hasLegend {
		p.legend = f.newLegend(p.size.X - 2*p.margin)
		p.legendHeight = p.legend.size().Y + em/2
	}
	rows, frame := vg.Length(f.rows()), 2*p.margin+p.titleHeight+p.legendHeight+p.captionHeight
	p.size.Y = cmp.Or(o.Height, frame+rows*f.rowHeight)

	least := vg.Point{X: 2*p.margin + vg.Length(f.columns)*minPanelSide*em, Y: frame + rows*minPanelSide*em}
	if p.size.X < least.X || p.size.Y < least.Y {
		return page{}, optionErrorf("the panels and the legend need %.2fin by %.2fin, but the figure is %.2fin by %.2fin; raise --width or --height, or lower --font-size",
			least.X/vg.Inch, least.Y/vg.Inch, p.size.X/vg.Inch, p.size.Y/vg.Inch)
	}
	return p, nil
}

func (l layout) rows() int {
	if l.featured {
		return 2 + arena.CeilDiv(len(l.panels)-featuredPanels, l.columns)
	}
	return arena.CeilDiv(len(l.panels), l.columns)
}

func (p page) draw(canvas vg.Canvas) {
	c := draw.NewCanvas(canvas, p.size.X, p.size.Y)
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, p.margin, -p.margin, p.margin, -p.margin)
	st := p.style

	title := st.text(titleScale, darkGray, text.XCenter)
	c.FillText(title, vg.Point{X: c.Center().X, Y: c.Max.Y - 0.6*st.size}, st.fit(title, p.options.Title, c.Size().X))

	panels := draw.Crop(c, 0, 0, p.captionHeight+p.legendHeight, -p.titleHeight)
	p.drawPanels(panels)
	if p.hasLegend {
		p.legend.draw(draw.Crop(c, 0, 0, 0, panels.Min.Y-c.Max.Y-st.size/2))
	}

	caption := st.text(smallScale, gray, text.XCenter)
	for i, line := range p.caption {
		y := c.Min.Y + p.captionHeight - (vg.Length(i)+0.6)*captionLeading*st.size
		c.FillText(caption, vg.Point{X: c.Center().X, Y: y}, st.fit(caption, line, c.Size().X))
	}
}

func (p page) drawPanels(c draw.Canvas) {
	if !p.featured {
		p.drawGrid(c, p.panels, p.columns)
		return
	}
	const largeShare = 0.6
	size, gap := c.Size(), p.style.size
	topHeight := size.Y * 2 / vg.Length(p.rows())
	top := draw.Crop(c, 0, 0, size.Y-topHeight, 0)
	p.drawGrid(draw.Crop(top, 0, (largeShare-1)*size.X, 0, 0), p.panels[:1], 1)
	p.drawGrid(draw.Crop(top, largeShare*size.X, 0, 0, 0), p.panels[1:featuredPanels], 1)
	if rest := p.panels[featuredPanels:]; len(rest) > 0 {
		p.drawGrid(draw.Crop(c, 0, 0, 0, -topHeight-gap), rest, min(p.columns, len(rest)))
	}
}

// drawGrid gives all panels the same size of data, with as much room to the left as each column's labels need. A
// y label that the left neighbour has too is left out.
func (p page) drawGrid(c draw.Canvas, panels []*panel, columns int) {
	st := p.style
	tiles := draw.Tiles{Rows: arena.CeilDiv(len(panels), columns), Cols: 1, PadY: 0.8 * st.size}
	top, bottom := st.size/2, xAxisHeight*st.size
	if slices.ContainsFunc(panels, func(p *panel) bool { return p.title != "" }) {
		top = titleHeight * st.size
	}
	row := func(i int) draw.Canvas { return draw.Crop(tiles.At(c, 0, i/columns), 0, 0, bottom, -top) }

	charts, lefts := make([]chart, len(panels)), make([]vg.Length, columns)
	for i, panel := range panels {
		charts[i] = newChart(panel, st, row(i).Size().Y)
		if i%columns > 0 && panel.yLabel == panels[i-1].yLabel {
			charts[i].yLabel = ""
		}
		lefts[i%columns] = max(lefts[i%columns], charts[i].yAxisWidth())
	}
	right := overhang * st.size
	width := c.Size().X / vg.Length(columns)
	for _, left := range lefts {
		width -= (left + right) / vg.Length(columns)
	}

	var data draw.Canvas
	for i, chart := range charts {
		start := data.Max.X + right
		if i%columns == 0 {
			data, start = row(i), c.Min.X
		}
		data.Min.X = start + lefts[i%columns]
		data.Max.X = data.Min.X + width
		chart.draw(data, cmp.Or(p.options.XLabel, string(p.options.Axis)), p.endOf(chart.env))
	}
}

// endOf returns the largest x in the panels of an env.
func (l layout) endOf(env string) (end float64) {
	for _, p := range l.panels {
		for _, line := range p.lines {
			if p.env == env {
				end = max(end, line.last().x)
			}
		}
	}
	return end
}
