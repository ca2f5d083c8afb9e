// Package plot draws figures of runs, from their folders alone.
//
// It only reads, so a run may be in progress, and its memory does not grow with a run's length. Each run becomes
// a few curves, the runs that differ only in their seed become a group, and a group's curves become a line with a band.
//
// It draws with the canvases, text, glyphs and clipping of gonum.org/v1/plot, and must not import that root package
// itself: it parses twelve fonts at the start of every process, and each actor is this binary. docs/plots.md has the
// measurement.
package plot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/plot/vg"

	"github.com/impala/impala/internal/base/suggest"
)

// Figure is the panels of some runs, ready to be rendered in a Format.
type Figure struct {
	options Options
	style   *style
	groups  []*group
	series  []*series // These are the entries of the legend.

	layout
}

// layout is what a kind of figure consists of, and its default sizes.
type layout struct {
	panels    []*panel
	columns   int
	featured  bool // The first panel is large, and has the next two beside it.
	hasLegend bool
	caption   []string

	width, rowHeight vg.Length
	dpi              int
}

// NewFigure reads the runs in or below some folders.
func NewFigure(log hclog.Logger, paths []string, o Options) (*Figure, error) {
	style, err := newStyle(o.Font, cmp.Or(o.FontSize, defaultFontSize))
	if err != nil {
		return nil, err
	}
	origins, err := findRuns(log, paths)
	if err != nil {
		return nil, err
	}
	wanted := isInOverview
	if len(o.Metrics) > 0 {
		wanted = func(key string) bool { return slices.Contains(o.Metrics, key) }
	}
	runs, err := readRuns(log, origins, o.Axis, wanted)
	if err != nil {
		return nil, err
	}
	if err := checkMetrics(log, runs, o.Metrics); err != nil {
		return nil, err
	}
	varied, err := variedKeys(runs, o.By)
	if err != nil {
		return nil, err
	}

	f := &Figure{options: o, style: style, groups: groupRuns(runs, varied)}
	names := &renamer{rules: o.Labels}
	setLabels(f.groups, varied, names)
	for _, g := range f.groups {
		if g.env != "" {
			g.title = names.rename(g.env)
		}
		if f.seriesOf(g) == nil {
			f.series = append(f.series, &series{id: g.id, label: g.label, index: len(f.series)})
		}
	}
	if err := names.check(); err != nil {
		return nil, err
	}

	switch {
	case len(o.Metrics) > 0:
		f.layout = f.metricsLayout()
		warnOfThinEnds(log, f.panels)
	case isLineage(f.groups):
		f.layout, err = f.lineageLayout(log)
	default:
		f.layout = f.overviewLayout()
	}
	return f, err
}

// variedKeys returns the settings that the user has named, and then those that the runs' sweeps vary.
func variedKeys(runs []*run, named []string) ([]string, error) {
	all := map[string]string{}
	varied := slices.Clone(named)
	for _, r := range runs {
		maps.Copy(all, r.settings)
		for _, key := range r.varied {
			if !slices.Contains(varied, key) {
				varied = append(varied, key)
			}
		}
	}
	for _, key := range named {
		if _, exists := all[key]; !exists {
			return nil, optionErrorf("--by: no run has the setting %q; %s", key, suggest.Hint(key, slices.Sorted(maps.Keys(all))))
		}
	}
	return varied, nil
}

func (f *Figure) seriesOf(g *group) *series {
	if i := slices.IndexFunc(f.series, func(s *series) bool { return s.id == g.id }); i >= 0 {
		return f.series[i]
	}
	return nil
}

// newPanel returns a panel with a line for each group of one env.
func (f *Figure) newPanel(env []*group, metric string) *panel {
	return &panel{env: env[0].env, lines: f.linesOf(env, metric), placeholder: "no values", yUnit: 1}
}

func (f *Figure) linesOf(groups []*group, metric string) (lines []line) {
	for _, g := range groups {
		if curves := g.curves(metric); len(curves) > 0 {
			lines = append(lines, line{series: f.seriesOf(g), metric: metric, summaries: summarize(curves), runs: len(curves)})
		}
	}
	return lines
}

// Results returns a line of text for each group of runs and each metric, with the estimate of its last values.
func (f *Figure) Results() (lines []string) {
	metrics := f.options.Metrics
	if len(metrics) == 0 {
		metrics = []string{meanReturn}
	}
	envs := byEnv(f.groups)
	for _, metric := range metrics {
		for _, g := range slices.Concat(envs...) {
			name := g.label
			if len(envs) > 1 && g.title != "" && g.title != g.label {
				name = g.title + ", " + g.label
			}
			lines = append(lines, printable(name+": "+g.result(metric)))
		}
	}
	return lines
}
