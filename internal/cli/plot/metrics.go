package plot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/plot/vg"

	"github.com/impala/impala/internal/base/suggest"
)

// metricsLayout is the figure for a paper. It has a panel for each metric and env, and a row for each metric if that fits.
func (f *Figure) metricsLayout() layout {
	const (
		maxColumns = 4
		oneColumn  = 4.5 * vg.Inch
		fullWidth  = 6.75 * vg.Inch // This is the text of a page with two columns.
		aspect     = 0.68
	)
	o, envs := f.options, byEnv(f.groups)
	l := layout{hasLegend: len(f.groups) > len(envs), dpi: 300}
	for i, metric := range o.Metrics {
		for _, env := range envs {
			p := f.newPanel(env, metric)
			p.title, p.yLabel, p.yLimits = env[0].title, metric, o.YLimits
			if i < len(o.YLabels) {
				p.yLabel = o.YLabels[i]
			}
			l.panels = append(l.panels, p)
		}
	}
	if len(envs) == 1 && o.Title != "" { // The figure's title takes the place of the env's name.
		for _, p := range l.panels {
			p.title = ""
		}
	}

	switch n := len(l.panels); {
	case len(envs) > 1 && len(o.Metrics) > 1:
		l.columns = min(len(envs), maxColumns)
	case n == 4:
		l.columns = 2
	case n > 9:
		l.columns = maxColumns
	default:
		l.columns = min(n, 3)
	}
	l.columns = cmp.Or(o.Columns, l.columns)
	l.width = fullWidth
	if l.columns == 1 {
		l.width = oneColumn
	}
	l.rowHeight = max(aspect*cmp.Or(o.Width, l.width)/vg.Length(l.columns), 14*f.style.size)
	return l
}

// warnOfThinEnds says what the overview's caption would.
func warnOfThinEnds(log hclog.Logger, panels []*panel) {
	for _, p := range panels {
		for _, l := range p.lines {
			if end := l.summaries[len(l.summaries)-1]; end.runs < l.runs {
				log.Warn("some runs of a line end early, so its thin part is of the others alone",
					"env", p.env, "metric", l.metric, "label", l.series.label, "runs", l.runs, "at_the_end", end.runs)
			}
		}
	}
}

// checkMetrics refuses a metric that no run has, and warns of the runs that lack one which others have.
func checkMetrics(log hclog.Logger, runs []*run, metrics []string) error {
	all := map[string]bool{}
	for _, r := range runs {
		maps.Copy(all, r.keys)
	}
	for _, metric := range metrics {
		if !all[metric] {
			keys := slices.Sorted(maps.Keys(all))
			return optionErrorf("no run has the metric %q%s\nThe runs have: %s", metric, metricHint(metric, keys), printable(strings.Join(keys, ", ")))
		}
		for _, r := range runs {
			if len(r.curves[metric]) == 0 {
				log.Warn("left out, since it has no value of a metric", "run", r.dir, "metric", metric)
			}
		}
	}
	return nil
}

// metricHint returns a clause that says what was probably meant, or which setting records it.
func metricHint(metric string, keys []string) string {
	some := func(part string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, part) })
	}
	switch {
	case strings.HasPrefix(metric, evaluationPrefix) && !some(evaluationPrefix):
		return "; none has been evaluated in training, which takes an evaluation block in its config"
	case strings.HasPrefix(strings.TrimPrefix(metric, evaluationPrefix), "info.") && !some("info."):
		return "; a run records the keys of info that its env.metrics names"
	}
	nearest, found := suggest.Nearest(metric, keys)
	if i := slices.IndexFunc(keys, func(key string) bool { return strings.HasSuffix(key, "."+metric) }); i >= 0 {
		nearest, found = keys[i], true
	}
	if !found {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
