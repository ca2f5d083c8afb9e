package plot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
)

// group is runs of one env that differ only in their seed and their host.
type group struct {
	env      string
	title    string            // This is the name of its env, as the figure shows it.
	settings map[string]string // It is nil for a run that is a group by itself.
	runs     []*run
	id       string // This is the label before any renaming. Groups of different envs that share it share their series.
	label    string
}

// groupRuns keeps the order of the runs. The varied settings are known to have been set, and always part groups.
func groupRuns(runs []*run, varied []string) []*group {
	parting := slices.Concat(varied, hostKeysThatWereSet(runs))
	var groups []*group
	for _, r := range runs {
		settings := r.hyperparameters(parting)
		i := slices.IndexFunc(groups, func(g *group) bool {
			return settings != nil && g.settings != nil && g.env == r.env && maps.Equal(g.settings, settings)
		})
		if i < 0 {
			groups = append(groups, &group{env: r.env, settings: settings, runs: []*run{r}})
		} else {
			groups[i].runs = append(groups[i].runs, r)
		}
	}
	return groups
}

// hyperparameters returns the settings that make an experiment, and those in also. A member of a population has
// none, since its settings change and it is no independent sample.
func (r *run) hyperparameters(also []string) map[string]string {
	if r.population != "" {
		return nil
	}
	settings := maps.Clone(r.settings)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return (isBookkeeping(key) || slices.Contains(hostKeys, key)) && !slices.Contains(also, key)
	})
	return settings
}

// hostKeysThatWereSet returns those in which two runs differ that have the same seed and are otherwise alike.
// Such runs compare these settings, and are not two samples of one experiment.
func hostKeysThatWereSet(runs []*run) (keys []string) {
	first := map[string]*run{}
	for _, r := range runs {
		settings := r.hyperparameters([]string{"seed"})
		if settings == nil {
			continue
		}
		id := fmt.Sprintf("%q %q", r.env, settings)
		if first[id] == nil {
			first[id] = r
		}
		for _, key := range hostKeys {
			if r.settings[key] != first[id].settings[key] && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// byEnv returns the groups of each env.
func byEnv(groups []*group) (envs [][]*group) {
	for _, g := range groups {
		i := slices.IndexFunc(envs, func(env []*group) bool { return env[0].env == g.env })
		if i < 0 {
			envs = append(envs, []*group{g})
		} else {
			envs[i] = append(envs[i], g)
		}
	}
	return envs
}

// curves returns the curve of each run that has some value of a metric.
func (g *group) curves(metric string) (curves []curve) {
	for _, r := range g.runs {
		if c := r.curves[metric]; len(c) > 0 {
			curves = append(curves, c)
		}
	}
	return curves
}

// result returns, for example, "3 runs, last return 480.2 (471 to 495.5)".
func (g *group) result(metric string) string {
	const digits = 4
	name, absence := metric, "no "+metric
	if metric == meanReturn {
		name, absence = "return", "no whole episode"
	}
	var last []float64
	for _, c := range g.curves(metric) {
		last = append(last, c[len(c)-1].y)
	}
	if len(last) == 0 {
		return english.Plural(len(g.runs), "run", "") + ", " + absence
	}
	e := estimateOf(last)
	result := fmt.Sprintf("%s, last %s %s", english.Plural(e.runs, "run", ""), name, formatNumber(e.iqm, digits))
	if e.runs > 1 {
		result += fmt.Sprintf(" (%s to %s)", formatNumber(e.low, digits), formatNumber(e.high, digits))
	}
	return result
}
