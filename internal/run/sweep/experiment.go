package sweep

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
)

// Experiment is what all runs of a sweep have in common.
type Experiment struct {
	File      string     `json:"config_file"` // by which relative paths are read
	Text      configText `json:"config"`
	Overrides []string   `json:"set"`
}

// configText is a string in JSON. All of a grid's configs share its bytes.
type configText []byte

func (t configText) MarshalText() ([]byte, error) { return t, nil }

func (t *configText) UnmarshalText(text []byte) error {
	*t = bytes.Clone(text)
	return nil
}

// NewExperiment returns that of a config and its overrides.
func NewExperiment(source config.Source, overrides []string) Experiment {
	plain, _ := io.ReadAll(text.NewReader(bytes.NewReader(source.Text))) // What cannot be decoded is replaced.
	return Experiment{File: source.Name, Text: plain, Overrides: overrides}
}

// Source returns the config.
func (e Experiment) Source() config.Source { return config.Source{Name: e.File, Text: e.Text} }

func (e Experiment) overridesAt(keys, values []string) []string {
	return slices.Concat(e.Overrides, assignments(keys, values))
}

func (e Experiment) pointAt(keys, values []string) (point, error) {
	c, err := config.Load(e.Source(), e.overridesAt(keys, values))
	if err != nil {
		return point{}, err
	}
	rendered, err := c.Render()
	return point{values: values, config: c, id: config.ID(rendered)}, err
}

// operationalKeys start the keys that say how runs are looked after, and not what they learn. A resume may change them.
var operationalKeys = []string{
	seedKey, "memory.", "metrics.", "checkpoint.", "cluster.listen", "cluster.advertise", "cluster.secret", "cluster.timeout", "cluster.join_timeout",
	"actors.max_restarts", "actors.timeout", "actors.close_timeout", "learner.device", "learner.timeout", "learner.threads", "learner.microbatch",
	"evaluation.threads", "evaluation.timeout", "env.python",
}

// changes says how a config differs from an earlier one in what its runs learn.
func changes(earlier, now *config.Config) (changes []string, _ error) {
	was, err := settingsOf(earlier)
	if err != nil {
		return nil, err
	}
	is, err := settingsOf(now)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		isOperational := slices.ContainsFunc(operationalKeys, func(start string) bool { return strings.HasPrefix(key, start) })
		if was[key] != is[key] && !isOperational {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", key, orLeftOut(was[key]), orLeftOut(is[key])))
		}
	}
	return changes, nil
}

// settingsOf returns the text of each setting, but for those whose defaults are yet to be chosen.
func settingsOf(c *config.Config) (map[string]string, error) {
	rendered, err := c.Render()
	if err != nil {
		return nil, err
	}
	settings, err := hclbind.Written(config.Source{Text: []byte(rendered)})
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return c.Defaults != config.FixedDefaults && config.MayBeChosen(key) && !c.Given(key)
	})
	return settings, err
}

func orLeftOut(setting string) string {
	if setting == "" {
		return "left out"
	}
	return setting
}
