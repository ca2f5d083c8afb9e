package plot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
)

// screenLayout has the sizes of a figure that is meant for a screen. Its resolution is twice that of a web page.
func screenLayout() layout {
	return layout{hasLegend: true, width: 10 * vg.Inch, rowHeight: 168, dpi: 192}
}

// overviewLayout has each env's return, throughput and memory in a row, and then what only some runs have.
func (f *Figure) overviewLayout() layout {
	l, envs := screenLayout(), byEnv(f.groups)
	var details []*panel
	for _, env := range envs {
		returns := f.returnPanel(env)
		throughput := f.newPanel(env, framesPerSecond)
		throughput.title, throughput.yFromZero = "Frames a second", true
		l.panels = append(l.panels, returns, throughput, f.memoryPanel(env))

		for _, p := range f.detailPanels(env) {
			if len(envs) > 1 {
				p.title = env[0].title + ": " + p.title
			}
			details = append(details, p)
		}
	}
	l.panels = append(l.panels, details...)
	l.columns = cmp.Or(f.options.Columns, 3)

	if len(envs) == 1 {
		l.featured = f.options.Columns == 0
		for _, g := range f.groups {
			f.seriesOf(g).note = g.result(meanReturn)
		}
	}
	l.caption = []string{returnCaption}
	if slices.ContainsFunc(f.groups, func(g *group) bool { return len(g.runs) > 1 }) {
		l.caption = append(l.caption, "A line is the interquartile mean over runs, thin where only some reach. A band is its 95% bootstrap interval.")
	}
	return l
}

const returnCaption = "The return is the mean of the last 100 episodes."

func (f *Figure) returnPanel(env []*group) *panel {
	p := f.newPanel(env, meanReturn)
	p.title, p.placeholder = "Return", "no episode has ended"
	if env[0].title != "" {
		p.title += " in " + env[0].title
	}
	return p
}

func (f *Figure) memoryPanel(env []*group) *panel {
	p := f.newPanel(env, actualMemory)
	p.placeholder, p.yFromZero = "measured on Linux only", true
	for _, plan := range f.linesOf(env, plannedMemory) {
		plan.shape = dashedSteps
		p.lines = append(p.lines, plan)
	}
	p.title, p.yUnit = "Memory in MiB, and its plan (dashed)", 1<<20
	if _, high := p.dataRange(); high >= 4096 {
		p.title, p.yUnit = "Memory in GiB, and its plan (dashed)", 1<<30
	}
	return p
}

func (f *Figure) detailPanels(env []*group) (panels []*panel) {
	all := map[string]curve{}
	for _, g := range env {
		for _, r := range g.runs {
			maps.Copy(all, r.curves)
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(all)) {
		if title := detailTitle(metric); title != "" {
			p := f.newPanel(env, metric)
			p.title = title
			panels = append(panels, p)
		}
	}
	return slices.DeleteFunc(panels, func(p *panel) bool { return len(p.lines) == 0 })
}

// detailTitle returns the title of a metric that the overview shows if a run has it, and "" for any other.
func detailTitle(metric string) string {
	switch metric {
	case "rating":
		return "Elo rating"
	case "human_normalized_mean":
		return "Human-normalised score, mean %"
	case "human_normalized_median":
		return "Human-normalised score, median %"
	case evaluationPrefix + meanReturn:
		return "Return in evaluation"
	}
	if key, ok := strings.CutPrefix(metric, "info."); ok {
		return key
	}
	if key, ok := strings.CutPrefix(metric, evaluationPrefix+"info."); ok {
		return key + " in evaluation"
	}
	rest, ofTask := strings.CutPrefix(metric, "tasks.")
	if task, ok := strings.CutSuffix(rest, "."+meanReturn); ok && ofTask {
		return "Return in " + task
	}
	return ""
}

func isInOverview(metric string) bool {
	return slices.Contains([]string{meanReturn, framesPerSecond, actualMemory, plannedMemory}, metric) || detailTitle(metric) != ""
}
