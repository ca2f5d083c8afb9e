package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/tasks"
)

// Env is what is known of a run's env.
type Env struct {
	HCL   string    // the env block as text, which is how an actor's process gets a family's own settings
	Tasks []Task    // in the order of the config's; a run without env.tasks has one
	Spec  envs.Spec // which all tasks share, and so what the slots hold and the network sees
}

// Task is what a probe has found out about one task.
type Task struct {
	Raw       envs.Spec         // as the family describes itself
	Agents    []string          // of a game
	Reference *family.Reference // for a human-normalised score, if there is one

	Spec envs.Spec // after preprocessing; Resolve fills it in
}

func resolveEnv(c *config.Config, probed []Task) (_ Env, err error) {
	e := Env{Tasks: slices.Clone(probed)}
	names := c.Env.TaskNames()
	var specs []envs.Spec
	for i, settings := range c.Env.Tasks() {
		task := &e.Tasks[i]
		task.Spec, err = settings.Apply(task.Raw)
		if err != nil {
			return e, EnvError(c, InTask(settings, err))
		}
		if len(task.Agents) != e.Agents() {
			return e, c.Problem("env.tasks", fmt.Sprintf("%q has %d agents and %q has %d, but all need as many", names[0], e.Agents(), names[i], len(task.Agents)))
		}
		specs = append(specs, task.Spec)
	}
	e.Spec, err = tasks.Shared(names, specs)
	if err != nil {
		return e, c.Problem("env.tasks", err.Error())
	}
	return e, nil
}

// Agents returns how many envs in a row make up a game, or 0 if the env is none.
func (e Env) Agents() int { return len(e.Tasks[0].Agents) }

// OfTask returns the env of one task alone, which keeps the shared spaces.
func (e Env) OfTask(task int) Env { return Env{Tasks: e.Tasks[task : task+1], Spec: e.Spec} }

// Spaces describes the observation and action spaces. Checkpoints keep the text, so its form is part of their format.
func (e Env) Spaces() string { return fmt.Sprintf("%v -> %v", e.Spec.Observation, e.Spec.Action) }

// Instances returns which of a range's envs each task has, counted from its first.
func (e Env) Instances(r EnvRange) [][]int {
	instances := make([][]int, len(e.Tasks))
	for i := range r.Count {
		task := tasks.Of(r.First+i, e.Agents(), len(e.Tasks))
		instances[task] = append(instances[task], i)
	}
	return instances
}

// Bytes estimates the memory of a vector of so many envs, whichever task its first has.
func (e Env) Bytes(count int) (most int) {
	agents, n := max(e.Agents(), 1), len(e.Tasks)
	games := arena.CeilDiv(count, agents)
	for first := range n {
		bytes := 0
		for i := range min(games, n) {
			task := e.Tasks[(first+i)%n]
			instance := arena.Sum(min(task.Spec.InstanceBytes, arena.Huge), tasks.WideningBytes(task.Spec, e.Spec))
			bytes = arena.Sum(bytes, min(task.Spec.BaseBytes, arena.Huge), arena.Product(arena.CeilDiv(games-i, n), agents, instance))
		}
		most = max(most, bytes)
	}
	return most
}

// InTask says in which task an error has occurred, if the run has tasks.
func InTask(task config.Task, err error) error {
	if task.Name == "" {
		return err
	}
	if setting, ok := errors.AsType[*envs.SettingError](err); ok {
		return &envs.SettingError{Attribute: "tasks", Problem: fmt.Sprintf("in %q, %s: %s", task.Name, setting.Attribute, setting.Problem)}
	}
	return fmt.Errorf("the task %q: %w", task.Name, err)
}

// EnvError gives an error of the config's env its place: the setting that it blames, or else the env.
func EnvError(c *config.Config, err error) error {
	if setting, ok := errors.AsType[*envs.SettingError](err); ok {
		return c.Problem("env."+setting.Attribute, setting.Problem)
	}
	return fmt.Errorf("env %q: %w", c.Env.Kind, err)
}
