package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/tasks"
	"github.com/impala/impala/internal/rollout/schedule"
)

// EnvRange is the envs of one actor. An env's task and its random streams follow from the seed and its global id.
type EnvRange struct {
	First int // the global id of the first; the others follow
	Count int
	Seed  uint64
}

// Split returns consecutive parts of the range, with so many envs each.
func (r EnvRange) Split(counts []int) (parts []EnvRange) {
	first := r.First
	for _, count := range counts {
		parts = append(parts, EnvRange{First: first, Count: count, Seed: r.Seed})
		first += count
	}
	return parts
}

// ForActors returns the range of each of some actors, from this one's first env on.
func (r EnvRange) ForActors(actors schedule.Actors) []EnvRange {
	return r.Split(slices.Repeat([]int{actors.EnvsEach}, actors.Count))
}

// Open starts a range of envs, with their preprocessing. settings has those of each task.
func (e Env) Open(ctx context.Context, settings []config.Task, r EnvRange) (envs.Env, error) {
	var all tasks.Vector
	for i, instances := range e.Instances(r) {
		if len(instances) == 0 {
			continue
		}
		var seeds []uint64
		for _, instance := range instances {
			seeds = append(seeds, rng.Derive(r.Seed, rng.Env, r.First+instance))
		}
		task := e.Tasks[i]
		env, err := settings[i].Around(probed{Config: settings[i].Settings, task: task}).Open(ctx, seeds)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("open the env %q: %w", settings[i].Kind, InTask(settings[i], err)), all.Close())
		}
		env = tasks.Widen(env, task.Spec, e.Spec, len(seeds))
		if len(instances) == r.Count {
			return env, nil
		}
		all.Add(settings[i].Name, env, instances)
	}
	return &all, nil
}

// probed is a family that is not asked for its spec again, which may start a simulator.
type probed struct {
	envs.Config
	task Task
}

func (p probed) Spec(context.Context) (envs.Spec, error) { return p.task.Raw, nil }

// Open gives a game the seed of its first agent.
func (p probed) Open(ctx context.Context, seeds []uint64) (envs.Env, error) {
	var ofGames []uint64
	for agents := range slices.Chunk(seeds, max(len(p.task.Agents), 1)) {
		ofGames = append(ofGames, agents[0])
	}
	return p.Config.Open(ctx, ofGames)
}
