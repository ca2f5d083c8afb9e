package plot

import "math"

// scale is the kind of a y axis.
type scale int

const (
	linear scale = iota
	logarithmic
	lanes // These are whole numbers, from the top down.
)

// panel is one chart of a figure.
type panel struct {
	env         string // The panels of an env share their x axis.
	title       string
	placeholder string // It stands in the middle of a panel that has no lines.
	lines       []line

	yLabel    string
	yScale    scale
	yUnit     float64 // The y axis counts in multiples of it.
	yFromZero bool
	yLimits   []float64 // With none, the y axis covers the data.
}

// dataRange covers all lines and bands, in the unit of the y axis.
func (p *panel) dataRange() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, l := range p.lines {
		for _, s := range l.summaries {
			low, high = min(low, s.low/p.yUnit), max(high, s.high/p.yUnit)
		}
	}
	return low, high
}

// yAxis ends at a tick, unless the user has set its ends.
func (p *panel) yAxis(maxIntervals int) axis {
	low, high := p.dataRange()
	switch {
	case len(p.lines) == 0:
		return axis{to: 1}
	case p.yLimits != nil:
		low, high = p.yLimits[0], p.yLimits[1]
		return linearAxis(low, high, roundStep(high-low, maxIntervals))
	case p.yScale == logarithmic:
		const margin = 1.15
		return logarithmicAxis(low/margin, high*margin, maxIntervals)
	case p.yScale == lanes:
		a := linearAxis(low-0.5, high+0.5, max(1, roundStep(high-low+1, 2*maxIntervals)))
		a.from, a.to = a.to, a.from
		return a
	case p.yFromZero:
		low, high = min(low, 0), high*1.05
	}
	low, high = withRoom(low, high)
	step := roundStep(high-low, maxIntervals)
	return linearAxis(min(low, math.Floor(low/step+rounding)*step), max(high, math.Ceil(high/step-rounding)*step), step)
}
