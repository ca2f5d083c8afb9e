package cpu

import (
	"math"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// observation is the rowOp that decodes one field.
type observation struct {
	rowOp
	dev   *Device
	field int
	frame device.Image // With no border, it is a single line.
	x     []float32
}

// Observe implements device.Device.
func (d *Device) Observe(field int, x device.Buffer, pitch, border int) {
	if d.passBytes(field, x) {
		return
	}
	floats := d.Floats(x) // This flushes the queue, in which the operation may still wait.
	o := &d.observations[field]
	if o.dev == nil || o.frame.Border != border {
		*o = observation{dev: d, field: field, frame: frameOf(&d.layout.Fields[field], border)}
		o.run = o.decode
	}
	o.values = pitch
	o.prefetch = x
	o.pitch = pitch
	o.x = floats
	d.queue.add(&o.rowOp, device.Rows{N: d.window.Len()})
}

func frameOf(f *envs.Field, border int) device.Image {
	if border == 0 {
		n := f.Inputs() / f.Frames()
		return device.Flat(n, n)
	}
	channels := f.Elements() / (f.Shape[0] * f.Shape[1])
	return device.Image{Planes: 1, Height: f.Shape[0], Width: f.Shape[1], Channels: channels, Pitch: channels, Border: border}
}

func (o *observation) decode(_ int, r device.Rows) {
	f := &o.dev.layout.Fields[o.field]
	plane, line := o.frame.Plane(), o.frame.Line()
	first := o.frame.At(0, 0)
	frames := f.Frames()
	for i := r.First; i < r.End(); i++ {
		slot, t := o.dev.window.At(i)
		for k := range frames {
			x := o.x[i*o.values+k*plane+first:]
			frame := slot.Stacked(o.field, t, k)
			bytes := len(frame) / o.frame.Height
			for y := range o.frame.Height {
				trajectory.Decode(x[y*line:], frame[y*bytes:][:bytes], f)
			}
		}
	}
}

// ObserveClasses implements device.Device.
func (d *Device) ObserveClasses(field int, x device.Buffer) {
	rest := arena.View[byte](d.Floats(x))
	for i := range d.window.Len() {
		slot, t := d.window.At(i)
		for k := range d.layout.Fields[field].Frames() {
			rest = rest[copy(rest, slot.Stacked(field, t, k)):]
		}
	}
}

// Normalize implements device.Device.
func (d *Device) Normalize(x, mean, variance device.Buffer) {
	const block = 256 // The roots of so many columns are taken at once, for all rows.
	var scales [block]float32
	for first := 0; first < mean.Len; first += block {
		means := d.Floats(mean)[first:min(first+block, mean.Len)]
		for j, v := range d.Floats(variance)[first:][:len(means)] {
			scales[j] = float32(1 / math.Sqrt(float64(v)+device.VarianceFloor))
		}
		for i := range d.window.Len() {
			row := d.Floats(x)[i*mean.Len+first:][:len(means)]
			for j, m := range means {
				switch v := (row[j] - m) * scales[j]; {
				case v > device.MaxDeviations:
					row[j] = device.MaxDeviations
				case v < -device.MaxDeviations:
					row[j] = -device.MaxDeviations
				default:
					row[j] = v
				}
			}
		}
	}
}
