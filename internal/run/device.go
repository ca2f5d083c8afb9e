package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/learner"
)

// Device is what the learner computes on.
type Device struct {
	Name       string // learner.device, which is never "auto" here
	OnGPU      bool
	Precision  cuda.Precision
	Threads    int           // on the CPU
	SharesCPUs bool          // The host has fewer CPUs than these threads and its actors.
	Timeout    time.Duration // of each wait for a GPU
}

// resolveDevice does not check that a named GPU exists, so that a plan can be made on another machine.
func resolveDevice(c *config.Config, arch *network.Architecture, h Host) (Device, error) {
	l := c.Learner
	if arch.Custom != nil {
		reason := fmt.Sprintf("the model %q is a gorgonia graph, which runs on the CPU in float32; leave this out", arch.Settings.Torso)
		if l.OnGPU() {
			return Device{}, c.Problem("learner.device", reason)
		}
		if l.Precision != config.Float32 {
			return Device{}, c.Problem("learner.precision", reason)
		}
	}
	d := Device{Name: l.Device, OnGPU: l.OnGPU(), Precision: cuda.Precision(l.Precision), Threads: learnerThreads(c, h.CPUs), Timeout: l.Timeout}
	switch {
	case l.Device != config.Auto:
	case h.GPU != cuda.GPU{} && arch.Custom == nil:
		d.Name = fmt.Sprint("cuda:", h.GPU.Index)
		d.OnGPU = true
	default:
		d.Name = config.CPU
		d.Precision = cuda.Float32
	}
	return d, nil
}

// New builds the device for a learner. gpu is from CheckGPU, and a plan can do without it.
func (d Device) New(a *arena.Arena, gpu cuda.GPU, o learner.Options) device.Device {
	if !d.OnGPU {
		return cpu.New(a, o.Layout, o.Rows(), d.Threads)
	}
	return cuda.New(a, cuda.Options{GPU: gpu, Precision: d.Precision, Layout: o.Layout, Windows: []trajectory.WindowShape{o.Window()}, Timeout: d.Timeout})
}

// OpenDevice takes the memory of a spec's device, and blames the microbatch if a GPU has too little.
func OpenDevice(s *Spec, dev device.Device) error {
	err := dev.Open()
	if _, ok := errors.AsType[*cuda.NoRoomError](err); ok {
		return s.Config.Problem("learner.microbatch", fmt.Sprintf("%v; lower this from %d, or free the GPU (`impala plan` lists every part)",
			err, s.Learner.MicrobatchSteps))
	}
	return err
}

// PinShared lets a GPU reach the slots and the published weights by itself.
func PinShared(dev device.Device, pool, weights []byte, log hclog.Logger) {
	if err := dev.PinShared(pool, weights); err != nil {
		log.Warn("the host does not let the GPU pin memory, so each update is slower by its copies", "because", err)
	}
}
