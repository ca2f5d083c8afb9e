package train

import (
	"errors"
	"runtime"
	"strings"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/shm"
)

// open takes the shared memory and the port. Only when those have not failed does it change the folder, where it
// sets aside the checkpoints that restore found unusable.
func (s *session) open(unusable []checkpoint.Damage) (err error) {
	if err := s.openSharedMemory(); err != nil {
		return err
	}
	if s.spec.Config.Cluster.Listens() {
		s.nodes, err = listenForNodes(s.spec, s.LearnerParts, s.folder, s.actorSeed())
		if err != nil {
			return err
		}
	}
	if err := s.beginFolder(unusable); err != nil {
		return err
	}
	s.metricsServer.Publish(s.recorder.Peek())

	// Neither the ring's goroutine nor the nodes' connections must wait behind the learner's threads.
	procs := s.spec.Learner.Device.Threads + 1
	if s.nodes != nil {
		procs += s.spec.Host.CPUs
	}
	if s.inference != nil {
		procs += s.spec.Inference.Device.Threads
	}
	runtime.GOMAXPROCS(procs)
	run.LimitHeap(s.plan.HeapBytes)
	return nil
}

// openSharedMemory creates the slots, and publishes the first weights.
func (s *session) openSharedMemory() (err error) {
	if err := s.Ring.Open(); err != nil {
		return err
	}
	s.weights, err = shm.NewWeights(s.spec.Policy.Architecture.Len(), s.spec.WeightReaders())
	if err != nil {
		return err
	}
	run.PinShared(s.Device, s.Ring.Pool(), s.weights.Bytes(), s.log)
	s.logDriverFootprint()
	if err := run.OpenInferenceServer(s.spec, s.inference, s.weights, s.log); err != nil {
		return err
	}
	return s.Learner.Publish(s.weights)
}

func (s *session) beginFolder(unusable []checkpoint.Damage) error {
	if err := s.folder.Begin(s.spec.HCL, s.savedSteps, unusable); err != nil {
		return err
	}
	if s.nodes != nil {
		if err := s.folder.WriteJoin(s.nodes.joinFile); err != nil {
			return err
		}
	}
	if len(s.folder.Aside) > 0 {
		if s.savedSteps == noCheckpoint {
			s.log.Warn("the run has no checkpoint, so it starts afresh")
		}
		s.log.Info("set aside what this start replaces", "files", strings.Join(s.folder.Aside, ", "))
	}
	s.recorder.Attach(s.folder.Metrics, s.folder.Episodes)
	return nil
}

// close undoes as much of open as has been done.
func (s *session) close() error {
	s.nodes.close()
	err := errors.Join(s.Device.Close(), s.Ring.Close())
	if s.inference != nil {
		err = errors.Join(err, s.inference.Close())
	}
	if s.weights != nil {
		err = errors.Join(err, s.weights.Close())
	}
	return err
}

// logDriverFootprint gives what the CUDA driver has really taken, beside the plan's estimates.
func (s *session) logDriverFootprint() {
	gpu, ok := s.Device.(*cuda.Device)
	if !ok {
		return
	}
	f := gpu.Footprint()
	s.log.Info("the CUDA driver's own memory", "device_bytes", f.DeviceBytes, "rounding_bytes", f.RoundingBytes, "planned_device_bytes", cuda.ContextBytes,
		"host_bytes", f.HostBytes, "planned_host_bytes", cuda.DriverBytes)
}

func (s *session) logStart() {
	c := s.spec.Config
	device := s.spec.Learner.Device
	s.log.Info("training", "folder", s.folder.Dir, "env", c.Env.Kind, "torso", c.Model.Torso, "parameters", s.plan.Parameters)
	resources := []any{
		"memory", arena.Size(s.plan.HostBytes), "actors", s.spec.Actors.Count, "envs_each", s.spec.Actors.EnvsEach,
		"kernels", simd.Name(), "device", device.Name,
	}
	if device.OnGPU {
		resources = append(resources, "device_memory", arena.Size(s.plan.DeviceBytes), "microbatch", s.plan.MicrobatchSteps)
	} else {
		resources = append(resources, "threads", device.Threads)
	}
	s.log.Info("resources", resources...)
	for _, choice := range c.Choices() {
		var settings []any
		for _, key := range choice.Values.Keys() {
			settings = append(settings, key, choice.Values[key])
		}
		s.log.Info("defaults "+choice.Reason, settings...)
	}
}
