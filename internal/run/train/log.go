package train

import (
	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
)

// logDriverFootprint gives what the CUDA driver has really taken, beside the plan's estimates.
func (m *member) logDriverFootprint() {
	gpu, ok := m.Device.(*cuda.Device)
	if !ok {
		return
	}
	f := gpu.Footprint()
	m.log.Info("the CUDA driver's own memory", "device_bytes", f.DeviceBytes, "rounding_bytes", f.RoundingBytes, "planned_device_bytes", cuda.ContextBytes,
		"host_bytes", f.HostBytes, "planned_host_bytes", cuda.DriverBytes)
}

func (m *member) logResources() {
	device := m.spec.Learner.Device
	resources := []any{
		"memory", arena.Size(m.plan.HostBytes), "actors", m.spec.Actors.Count, "envs_each", m.spec.Actors.EnvsEach,
		"kernels", simd.Name(), "device", device.Name,
	}
	if device.OnGPU {
		resources = append(resources, "device_memory", arena.Size(m.plan.DeviceBytes), "microbatch", m.plan.MicrobatchSteps)
	} else {
		resources = append(resources, "threads", device.Threads)
	}
	m.log.Info("resources", resources...)
}

func (s *session) logStart() {
	c := s.spec.Config
	s.log.Info("training", "folder", s.folder.Dir, "env", c.Env.Kind, "torso", c.Model.Torso, "parameters", s.plan.Parameters)
	s.logResources()
	for _, warning := range c.Warnings() {
		s.log.Warn(warning)
	}
	for _, choice := range c.Choices() {
		var settings []any
		for _, key := range choice.Values.Keys() {
			settings = append(settings, key, choice.Values[key])
		}
		s.log.Info("defaults "+choice.Reason, settings...)
	}
}
