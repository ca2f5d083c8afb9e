package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/label"
	"github.com/impala/impala/internal/config/hclbind"
)

const maxTasks = 1024

// suite has, for each task's name, the attributes of the env block that the task overrides.
type suite struct {
	Tasks map[string]any `hcl:"tasks" feature:"env.tasks" omitzero:"true" none:"true"`
}

// Task is the env block as one of env.tasks has changed it.
type Task struct {
	Name string
	Env
}

// Tasks returns the tasks in the order of their names. A block with none is its own only task, which has no name.
func (e Env) Tasks() []Task {
	if len(e.tasks) == 0 {
		return []Task{{Env: e}}
	}
	return slices.Clone(e.tasks)
}

// TaskNames returns the keys of env.tasks, in order.
func (e Env) TaskNames() (names []string) {
	for _, task := range e.tasks {
		names = append(names, task.Name)
	}
	return names
}

func (c *Config) decodeTasks(refuse refuseFunc) { c.decodeTasksFrom("env.tasks", refuse) }

// decodeTasksFrom is told the key that has given them. It leaves out a task that is None, so that an override can take one away.
func (c *Config) decodeTasksFrom(key string, refuse refuseFunc) {
	entries := c.Env.suite.Tasks
	maps.DeleteFunc(entries, func(_ string, entry any) bool { return entry == nil })
	if len(entries) == 0 {
		c.Env.suite.Tasks = nil
	}
	if len(entries) > maxTasks {
		refuse("env.tasks", fmt.Sprintf("there may be at most %d, not %d", maxTasks, len(entries)))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		members, isMap := entries[name].(map[string]any)
		_, nests := members["tasks"]
		_, normalizes := members["normalize"]
		task := Task{Name: name}
		var problems []string
		switch {
		case !label.IsValid(name):
			problems = []string{"the name " + label.Rule}
		case !isMap:
			problems = []string{`the value must be a map of the block's attributes, such as { game = "pong" }`}
		case nests:
			problems = []string{"there cannot be further tasks"}
		default:
			problems = c.vary(&task.Env, &c.Env, members, append(strings.Split(key, "."), name)...)
			if _, isOption := c.choosable("env.normalize"); normalizes && isOption {
				problems = append(problems, "normalize is a part of the network, which all tasks share; give it outside env.tasks")
			}
		}
		for _, problem := range problems {
			refuse("env.tasks", fmt.Sprintf("in %q, %s", name, problem))
		}
		c.Env.tasks = append(c.Env.tasks, task)
	}
}

// vary makes an env block a variant of another, by the members of the map at a key. As with any setting, a path is looked for
// beside the file only if the file has given it.
func (c *Config) vary(e, base *Env, members map[string]any, key ...string) (problems []string) {
	written, overridden := map[string]any{}, map[string]any{}
	for name, member := range members {
		if c.origin.overridesKey(slices.Concat(key, []string{name})) {
			overridden[name] = member
		} else {
			written[name] = member
		}
	}
	var asWritten Env
	problems = asWritten.block().Vary(base.block(), written, c.origin.source.Name)
	return append(problems, e.block().Vary(asWritten.block(), overridden, "")...)
}

// overridesKey reports whether an override sets the member with the parts of a key, or a map that holds it.
func (o origin) overridesKey(key []string) bool {
	return slices.ContainsFunc(o.overrides, func(override string) bool {
		target, _, _ := strings.Cut(override, "=")
		parts := strings.Split(strings.TrimSpace(target), ".")
		return len(parts) > 1 && len(parts) <= len(key) && slices.Equal(parts, key[:len(parts)])
	})
}

// SettleTasks follows the probing of the tasks, in which a family may have completed its settings. It carries those over
// to what is rendered: into the block where the tasks agree, so that an override there still reaches them, and otherwise
// into each task's entry.
func (e *Env) SettleTasks() error {
	membersOf := func(t Task) map[string]any { return e.suite.Tasks[t.Name].(map[string]any) }
	own := make([][]hclbind.Setting, len(e.tasks))
	for t := range e.tasks {
		e.tasks[t].Normalize = e.Normalize // which may have been chosen since
		own[t] = e.tasks[t].block().List()
	}
	for i, common := range e.block().List() {
		var inherited []hclbind.Setting
		for t, task := range e.tasks {
			if _, overrides := membersOf(task)[common.Name]; !overrides {
				inherited = append(inherited, own[t][i])
			}
		}
		if len(inherited) > 0 && !slices.ContainsFunc(inherited, func(s hclbind.Setting) bool { return !s.Equal(inherited[0]) }) {
			common.Value.Set(inherited[0].Value)
		}
	}
	for t, task := range e.tasks {
		var rendered Task
		rendered.block().Vary(e.block(), membersOf(task), "") // decodeTasks has found no problem
		for i, setting := range rendered.block().List() {
			if setting.Equal(own[t][i]) {
				continue
			}
			member, err := own[t][i].Member()
			if err != nil {
				return err
			}
			membersOf(task)[setting.Name] = member
		}
	}
	return nil
}
