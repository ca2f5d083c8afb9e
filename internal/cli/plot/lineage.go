package plot

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/plot/vg"
)

// change is a line of population.jsonl: a member starts, copies another or mutates its settings.
type change struct {
	Steps    float64        `json:"steps"`
	Member   int            `json:"member"`
	From     *int           `json:"from"`
	Settings map[string]any `json:"settings"`
}

// lineage is the history of a population. It leaves out the members that are not drawn.
type lineage struct {
	members map[int]member
	changes []change
}

type member struct {
	*run
	series *series
	end    float64   // This is the x that it has reached.
	shift  vg.Length // This is that of its settings' lines.
}

// lineageLayout has the return of each member, who has copied whom, and each setting that is mutated.
func (f *Figure) lineageLayout(log hclog.Logger) (layout, error) {
	history := lineage{members: map[int]member{}}
	size := vg.Length(len(f.groups))
	spread := min(size*plainWidth, 1) * f.style.size
	for i, g := range f.groups {
		m := member{run: g.runs[0], series: f.seriesOf(g), shift: spread * ((vg.Length(i)+0.5)/size - 0.5)}
		for _, c := range m.curves {
			if len(c) > 0 {
				m.end = max(m.end, c[len(c)-1].x)
			}
		}
		history.members[m.position] = m
	}
	settings := map[string]any{}
	err := eachLine(log, filepath.Join(f.groups[0].runs[0].population, "population.jsonl"), func(c change) {
		if _, drawn := history.members[c.Member]; drawn {
			history.changes = append(history.changes, c)
			maps.Copy(settings, c.Settings)
		}
	})
	if err != nil {
		return layout{}, err
	}

	l := screenLayout()
	l.columns, l.rowHeight = cmp.Or(f.options.Columns, 2), 216
	l.caption = []string{
		returnCaption + " An arrow goes from a member to one that copies it.",
		"A setting's line branches off at the dot of the member that is copied. Lines with the same value are drawn side by side.",
	}
	l.panels = []*panel{f.returnPanel(f.groups), history.copiesPanel()}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		l.panels = append(l.panels, history.settingPanel(key))
	}
	for _, p := range l.panels {
		p.env = f.groups[0].env
	}
	return l, nil
}

// xOf returns where a change is on the x axis. One that is newer than its member's metrics is at their end.
func (h lineage) xOf(c change) float64 {
	m := h.members[c.Member]
	if x, reaches := m.xAtStep(c.Steps); reaches {
		return min(x, m.end)
	}
	return m.end
}

// source returns the member that a change copies, if there is one and it is drawn.
func (h lineage) source(c change) (member, bool) {
	if c.From == nil {
		return member{}, false
	}
	m, drawn := h.members[*c.From]
	return m, drawn
}

// copiesPanel has a lane for each member, and an arrow from the source's to the copier's.
func (h lineage) copiesPanel() *panel {
	p := &panel{title: "Copies", yLabel: "member", yUnit: 1, yScale: lanes}
	for _, number := range slices.Sorted(maps.Keys(h.members)) {
		m, y := h.members[number], float64(number)
		m.shift = 0
		p.lines = append(p.lines, m.line("", plain, point{y: y}, point{x: m.end, y: y}))
	}
	for _, c := range h.changes {
		if from, ok := h.source(c); ok {
			x := h.xOf(c)
			from.shift = 0
			p.lines = append(p.lines, from.line("", arrow, point{x: x, y: float64(from.position)}, point{x: x, y: float64(c.Member)}))
		}
	}
	return p
}

// settingPanel is a tree. A member's line ends where it copies another, and starts anew from the value of that one.
func (h lineage) settingPanel(key string) *panel {
	p := &panel{title: key, placeholder: "not a number", yUnit: 1}
	var forks []line
	open := map[int]*line{} // This is each member's latest branch, which ends at its latest value.
	finish := func(branch *line, x float64) {
		branch.extend(point{x: x, y: branch.last().y})
		p.lines = append(p.lines, *branch)
	}
	before := map[int]float64{} // All copies of a round are of the members as they were before it.
	for i, c := range h.changes {
		if i > 0 && c.Steps != h.changes[i-1].Steps {
			for number, branch := range open {
				before[number] = branch.last().y
			}
		}
		value, isNumber := c.Settings[key].(float64)
		if !isNumber {
			continue
		}
		x, branch := h.xOf(c), open[c.Member]
		from, copies := h.source(c)
		switch {
		case branch == nil:
			branch = new(h.members[c.Member].line(key, plain))
		case copies && open[from.position] != nil:
			finish(branch, x)
			fork := point{x: x, y: before[from.position]}
			forks = append(forks, from.line("", dot, fork))
			branch = new(h.members[c.Member].line(key, plain, fork))
		default:
			branch.extend(point{x: x, y: branch.last().y})
		}
		branch.extend(point{x: x, y: value})
		open[c.Member] = branch
	}
	for _, number := range slices.Sorted(maps.Keys(open)) {
		finish(open[number], h.members[number].end)
	}
	p.lines = append(p.lines, forks...)

	const minLogRatio = 3 // Settings are mutated by factors, but a narrow range reads better on a linear axis.
	if low, high := p.dataRange(); low > 0 && high >= minLogRatio*low {
		p.yScale = logarithmic
	}
	return p
}

// line returns one through some points that are no estimates.
func (m member) line(metric string, shape shape, points ...point) line {
	l := line{series: m.series, metric: metric, shape: shape, runs: 1, shift: m.shift}
	for _, p := range points {
		l.extend(p)
	}
	return l
}

func (l *line) extend(p point) {
	l.summaries = append(l.summaries, summary{x: p.x, estimate: estimate{iqm: p.y, low: p.y, high: p.y, runs: 1}})
}
