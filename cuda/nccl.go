package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/nn/device"
)

// Estimates of what NCCL takes for itself at its first collective. They have not been measured on hardware.
const (
	// NCCLDeviceBytes is on the GPU, for its kernels and its buffers.
	NCCLDeviceBytes = 1600 << 20
	// NCCLHostBytes is on the host.
	NCCLHostBytes = 512 << 20
)

// NCCL sums a buffer of one device over the GPUs of several processes.
type NCCL struct {
	dev          *Device
	communicator driver.Communicator // nil before Join and after Close
}

// OpenNCCL opens NVIDIA's library for a device that is open, or says why it cannot.
func OpenNCCL(d *Device) (*NCCL, error) {
	if err := driver.LoadNCCL(); err != nil {
		return nil, err
	}
	return &NCCL{dev: d}, nil
}

// GPU tells this GPU from all others. NCCL refuses two processes on the same one.
func (n *NCCL) GPU() string { return n.dev.ctx.UUID() }

// NewID returns what all processes must pass to Join. One of them calls it.
func (n *NCCL) NewID() ([]byte, error) { return n.dev.ctx.NewCommunicatorID() }

// Join waits until all processes have joined, and sums a buffer once, which is when NCCL connects them and takes its
// memory. Close must follow, before the device's.
func (n *NCCL) Join(ctx context.Context, id []byte, rank, ranks int, warmUp device.Buffer) error {
	// Both calls block for ever if a process dies meanwhile, so they may have to be left behind.
	var communicator driver.Communicator
	stream, values := n.dev.compute.flush(), n.dev.at(warmUp)
	joined := make(chan error, 1)
	go func() {
		var err error
		communicator, err = n.dev.ctx.NewCommunicator(id, rank, ranks, stream)
		if err == nil {
			err = communicator.Sum(values, warmUp.Len)
		}
		joined <- err
	}()
	select {
	case err := <-joined:
		n.communicator = communicator
		if err != nil {
			return fmt.Errorf("join the other GPUs by NCCL: %w", err)
		}
		return n.await(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(n.dev.timeout()):
		return fmt.Errorf("NCCL has not connected the GPUs within %v", n.dev.timeout())
	}
}

// Sum replaces a buffer by its sum over the GPUs, and waits for that. If ctx ends or NCCL fails, the buffer is
// spoilt but the rest of the device is not. It allocates nothing.
func (n *NCCL) Sum(ctx context.Context, b device.Buffer) error {
	n.dev.compute.flush()
	if err := n.dev.err(); err != nil {
		return err
	}
	if err := n.communicator.Sum(n.dev.at(b), b.Len); err != nil {
		return errors.Join(fmt.Errorf("sum the gradient by NCCL: %w", err), n.Close())
	}
	return n.await(ctx)
}

// await ends a sum that cannot finish, since its kernel would otherwise hold up the stream for ever.
func (n *NCCL) await(ctx context.Context) error {
	d := n.dev
	done := d.transfers[0].done
	d.ctx.Record(d.compute.stream, done)
	for start := time.Now(); ; {
		overdue := time.Since(start) > d.timeout() // It is read first, so a process that was suspended asks once more.
		if d.ctx.Poll(done, pollNCCLEvery) || d.ctx.Err() != nil {
			return d.err()
		}
		err := cmp.Or(context.Cause(ctx), n.communicator.Err())
		if err == nil && overdue {
			err = fmt.Errorf("the other GPUs have not answered within %v", d.timeout())
		}
		if err != nil {
			return errors.Join(fmt.Errorf("sum the gradient by NCCL: %w", err), n.Close())
		}
	}
}

const pollNCCLEvery = 20 * time.Millisecond

// Close leaves the other GPUs, without waiting for them. It may be called again.
func (n *NCCL) Close() error {
	communicator := n.communicator
	n.communicator = nil
	if communicator == nil || errors.Is(n.dev.ctx.Err(), driver.ErrHung) {
		return nil
	}
	return communicator.Abort()
}
