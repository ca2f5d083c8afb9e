package plot

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// group is runs that differ only in their seed.
type group struct {
	label    string
	runs     []*run
	settings map[string]string // It is nil for a run whose config cannot be read, which is a group by itself.
}

// groupRuns keeps the order in which the runs were named.
func groupRuns(runs []*run) []*group {
	var groups []*group
	for _, r := range runs {
		settings := hyperparameters(r.settings)
		i := slices.IndexFunc(groups, func(g *group) bool { return settings != nil && maps.Equal(g.settings, settings) })
		if i < 0 {
			groups = append(groups, &group{settings: settings, runs: []*run{r}})
		} else {
			groups[i].runs = append(groups[i].runs, r)
		}
	}
	setLabels(groups)
	return groups
}

// hyperparameters returns the settings that bear on what a run learns or costs, as one would type them after
// --set. The env's game or id becomes a part of its kind.
func hyperparameters(written map[string]string) map[string]string {
	if len(written) == 0 {
		return nil
	}
	settings := map[string]string{}
	for key, text := range written {
		block, _, _ := strings.Cut(key, ".")
		if key == "seed" || key == "cluster.advertise" || key == "cluster.secret" || block == "metrics" || block == "checkpoint" {
			continue
		}
		if plain, err := strconv.Unquote(text); err == nil && plain != "" {
			text = plain
		}
		settings[key] = text
	}
	if listen, given := settings["cluster.listen"]; given && listen != `""` {
		settings["cluster.listen"] = "on" // Each seed has an address of its own.
	}
	for _, key := range []string{"env.game", "env.id", "env.factory"} {
		if name := settings[key]; name != "" && name != `""` && settings["env.tasks"] == "" { // A task may have another.
			settings["env"] += " " + name
		}
		delete(settings, key)
	}
	return settings
}

// summarize returns the statistics of one metric over the group's runs.
func (g *group) summarize(m metric) []summary {
	var curves []curve
	for _, r := range g.runs {
		curves = append(curves, r.curves[m])
	}
	return summarize(curves)
}

// result returns, for example, "3 runs, last return 480.2 (471 to 495.5)".
func (g *group) result() string {
	const digits = 4
	count := english.Plural(len(g.runs), "run", "")
	var returns []float64
	for _, r := range g.runs {
		if r.lastReturn != nil {
			returns = append(returns, *r.lastReturn)
		}
	}
	if len(returns) == 0 {
		return count + ", no whole episode"
	}
	s := newSummary(0, returns)
	result := fmt.Sprintf("%s, last return %s", count, formatNumber(s.mean, digits))
	if len(returns) > 1 {
		result += fmt.Sprintf(" (%s to %s)", formatNumber(s.low, digits), formatNumber(s.high, digits))
	}
	return result
}
