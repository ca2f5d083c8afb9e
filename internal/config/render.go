package config

import (
	"crypto/sha256"
	"fmt"

	"github.com/impala/impala/internal/config/hclbind"
)

// Render writes every setting that has a value. For a complete config that is all of them, so the text loads as
// the same run on any host.
func (c *Config) Render() (string, error) {
	return c.render(func(hclbind.Setting) bool { return true })
}

// RenderEnv writes the env block alone.
func (c *Config) RenderEnv() (string, error) {
	return c.render(func(s hclbind.Setting) bool { return s.Block == "env" })
}

// RenderForCluster is Render for a learner whose nodes are to fit their envs to their own CPUs.
func (c *Config) RenderForCluster() (string, error) {
	return c.render(func(s hclbind.Setting) bool { return !c.leftToEachHost(s) })
}

// RenderForNode writes what a node is sent. A node knows nothing of replay, so its batch is the fresh part.
func (c *Config) RenderForNode() (string, error) {
	node := *c
	node.Learner.Batch = c.FreshTrajectories()
	return node.render(func(s hclbind.Setting) bool { return c.sentToNodes(s) && !c.leftToEachHost(s) })
}

// leftToEachHost is true of the actors' settings that follow the host, unless the user or the schedule has fixed
// them for all hosts.
func (c *Config) leftToEachHost(s hclbind.Setting) bool {
	key := s.Key()
	return !c.Given(key) && (key == "actors.inference" || key == "actors.envs" && !c.Schedule().AssignsEnvs())
}

func (c *Config) render(include func(hclbind.Setting) bool) (string, error) {
	return c.schema().Render(func(s hclbind.Setting) bool { return c.isRendered(s) && include(s) })
}

// RenderJSON writes what Render does, for other tools to read.
func (c *Config) RenderJSON() ([]byte, error) { return c.schema().RenderJSON(c.isRendered) }

// isRendered is false of a setting with the tag omitzero:"true" while it is zero and not given. A checkpoint that does
// not use it can then be read by a program that does not know it.
func (c *Config) isRendered(s hclbind.Setting) bool {
	hasValue := c.complete || c.Given(s.Key()) || s.Tag.Get("derived") == ""
	unused := s.Tag.Get("omitzero") != "" && s.Value.IsZero() && !c.Given(s.Key())
	return hasValue && !unused
}

// ID is a short digest of a rendered config.
func ID(rendered string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(rendered)))[:16] }
