package config

import (
	"reflect"
	"slices"

	"github.com/impala/impala/internal/config/hclbind"
)

// PlaysAs reports whether two env blocks give the same episodes, as far as their settings tell. One with the tag
// incidental:"true" only says where an env runs, or what it reports.
func (e Env) PlaysAs(other Env) bool {
	return e.Kind == other.Kind && slices.EqualFunc(e.Tasks(), other.Tasks(), func(a, b Task) bool {
		return a.Name == b.Name && slices.EqualFunc(a.block().List(), b.block().List(), func(x, y hclbind.Setting) bool {
			return x.Tag.Get("incidental") != "" || x.Equal(y) || isEmpty(x.Value) && isEmpty(y.Value)
		})
	})
}

func isEmpty(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// RanksAs reports whether the evaluations of two configs choose the best checkpoint by the same measure.
func (c *Config) RanksAs(other *Config) bool {
	a, b := c.Evaluation, other.Evaluation
	envOfA, _ := c.evaluatedEnv() // checkEvaluation has found no problem
	envOfB, _ := other.evaluatedEnv()
	return a.IsOn() == b.IsOn() && a.Best == b.Best && a.Greedy == b.Greedy && a.Opponent == b.Opponent && envOfA.PlaysAs(envOfB)
}
