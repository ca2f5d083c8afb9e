// Package cpu is the device that computes on the host's cores.
//
// Threads split work by output, and each output is summed in one fixed order, so results do not
// depend on the number of threads and no thread keeps a copy of the gradient. A small network may instead have shards.
package cpu

import (
	"fmt"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// scratchLabel labels, in the plan, the memory that only this device needs.
const scratchLabel = arena.KernelScratch

// Device implements device.Device. It defers the work of layers until something reads or writes its memory.
type Device struct {
	arena       *arena.Arena
	layout      *trajectory.Layout
	actions     distribution.Distribution
	rows        int // in the largest window
	outputs     int // It is the width of the policy.
	pool        *threadPool
	queue       fusionQueue
	allocations [][]float32
	nonzero     []uint16 // For each thread, it lists the columns of a block that are not zero.
	useInt8     bool
	int8Layers  []*int8Conv
	shards      []*Device

	window trajectory.Window
	totals device.Totals
	err    error

	// The operations that run on the thread pool keep their arguments here, so that they allocate nothing.
	observations []observation // There is one for each field.
	optimizing   optimizerJob
	copying      copyJob
	masked       []bool
}

// New returns a device with the given number of threads, the caller's included, for windows of
// up to rows rows in the given layout.
func New(a *arena.Arena, layout *trajectory.Layout, rows, threads int) *Device {
	outputs := layout.Action.Outputs()
	pool := newThreadPool(threads)
	return &Device{
		arena:        a,
		layout:       layout,
		rows:         rows,
		pool:         pool,
		queue:        newFusionQueue(pool),
		masked:       arena.Bools(a, scratchLabel, rows),
		actions:      distribution.For(layout.Action, arena.Take[float64](a, scratchLabel, outputs)),
		outputs:      outputs,
		nonzero:      arena.Take[uint16](a, scratchLabel, threads, simd.NonzeroScratchLen(pixelBlock)),
		observations: make([]observation, len(layout.Fields)),
	}
}

// constructors are the layers that the device implements. Each one's file registers it.
var constructors = device.Constructors[*Device]{}

// NewLayer implements device.Device.
func (d *Device) NewLayer(description device.Description) device.Layer {
	l, err := constructors.NewLayer(d, description)
	if err != nil {
		d.arena.Fail(fmt.Errorf("the CPU device: %w", err))
	}
	return l
}

// Open implements device.Device. The arena has taken everything already.
func (d *Device) Open() error { return d.arena.Err() }

// PinShared implements device.Device. The CPU reaches all memory as it is.
func (d *Device) PinShared(_, _ []byte) error { return nil }

// Close implements device.Device. It ends the device's threads.
func (d *Device) Close() error {
	d.pool.close()
	return nil
}

// Alloc implements device.Device.
func (d *Device) Alloc(label string, dims ...int) device.Buffer {
	b := d.Borrow(arena.Product(dims...))
	d.Lend(b, arena.Take[float32](d.arena, arena.Label(label), dims...))
	return b
}

// Borrow returns a buffer of n values with no memory of its own. Lend gives it some.
func (d *Device) Borrow(n int) device.Buffer {
	d.allocations = append(d.allocations, nil)
	return device.Buffer{Allocation: len(d.allocations) - 1, Len: n}
}

// Lend puts mem behind a borrowed buffer, until the next Lend.
func (d *Device) Lend(b device.Buffer, mem []float32) {
	d.queue.flush()
	d.allocations[b.Allocation] = mem
}

// Floats returns the memory of a buffer, once every operation has run.
func (d *Device) Floats(b device.Buffer) []float32 {
	d.queue.flush()
	return d.allocations[b.Allocation][b.Offset:][:b.Len]
}

// Write implements device.Device.
func (d *Device) Write(dst device.Buffer, src []float32) { copy(d.Floats(dst), src) }

// Read implements device.Device.
func (d *Device) Read(dst []float32, src device.Buffer) error {
	d.parallelCopy(dst[:min(len(dst), src.Len)], d.Floats(src))
	return nil
}

// Zero implements device.Device.
func (d *Device) Zero(b device.Buffer) { d.parallelCopy(d.Floats(b), nil) }

// Stage implements device.Device. The slots are read where they lie.
func (d *Device) Stage(w trajectory.Window) {
	d.queue.flush()
	d.window = w
}

func (d *Device) nonzeroScratch(thread int) []uint16 {
	return d.nonzero[thread*simd.NonzeroScratchLen(pixelBlock):]
}

// run does a job after all that was called before it.
func (d *Device) run(j job, tasks, parallelism int) {
	d.queue.flush()
	d.pool.run(j, tasks, parallelism)
}

// Fail keeps an error for Sync, unless it has one already. It is for those who compute in the
// device's memory themselves.
func (d *Device) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// Sync implements device.Device.
func (d *Device) Sync() (device.Totals, error) {
	d.queue.flush()
	totals, err := d.totals, d.err
	d.totals = device.Totals{}
	d.err = nil
	return totals, err
}
