package group

import (
	"errors"
	"fmt"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
)

// These are the values of learner.all_reduce beside "auto", which takes NCCL where it can.
const (
	GRPC = "grpc"
	NCCL = "nccl"
)

// MayUseNCCL reports whether the gradients may cross by NCCL, which then takes memory of its own.
func (o Options) MayUseNCCL() bool { return o.OnGPU && o.AllReduce != GRPC }

// gradients is how a ring reaches its learner's gradient.
type gradients struct {
	dev      device.Device
	onHost   []float32     // a GPU's gradient, while it crosses by gRPC
	warmUp   device.Buffer // as long as the gradient
	nccl     *cuda.NCCL    // nil if this learner cannot use it
	usesNCCL bool
}

func newGradients(a *arena.Arena, dev device.Device, o Options) gradients {
	g := gradients{dev: dev}
	if o.OnGPU && o.AllReduce != NCCL {
		g.onHost = arena.Take[float32](a, "gradient in transit", o.GradientLen)
	}
	if o.MayUseNCCL() {
		g.warmUp = dev.Alloc("NCCL's warm-up", o.GradientLen)
	}
	return g
}

// SumGradient implements learner.Group.
func (r *Ring) SumGradient(gradient device.Buffer) error {
	if onCPU, ok := r.dev.(*cpu.Device); ok {
		return r.allReduce(arena.View[byte](onCPU.Floats(gradient)), 4, addFloat32)
	}
	if r.usesNCCL {
		// A learner may wait for its batch for any time, which the other GPUs must not spend in NCCL's kernel.
		if err := r.barrier(); err != nil {
			return err
		}
		return r.endedOr(r.nccl.Sum(r.ctx, gradient))
	}
	if err := r.dev.Read(r.onHost, gradient); err != nil {
		return err
	}
	if err := r.allReduce(arena.View[byte](r.onHost), 4, addFloat32); err != nil {
		return err
	}
	r.dev.Write(gradient, r.onHost)
	return nil
}

// endedOr returns ErrEnded in the place of an error that only follows from the end of the run.
func (r *Ring) endedOr(err error) error {
	if err != nil && r.ctx.Err() != nil && !errors.Is(err, device.ErrFailed) {
		return ErrEnded
	}
	return err
}

// offerNCCL tells the leader whether this learner can use NCCL.
func (r *Ring) offerNCCL(ready *Ready) {
	gpu, onGPU := r.dev.(*cuda.Device)
	if !onGPU || !r.options.MayUseNCCL() {
		ready.NoNccl = "it is not on a GPU"
		return
	}
	nccl, err := cuda.OpenNCCL(gpu)
	if err != nil {
		ready.NoNccl = err.Error()
		return
	}
	r.nccl, ready.NcclGpu = nccl, nccl.GPU()
}

// whyNoNCCL returns what keeps some learners from using NCCL, or nil.
func whyNoNCCL(all []*Ready) error {
	users := map[string]int{}
	for rank, ready := range all {
		if ready.GetNcclGpu() == "" {
			return fmt.Errorf("learner %d cannot use NCCL: %s", rank, ready.GetNoNccl())
		}
		if other, shared := users[ready.GetNcclGpu()]; shared {
			return fmt.Errorf("learners %d and %d share a GPU, which NCCL does not allow", other, rank)
		}
		users[ready.GetNcclGpu()] = rank
	}
	return nil
}

func (r *Ring) joinNCCL(id []byte) error {
	if len(id) == 0 {
		return nil
	}
	r.usesNCCL = true
	return r.endedOr(r.nccl.Join(r.ctx, id, r.options.Rank, r.options.Learners, r.warmUp))
}

func (g *gradients) closeNCCL() error {
	if g.nccl == nil {
		return nil
	}
	return g.nccl.Close()
}
