package plot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// maxLabelKeys is the most settings that a label names, unless it takes more to tell the groups apart.
const maxLabelKeys = 3

// setLabels names each group by the settings in which it differs from the others of its env. So a default that
// merely follows the env is in no label. The varied settings are in the labels of all envs.
func setLabels(groups []*group, varied []string, names *renamer) {
	varied = slices.DeleteFunc(slices.Clone(varied), func(key string) bool { return !differ(withSettings(groups), key) })
	for _, env := range byEnv(groups) {
		keys, omitted := labelKeys(withSettings(env), varied)
		for _, g := range env {
			g.id = g.labelWith(keys, omitted, &renamer{})
			if isLineage(groups) {
				g.id = fmt.Sprint("member ", g.runs[0].position)
			}
			g.label = names.rename(g.id)
			if g.label == g.id && g.settings != nil {
				g.label = g.labelWith(keys, omitted, names)
			}
		}
	}
}

// labelWith returns a label that names some keys, and counts so many more.
func (g *group) labelWith(keys []string, omitted int, names *renamer) string {
	switch {
	case g.settings == nil || len(keys) == 0 && len(g.runs) == 1:
		return g.runs[0].dir
	case len(keys) == 0:
		return cmp.Or(g.env, "runs")
	case omitted > 0:
		return g.describe(keys, names) + ", and " + english.Plural(omitted, "more setting", "")
	}
	return g.describe(keys, names)
}

// isLineage reports whether the groups are several members of one population.
func isLineage(groups []*group) bool {
	population := groups[0].runs[0].population
	return population != "" && len(groups) > 1 && !slices.ContainsFunc(groups, func(g *group) bool { return g.runs[0].population != population })
}

func withSettings(groups []*group) []*group {
	return slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.settings == nil })
}

// labelKeys returns the settings that the labels of one env name, and counts those that are left out for brevity.
//
// A run's config does not say which of its values are defaults. So beside the varied settings, one that may be a
// default is named only if nothing that it could follow tells the groups apart.
func labelKeys(groups []*group, varied []string) (keys []string, omitted int) {
	if distinctLabels(groups, varied) == len(groups) {
		return varied, 0
	}
	differing := slices.DeleteFunc(differingKeys(groups), func(key string) bool { return slices.Contains(varied, key) })
	certain := slices.DeleteFunc(slices.Clone(differing), func(key string) bool { return mayBeDefault(groups, key) })
	keys = slices.Clone(varied)
	for _, key := range differing {
		isCertain := slices.Contains(certain, key)
		tellsApart := distinctLabels(groups, append(keys, key)) > distinctLabels(groups, keys)
		if tellsApart || isCertain && len(certain) <= maxLabelKeys {
			keys = append(keys, key)
		} else if isCertain {
			omitted++
		}
	}
	return keys, omitted
}

// mayBeDefault reports whether some other difference between the groups could explain that in a setting.
func mayBeDefault(groups []*group, key string) bool {
	block, _, _ := strings.Cut(key, ".")
	switch {
	case key == "algorithm":
		return false
	case key == "optimizer" || mayFollow(key):
		return true
	case block == "model":
		return differ(groups, "model.torso")
	case block == "population" && key != "population.size":
		return differ(groups, "population.size")
	case block == "algorithm" || block == "optimizer":
		return differ(groups, block) || differ(groups, "algorithm")
	}
	return false
}

// differingKeys returns the settings that not all groups have with the same value.
func differingKeys(groups []*group) []string {
	all := map[string]string{}
	for _, g := range groups {
		maps.Copy(all, g.settings)
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(all), causesFirst), func(key string) bool { return !differ(groups, key) })
}

func differ(groups []*group, key string) bool {
	return slices.ContainsFunc(groups, func(g *group) bool { return g.settings[key] != groups[0].settings[key] })
}

func distinctLabels(groups []*group, keys []string) int {
	labels := map[string]bool{}
	for _, g := range groups {
		labels[g.describe(keys, &renamer{})] = true
	}
	return len(labels)
}

// describe returns "key=value" for each of the keys that the group has, or says that it has none.
func (g *group) describe(keys []string, names *renamer) string {
	var pairs, absent []string
	for _, key := range keys {
		if value, has := g.settings[key]; has {
			pairs = append(pairs, names.renamePair(key, value))
		} else {
			absent = append(absent, names.renameKey(key))
		}
	}
	return cmp.Or(strings.Join(pairs, ", "), "no "+strings.Join(absent, " or "))
}
