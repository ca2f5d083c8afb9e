package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/impala/impala/internal/config/hclbind"
)

// dropStaleTarget takes back the file's target_return if overrides have put another env in the place of the file's. The
// label and the settings with the tag identity:"true" say which env it is.
func (c *Config) dropStaleTarget() {
	if c.TargetReturn == nil || c.origin.stored || len(c.origin.overrides) == 0 || strings.HasPrefix(c.places["target_return"], "--set") {
		return
	}
	file := defaults()
	_, _ = file.schema().Decode(c.origin.source, nil) // It may be whole only with the overrides.
	if file.Env.Settings == nil {
		return
	}
	file.decodeTasks(func(_, _ string) {})
	isInFile := func(is Task) bool {
		return slices.ContainsFunc(file.Env.Tasks(), func(was Task) bool { return was.names(is.Env) })
	}
	if !slices.ContainsFunc(c.Env.Tasks(), func(is Task) bool { return !isInFile(is) }) {
		return
	}
	c.staleTarget, c.TargetReturn = c.TargetReturn, nil
}

// names reports whether another block is of the env that this one names, if it names one.
func (e Env) names(other Env) bool {
	return e.Kind == other.Kind && slices.EqualFunc(e.block().List(), other.block().List(), func(own, others hclbind.Setting) bool {
		return own.Tag.Get("identity") == "" || own.Value.IsZero() || own.Equal(others)
	})
}

// Warnings returns what the user may not expect of the config as it has been loaded.
func (c *Config) Warnings() []string {
	if c.staleTarget == nil {
		return nil
	}
	return []string{fmt.Sprintf("the config's target_return of %v is for the env that --set has replaced, so it does not apply; "+
		"--set target_return=VALUE gives this env one", *c.staleTarget)}
}
