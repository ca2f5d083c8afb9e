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

// Resolve returns the spec of a config on a host, for an env whose tasks have been probed. It changes
// none of them, asks the machine nothing, and works out each default once.
func Resolve(c *config.Config, probed []Task, h Host) (*Spec, error) {
	env, err := resolveEnv(c, probed)
	if err != nil {
		return nil, err
	}
	if err := checkSpaces(c, env); err != nil {
		return nil, err
	}
	c = c.ForAgents(env.Agents())
	if !h.IsNode { // A node is sent a round that fits.
		if c, err = c.FitRound(); err != nil {
			return nil, err
		}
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
	hostActors := ResolveActors(c, h, device.OnGPU)
	device.SharesCPUs = c.LocalLearners()*device.Threads+hostActors.Count > h.CPUs
	c = chooseActing(c, arch, device, hostActors)
	derived := config.Derived{
		Model:           arch.Settings,
		RewardClip:      rewardClip(c, env.Spec),
		BoundCost:       boundCost(c, env.Spec.Action),
		Actors:          hostActors,
		Device:          device.Name,
		Precision:       string(device.Precision),
		Threads:         device.Threads,
		MicrobatchSteps: microbatchSteps(c.ShareOf(0), arch, device),
	}
	complete := c.Complete(derived)
	share := c.ShareOf(h.Rank)
	if learners := c.LocalLearners(); learners > 1 {
		derived.Actors = c.Schedule().ShareActors(share.ScheduleRequest(), hostActors, learners)
	}

	s := &Spec{Config: complete, Share: share.Complete(derived), Host: h, Env: env, Policy: resolvePolicy(complete, arch, env.Agents(), len(env.Spec.Metrics)), Schedule: c.Schedule(), Actors: derived.Actors}
	if h.IsNode {
		s.Ring = s.Schedule.NodeRing(s.Actors, c.Cluster.Credits, s.Policy.Layout.Bytes)
	} else {
		s.Ring = learnerRing(share, s.Actors, s.Policy.Layout.Bytes)
		s.VacantActors = s.Schedule.Vacant(share.ScheduleRequest(), s.Actors)
		s.Learner = resolveLearner(s, device)
	}
	s.Inference, err = resolveInference(s, device)
	if err != nil {
		return nil, err
	}
	s.JSON, err = complete.RenderJSON()
	if err != nil {
		return nil, err
	}
	s.HCL, err = complete.Render()
	return s, err
}

// Variant resolves another config of the same envs, with what has been probed for this one.
func (s *Spec) Variant(c *config.Config, h Host) (*Spec, error) {
	variant, err := Resolve(c, s.Env.Tasks, h)
	if err == nil {
		variant.Evaluation = s.Evaluation
	}
	return variant, err
}

// ForHost returns the spec that a further learner resolves from this one's config.
func (s *Spec) ForHost(h Host) (*Spec, error) {
	text, err := s.Config.RenderForLearner()
	if err != nil {
		return nil, err
	}
	c, err := config.LoadLearner(text, nil)
	if err != nil {
		return nil, err
	}
	return Resolve(c, s.Env.Tasks, h)
}

// chooseActing returns a config with the defaults that make acting faster on a host.
func chooseActing(c *config.Config, arch *network.Architecture, d Device, actors schedule.Actors) *config.Config {
	c = chooseInference(c, arch, d, actors)
	if !d.OnGPU || !serves(c, d) {
		c = choosePrecision(c, arch, actors)
	}
	if c.Cluster.Listens() {
		c = ChooseWeightsEncoding(c, arch)
	}
	return c
}

// checkSpaces refuses the settings that do not suit the env's spaces.
func checkSpaces(c *config.Config, e Env) error {
	env := e.Spec
	if c.SelfPlay.Pool > 0 && e.Agents() < 2 {
		return c.Problem("selfplay.pool", `self-play needs a game of several agents, as in env "pettingzoo"; leave the block out, or set this to 0`)
	}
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
