// Package cuda is the device that computes on an NVIDIA GPU.
//
// Building a network on a Device only lists the memory that it needs, so any build can plan for a
// GPU on a machine with none. Open then takes all of it, and nothing is taken later. The operations
// queue copies and launches, and allocate nothing.
package cuda

import (
	"cmp"
	"fmt"
	"time"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Precision is the type of the factors in a layer's products. Everything else is float32.
type Precision string

// The precisions.
const (
	Float32 Precision = "float32"
	BF16    Precision = "bf16"
)

// Microbatch returns a number of steps that fills a GPU, for a network whose activations take
// rowBytes for each.
func Microbatch(rowBytes int) int {
	const activationBytes, maxSteps = 2 << 30, 16384 // a card of 4 GB has room for those
	return max(1, min(activationBytes/rowBytes, maxSteps))
}

// defaultTimeout is far above what a microbatch takes, even under a profiler.
const defaultTimeout = 2 * time.Minute

// The shape of a launch, as the kernels have it.
const (
	blockThreads = 256
	blockWarps   = blockThreads / 32
	// maxBlocks bounds the grid of a kernel that loops over its elements. It is about what the
	// largest GPUs run at once.
	maxBlocks = 1024
)

// Options describe a device.
type Options struct {
	GPU       GPU // only Open needs it
	Precision Precision
	Layout    *trajectory.Layout
	// Windows are the largest that Stage will get. Any may come with fewer sequences or fewer rows.
	Windows []trajectory.WindowShape
	// Timeout bounds each wait for the GPU, after which the device has failed. 0 is two minutes.
	Timeout time.Duration
	// Multiprocessors, if not 0, is how many the grids are fitted to in the place of the GPU's own. With
	// one, even a small network takes the tiles that a large one does.
	Multiprocessors int
	// BatchInvariant makes each row's forward pass the same to the bit, however many rows are computed with it.
	BatchInvariant bool
}

// Device implements device.Device.
type Device struct {
	options Options
	host    *arena.Arena
	memory

	ctx       driver.Context
	compute   launchQueue
	upload    driver.Stream
	tiler     tiler
	pinned    pinnedMemory
	footprint Footprint

	staging
	transfers  [2]transfer
	hostTotals device.Totals // what Sync reads into; a local variable would be allocated

	pixelTables map[pixelTableKey]allocation

	choices allocation // see reserveChoices
	parts   allocation // of a product that is split along its sum; as large as the largest needs
	terms   allocation // of the loss, for each step
	squares allocation // partial sums of the gradient's norm
	totals  allocation // a device.Totals
}

// New returns a device that is not open yet. What it needs on the host comes from a.
func New(a *arena.Arena, o Options) *Device {
	o.Precision = cmp.Or(o.Precision, Float32)
	d := &Device{options: o, host: a, pixelTables: map[pixelTableKey]allocation{}}
	d.reserveStaging()
	for i := range d.transfers {
		d.transfers[i].pinned = arena.Take[byte](a, pinnedItem, transferBytes)
	}
	d.choices = d.reserveChoices()
	d.parts = d.reserve(scratchItem, 0, nil)
	d.terms = d.reserve(scratchItem, 0, nil)
	for _, w := range o.Windows {
		d.grow(d.terms, arena.Product(w.Sequences, w.Rows, lossTerms))
	}
	d.squares = d.reserve(scratchItem, maxBlocks*8, nil)
	d.totals = d.reserve(scratchItem, totalsBytes, (*Device).clear)
	return d
}

// Open implements device.Device. It loads the kernels and takes all memory.
func (d *Device) Open() (err error) {
	if err := d.host.Err(); err != nil {
		return err
	}
	defer chargeDriver()()
	d.ctx, err = d.options.GPU.open(d.options.Precision)
	if err != nil {
		return err
	}
	d.compute, d.upload = newLaunchQueue(d.ctx), d.ctx.NewStream()
	d.tiler = newTiler(d.ctx, d.options.Precision, cmp.Or(d.options.Multiprocessors, d.ctx.Multiprocessors()))
	d.openStaging()
	for i := range d.transfers {
		d.pin(d.transfers[i].pinned)
		d.transfers[i].done = d.ctx.NewEvent()
	}
	if err := d.allocate(); err != nil {
		return err
	}
	_, err = d.Sync()
	return err
}

// Close implements device.Device.
func (d *Device) Close() error {
	if d.ctx == nil {
		return nil
	}
	return d.ctx.Close()
}

// err returns the first failure of any operation.
func (d *Device) err() error {
	if err := d.ctx.Err(); err != nil {
		return fmt.Errorf("%w: %v: %w", device.ErrFailed, d.options.GPU, err)
	}
	return nil
}

// await blocks until an event has passed, or the timeout has.
func (d *Device) await(e driver.Event) { d.ctx.Await(e, d.timeout()) }

func (d *Device) timeout() time.Duration { return cmp.Or(d.options.Timeout, defaultTimeout) }

// launch queues a kernel. Its arguments come in groups, and are joined where they need no
// allocation.
func (d *Device) launch(kernel string, grid driver.Grid, groups ...args) {
	d.compute.add(kernel, grid, groups...)
}

type args = []driver.Arg

// blocks returns the grid for n things, so many to a block.
func blocks(n, each int) driver.Grid { return driver.Grid{X: arena.CeilDiv(n, each), Y: 1} }

// gridStride returns the grid of a kernel whose threads take n elements in turn.
func gridStride(n int) driver.Grid { return blocks(min(n, maxBlocks*blockThreads), blockThreads) }
