package cuda

import (
	"unsafe"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
)

const (
	transferBytes = 2 << 20
	totalsBytes   = int(unsafe.Sizeof(device.Totals{}))
)

// transfer is pinned memory through which anything but trajectories and published weights passes, a piece at a time.
// Between operations, none is in use.
type transfer struct {
	pinned []byte
	done   driver.Event
}

// Write implements device.Device.
func (d *Device) Write(dst device.Buffer, src []float32) {
	bytes := arena.View[byte](src[:min(len(src), dst.Len)])
	if len(bytes) > 0 && d.pinned.holds(bytes) {
		d.uploadAndWait(d.at(dst), bytes)
		return
	}
	d.write(d.at(dst), len(bytes), func(piece []byte, from int) { copy(piece, bytes[from:]) })
}

// write uploads n bytes, which fill provides in pieces.
func (d *Device) write(dst driver.Pointer, n int, fill func(piece []byte, from int)) {
	for from := 0; from < n; from += transferBytes {
		piece := d.transfers[0].pinned[:min(transferBytes, n-from)]
		fill(piece, from)
		d.uploadAndWait(dst+driver.Pointer(from), piece)
	}
}

func (d *Device) uploadAndWait(dst driver.Pointer, pinned []byte) {
	stream := d.compute.flush()
	d.ctx.Upload(stream, dst, pinned)
	d.ctx.Record(stream, d.transfers[0].done)
	d.await(d.transfers[0].done)
}

// Read implements device.Device.
func (d *Device) Read(dst []float32, src device.Buffer) error {
	return d.read(arena.View[byte](dst[:min(len(dst), src.Len)]), d.at(src))
}

// read downloads straight into memory that is pinned. Otherwise it asks for each piece while it copies
// the one before out of a transfer.
func (d *Device) read(dst []byte, src driver.Pointer) error {
	if len(dst) > 0 && d.pinned.holds(dst) {
		d.download(dst, src, d.transfers[0].done)
		d.await(d.transfers[0].done)
		return d.err()
	}
	for i := range arena.CeilDiv(len(dst), transferBytes) + 1 {
		if from := i * transferBytes; from < len(dst) {
			t := &d.transfers[i%2]
			d.download(t.pinned[:min(transferBytes, len(dst)-from)], src+driver.Pointer(from), t.done)
		}
		if i > 0 {
			t := &d.transfers[(i-1)%2]
			d.await(t.done)
			copy(dst[(i-1)*transferBytes:], t.pinned)
		}
	}
	return d.err()
}

// download queues a copy, after which an event passes.
func (d *Device) download(dst []byte, src driver.Pointer, done driver.Event) {
	stream := d.compute.flush()
	if d.pinned.refusal != nil { // the driver would wait for the kernels itself, with no timeout
		d.ctx.Record(stream, done)
		d.await(done)
	}
	d.ctx.Download(stream, dst, src)
	d.ctx.Record(stream, done)
}

// Sync implements device.Device.
func (d *Device) Sync() (device.Totals, error) {
	at := d.regions[d.totals].at
	if err := d.read(unsafe.Slice((*byte)(unsafe.Pointer(&d.hostTotals)), totalsBytes), at); err != nil {
		return device.Totals{}, err
	}
	d.clear(at, totalsBytes)
	d.buffers[0].busy, d.buffers[1].busy = false, false // the kernels followed every upload
	return d.hostTotals, nil
}
