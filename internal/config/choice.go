package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/impala/impala/internal/config/hclbind"
)

// These are the values of the setting defaults.
const (
	// FixedDefaults are the same for every env and budget. Most are the IMPALA paper's for Atari.
	FixedDefaults = 1
	// ChosenDefaults follow the env's spaces and the budget. They are choices, which are laid over the fixed ones.
	ChosenDefaults = 2
)

// A Choice is some defaults that belong together, with the reason for them.
type Choice struct {
	Reason string `json:"reason"`
	Values Values `json:"values"`
}

// Values are settings by their keys.
type Values map[string]any

// Keys returns the keys in order.
func (v Values) Keys() []string { return slices.Sorted(maps.Keys(v)) }

// Text returns the value of a key as a config has it.
func (v Values) Text(key string) string {
	text, _ := json.Marshal(v[key]) // HCL writes numbers, strings and lists as JSON does
	return string(text)
}

// Choices returns those that the config has taken, in order.
func (c *Config) Choices() []Choice { return slices.Clone(c.choices) }

// LeftOut reports whether neither the user nor a choice has set a key.
func (c *Config) LeftOut(key string) bool {
	return !c.Given(key) && !slices.ContainsFunc(c.choices, func(choice Choice) bool { return choice.Values[key] != nil })
}

// Choose returns a copy of the config in which the settings that were left out have a choice's values. If those do
// not work with the other settings, it returns the config as it is, and false. So a default never causes an error.
func (c *Config) Choose(choice Choice) (*Config, bool) { return c.choose(choice, c.LeftOut) }

// Require is Choose for values that another of the user's settings asks for. They replace even those that are given.
func (c *Config) Require(choice Choice) (*Config, bool) {
	return c.choose(choice, func(key string) bool {
		setting, _ := c.choosable(key)
		return c.LeftOut(key) || setting.Value.Interface() != choice.Values[key]
	})
}

func (c *Config) choose(choice Choice, mayChange func(key string) bool) (*Config, bool) {
	chosen := *c
	taken := Values{}
	for key, value := range choice.Values {
		if setting, ok := chosen.choosable(key); ok && mayChange(key) {
			setting.Value.Set(reflect.ValueOf(value).Convert(setting.Value.Type()))
			taken[key] = value
		}
	}
	if len(taken) == 0 {
		return c, true
	}
	chosen.choices = c.Choices()
	if last := len(chosen.choices) - 1; last >= 0 && chosen.choices[last].Reason == choice.Reason {
		maps.Copy(taken, chosen.choices[last].Values)
		chosen.choices = chosen.choices[:last]
	}
	chosen.choices = append(chosen.choices, Choice{Reason: choice.Reason, Values: taken})
	chosen.setDependentDefaults()
	if len(chosen.conflicts()) > 0 {
		return c, false
	}
	return &chosen, true
}

// Rechoose loads the config again, so that the other defaults can follow a choice. It keeps what probing has found
// out about the env, and returns false if the user has given one of the keys or the values do not work.
func (c *Config) Rechoose(choice Choice) (*Config, bool) {
	var overrides []string
	for key := range choice.Values {
		if c.Given(key) {
			return c, false
		}
		overrides = append(overrides, key+"="+choice.Values.Text(key))
	}
	chosen, err := c.With(overrides)
	if err != nil {
		return c, false
	}
	chosen.Env.Settings, chosen.Env.suite, chosen.Env.tasks = c.Env.Settings, c.Env.suite, c.Env.tasks
	chosen.Evaluation.Env = c.Evaluation.Env
	chosen.choices = append(chosen.choices, choice)
	return chosen, true
}

// choosable looks a setting up. An env's family may have its own under the key of a common option, and no choice is about that.
func (c *Config) choosable(key string) (hclbind.Setting, bool) {
	setting, ok := c.schema().Lookup(key)
	if ok && setting.Block == "env" {
		return setting, setting.Value.Addr().Interface() == any(&c.Env.Normalize)
	}
	return setting, ok
}
