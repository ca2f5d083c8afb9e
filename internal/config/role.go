package config

import (
	"cmp"
	"reflect"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config/hclbind"
)

// A role says which hosts read a setting, and so whether nodes are sent it. Every setting has one, as its tag
// role:"..." or from blockRoles.
type role string

const (
	// learnerRole is for what only the learner's host reads. It can change at a resume, and the nodes' actors run on.
	learnerRole role = "learner"
	// actorRole is for what every host that acts must agree on.
	actorRole role = "actor"
	// hostRole is for what each host chooses for itself.
	hostRole role = "host"
)

// blockRoles are for the blocks whose settings shape acting, unless they say otherwise. An env's are declared by its author.
var blockRoles = map[string]role{"env": actorRole, "model": actorRole}

func roleOf(s hclbind.Setting) role { return cmp.Or(role(s.Tag.Get("role")), blockRoles[s.Block]) }

// sentToNodes reports whether a node needs a setting.
//
// The tag feature:"KEY" says that a setting matters only once KEY, which may be its own, has left its default. It
// is not sent before then. A node refuses a key that it does not know, so a new setting of the actors needs this
// tag if nodes of earlier releases are to join the runs that do not use it.
func (c *Config) sentToNodes(s hclbind.Setting) bool {
	feature := s.Tag.Get("feature")
	return roleOf(s) == actorRole && (feature == "" || !c.hasDefault(feature))
}

func (c *Config) hasDefault(key string) bool {
	setting, _ := c.schema().Lookup(key) // a test checks that every feature is a key
	blank := defaults()
	blank.Env.Kind = c.Env.Kind
	blank.Env.Settings, _ = envs.Lookup(c.Env.Kind) // an env's keys exist only with its kind
	fallback, _ := blank.schema().Lookup(key)
	if setting.Value.Kind() == reflect.Slice && setting.Value.Len() == 0 {
		return fallback.Value.Len() == 0
	}
	return reflect.DeepEqual(setting.Value.Interface(), fallback.Value.Interface())
}
