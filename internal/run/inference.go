package run

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/shm"
)

// minServedFLOP is the work of one inference below which an actor's own core has finished before a request could
// have come back.
const minServedFLOP = 1 << 20

// Inference is a host's inference server.
type Inference struct {
	Device  Device // the learner's or, on a node, its own
	Options inference.Options
}

// chooseInference moves a large network to the GPU, unless the user has asked for int8 on the CPU.
func chooseInference(c *config.Config, arch *network.Architecture, d Device, actors schedule.Actors) *config.Config {
	flop, _ := arch.FLOP()
	free := c.Defaults != config.FixedDefaults && c.Learner.Schedule != schedule.LockstepName && c.Actors.Precision != config.Int8
	if free && d.OnGPU && actors.Count > 0 && flop >= minServedFLOP {
		c, _ = c.Choose(config.Choice{Reason: "for faster acting on the GPU", Values: config.Values{"actors.inference": config.Server}})
	}
	return c
}

// serves reports whether a host with a device has a server. In lockstep "auto" takes none, since a GPU rounds
// otherwise than a CPU, and the weights would then follow the host.
func serves(c *config.Config, d Device) bool {
	if c.Actors.Inference == config.Auto {
		return d.OnGPU && c.Learner.Schedule != schedule.LockstepName
	}
	return c.Actors.Inference == config.Server
}

// resolveInference returns nil if each actor runs the network itself.
func resolveInference(s *Spec, d Device) (*Inference, error) {
	arch := s.Policy.Architecture
	if !serves(s.Config, d) || s.Actors.Count == 0 {
		return nil, nil
	}
	if arch.Custom != nil {
		return nil, s.Config.Problem("actors.inference", fmt.Sprintf(`the model %q is a gorgonia graph, which only an actor runs; use "local"`, arch.Settings.Torso))
	}
	o := inference.Options{
		Geometry:     inference.Geometry{Layout: s.Policy.Layout, Actors: s.Actors, Agents: s.Policy.Agents},
		Architecture: arch,
		Schedule:     s.Schedule,
		BatchSize:    arch.InferenceRows(s.Actors.Envs()),
	}
	if d.OnGPU {
		o.BatchSize = min(s.Actors.Envs(), cuda.Microbatch(arch.RowBytes()))
	}
	d.Threads = max(1, min(s.Actors.Count, s.Host.CPUs/s.Config.LocalLearners())) // They do what the actors' own threads would.
	return &Inference{Device: d, Options: o}, nil
}

// EnvVectors returns how many envs are in each of the vectors that an actor opens.
func (s *Spec) EnvVectors() []int {
	if s.Inference == nil {
		return []int{s.Actors.EnvsEach}
	}
	return s.Inference.Options.Halves()
}

// NewInferenceServer builds a spec's server, which is nil if it has none. gpu is from CheckGPU, and a plan can do without it.
func NewInferenceServer(a *arena.Arena, s *Spec, gpu cuda.GPU) *inference.Server {
	if s.Inference == nil {
		return nil
	}
	d, o := s.Inference.Device, s.Inference.Options
	if d.OnGPU {
		windows := []trajectory.WindowShape{{Sequences: o.BatchSize, Rows: 1}}
		return inference.NewServer(a, cuda.New(a, cuda.Options{
			GPU: gpu, Precision: d.Precision, Layout: o.Layout, Windows: windows, Timeout: d.Timeout, BatchInvariant: true,
		}), o)
	}
	dev := cpu.New(a, o.Layout, o.BatchSize, d.Threads)
	if s.Policy.Int8 {
		dev.UseInt8()
	}
	return inference.NewServer(a, dev, o)
}

// OpenInferenceServer opens what NewInferenceServer has built, and lets a GPU reach the published weights by itself.
func OpenInferenceServer(s *Spec, server *inference.Server, weights *shm.Weights, log hclog.Logger) error {
	if server == nil {
		return nil
	}
	err := server.Open()
	if noRoom, ok := errors.AsType[*cuda.NoRoomError](err); ok {
		return s.Config.Problem("actors.inference", fmt.Sprintf(`the server needs %s on %v, which has %s free; use "local", or fewer envs`,
			arena.Size(noRoom.Needed), noRoom.GPU, arena.Size(noRoom.Free)))
	}
	if err != nil {
		return err
	}
	PinShared(server.Device(), nil, weights.Bytes(), log)
	log.Info("a server runs the policy for the actors", "device", s.Inference.Device.Name, "batch_size", s.Inference.Options.BatchSize)
	return nil
}
