package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/schedule"
)

// Env is what is known of a run's env.
type Env struct {
	HCL     string    // the env block as text, which is how an actor's process gets a family's own settings
	RawSpec envs.Spec // as the family describes itself
	Spec    envs.Spec // after preprocessing, which is what the slots hold and the network sees
}

func resolveEnv(c *config.Config, raw envs.Spec) (Env, error) {
	spec, err := c.Env.Apply(raw)
	if err != nil {
		return Env{}, EnvError(c, err)
	}
	return Env{RawSpec: raw, Spec: spec}, nil
}

// Spaces describes the observation and action spaces. Checkpoints keep the text, so its form is part of their format.
func (e Env) Spaces() string { return fmt.Sprintf("%v -> %v", e.Spec.Observation, e.Spec.Action) }

// Bytes estimates the memory of a vector of so many envs.
func (e Env) Bytes(count int) int {
	return arena.Sum(min(e.Spec.BaseBytes, arena.Huge), arena.Product(count, e.Spec.InstanceBytes))
}

// EnvError gives an error of the config's env its place: the setting that it blames, or else the env.
func EnvError(c *config.Config, err error) error {
	if setting, ok := errors.AsType[*envs.SettingError](err); ok {
		return c.Problem("env."+setting.Attribute, setting.Problem)
	}
	return fmt.Errorf("env %q: %w", c.Env.Kind, err)
}

// EnvRange is the envs of one actor. An env's random streams follow from the seed and its global id.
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

// probed is a family that is not asked for its observation again, which may start a simulator.
type probed struct {
	envs.Config
	observation []envs.Field
}

func (p probed) Spec(context.Context) (envs.Spec, error) {
	return envs.Spec{Observation: p.observation}, nil
}

// OpenEnvs starts a range of envs, with the preprocessing of their raw observation.
func OpenEnvs(ctx context.Context, env config.Env, raw []envs.Field, r EnvRange) (envs.Env, error) {
	seeds := make([]uint64, r.Count)
	for i := range seeds {
		seeds[i] = rng.Derive(r.Seed, rng.Env, r.First+i)
	}
	opened, err := env.Around(probed{Config: env.Settings, observation: raw}).Open(ctx, seeds)
	if err != nil {
		return nil, fmt.Errorf("open the env %q: %w", env.Kind, err)
	}
	return opened, nil
}
