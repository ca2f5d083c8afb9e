package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/shm"
)

// Resolve returns the spec of a config on a host, for an env that has described itself as rawEnv. It changes
// none of them, asks the machine nothing, and works out each default once.
func Resolve(c *config.Config, rawEnv envs.Spec, h Host) (*Spec, error) {
	env, err := resolveEnv(c, rawEnv)
	if err != nil {
		return nil, err
	}
	if err := checkSpaces(c, env.Spec); err != nil {
		return nil, err
	}
	c = chooseDefaults(c, env.Spec)
	env.HCL, err = c.RenderEnv()
	if err != nil {
		return nil, err
	}
	arch, err := resolveArchitecture(c, env.Spec)
	if err != nil {
		return nil, err
	}
	device, err := resolveDevice(c, arch, h)
	if err != nil {
		return nil, err
	}
	actors := ResolveActors(c, h, device.OnGPU)
	device.SharesCPUs = device.Threads+actors.Count > h.CPUs
	c = chooseInference(c, arch, device, actors)
	if !device.OnGPU || !serves(c, device) {
		c = choosePrecision(c, arch, actors)
	}
	c = chooseWeightsEncoding(c, arch)
	complete := c.Complete(config.Derived{
		Model:           arch.Settings,
		RewardClip:      rewardClip(c, env.Spec),
		BoundCost:       boundCost(c, env.Spec.Action),
		Actors:          actors,
		Device:          device.Name,
		Precision:       string(device.Precision),
		Threads:         device.Threads,
		MicrobatchSteps: microbatchSteps(c, arch, device),
	})

	s := &Spec{Config: complete, Host: h, Env: env, Policy: resolvePolicy(complete, arch), Schedule: c.Schedule(), Actors: actors}
	if h.IsNode {
		s.Ring = s.Schedule.NodeRing(actors, c.Cluster.Credits, s.Policy.Layout.Bytes)
	} else {
		s.Ring = learnerRing(c, actors, s.Policy.Layout.Bytes)
		s.VacantActors = s.Schedule.Vacant(c.ScheduleRequest(), actors)
		s.Learner = resolveLearner(complete, s.Policy, device)
	}
	s.Inference, err = resolveInference(s, device)
	if err != nil {
		return nil, err
	}
	s.HCL, err = complete.Render()
	return s, err
}

// checkSpaces refuses the settings that do not suit the env's spaces.
func checkSpaces(c *config.Config, env envs.Spec) error {
	if c.Algorithm.BoundCost > 0 && !bounded(env.Action) {
		return c.Problem("algorithm.bound_cost", fmt.Sprintf("it is for a vector whose elements all have both bounds, but the actions are %v", env.Action))
	}
	if err := c.Exploration.CheckFields(env.Observation); err != nil {
		return c.Problem("exploration.fields", err.Error())
	}
	if err := c.Exploration.CheckResolution(env.Observation); err != nil {
		return c.Problem("exploration.resolution", err.Error())
	}
	return nil
}

func bounded(actions envs.ActionSpace) bool {
	return actions.Continuous() && slices.Min(actions.Low) > -envs.Unbounded && slices.Max(actions.High) < envs.Unbounded
}

func resolveArchitecture(c *config.Config, env envs.Spec) (*network.Architecture, error) {
	arch, err := network.NewArchitecture(env, c.Model)
	if setting, ok := errors.AsType[*network.SettingError](err); ok {
		return nil, c.Problem(setting.Key, setting.Problem)
	}
	return arch, err
}

func learnerRing(c *config.Config, actors schedule.Actors, slotBytes int) shm.Geometry {
	g := shm.Geometry{
		Producers: actors.Count,
		Vector:    actors.EnvsEach,
		Queue:     c.Learner.Queue,
		Batch:     c.FreshTrajectories(),
		Kept:      c.Replay.Slots,
		SlotBytes: slotBytes,
	}
	if c.Cluster.Listens() {
		g.Guests = c.Cluster.MaxNodes
		g.Credits = c.Cluster.Credits
	}
	return c.Schedule().Ring(g)
}
