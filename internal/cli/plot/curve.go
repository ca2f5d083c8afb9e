package plot

import (
	"cmp"
	"slices"
	"sort"
)

type point struct{ x, y float64 }

// curve is points in the order of x, joined by straight lines.
type curve []point

// at interpolates y at x, if the curve reaches there.
func (c curve) at(x float64) (y float64, reaches bool) {
	i, exact := slices.BinarySearchFunc(c, x, func(p point, x float64) int { return cmp.Compare(p.x, x) })
	switch {
	case exact:
		return c[i].y, true
	case i == 0 || i == len(c):
		return 0, false
	}
	a, b := c[i-1], c[i]
	return a.y + (b.y-a.y)*(x-a.x)/(b.x-a.x), true
}

// summary is the estimate at one x, over the runs that reach it.
type summary struct {
	x float64
	estimate
}

// summarize returns the estimates of some runs' curves along x. No curve is empty.
func summarize(curves []curve) (summaries []summary) {
	grid, spacing := commonGrid(curves)
	for _, x := range grid {
		// Runs with the same budget start and end a part of a batch apart, and an estimate from the first or the last
		// few would mislead. So a curve reaches a little past its ends.
		slack := max(spacing, 0.005*grid[len(grid)-1])
		var values []float64
		for _, c := range curves {
			if c[0].x-slack <= x && x <= c[len(c)-1].x+slack {
				values = append(values, c.near(x, spacing))
			}
		}
		summaries = append(summaries, summary{x: x, estimate: estimateOf(values)})
	}
	return summaries
}

// near returns the curve's own latest value if that is at most a distance before x, and otherwise interpolates.
func (c curve) near(x, distance float64) float64 {
	after := sort.Search(len(c), func(i int) bool { return c[i].x > x })
	switch {
	case after == 0:
		return c[0].y
	case after == len(c) || x-c[after-1].x <= distance:
		return c[after-1].y
	}
	y, _ := c.at(x)
	return y
}

// commonGrid returns each x at which some curve has a point. Of points within the spacing, such as the seeds'
// first evaluations, it keeps the last.
func commonGrid(curves []curve) (grid []float64, spacing float64) {
	var all []float64
	most := 0
	for _, c := range curves {
		most = max(most, len(c))
		for _, p := range c {
			all = append(all, p.x)
		}
	}
	if len(curves) == 1 {
		return all, 0
	}
	slices.Sort(all)
	spacing = all[len(all)-1] / float64(min(10*most, maxPoints)) // This is a tenth of a sparse curve's gaps.
	for _, x := range slices.Backward(all) {
		if len(grid) == 0 || x < grid[len(grid)-1]-spacing {
			grid = append(grid, x)
		}
	}
	slices.Reverse(grid)
	return grid, spacing
}
