package cpu

import (
	"math"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

// UseInt8 makes the device compute the larger layers that it builds from now on with 8-bit integers, if they only
// infer. They read their weights in Quantize alone.
func (d *Device) UseInt8() { d.useInt8 = true }

// Quantize gives the int8 layers their present parameters.
func (d *Device) Quantize() {
	for _, l := range d.int8Layers {
		l.quantize()
	}
}

// suitsInt8 reports whether a layer can be an int8Conv, and is worth it. A small dense layer is not, so the heads keep their precision.
func suitsInt8(c device.Conv) bool {
	inGroups := c.Width*c.In.Pitch%simd.Int8Group == 0
	return c.DParams.Len == 0 && inGroups && c.Taps() <= simd.MaxInt8Depth && (!c.Dense() || c.Weights() >= largeWeights)
}

// int8Conv is the forward pass of a convolution in integers. Each row of X is quantized by its own range, so a row's
// result does not depend on the others.
type int8Conv struct {
	*conv
	groups  []int32 // It has the offset of each group of taps in a window.
	weights []int8
	columns []simd.Int8Columns

	// One product takes so many rows: one image, or a span of a dense layer's.
	together int
	// For each thread, these hold those rows.
	x      []byte
	ranges []simd.Range

	field int // It is the field whose bytes take the place of X, or noField.
}

const noField = -1

func newInt8Conv(d *Device, c device.Conv) *int8Conv {
	l := &int8Conv{conv: newForwardConv(d, c, c.Out()), together: 1, field: noField}
	if l.dense {
		l.together = l.span
	}
	l.groups = d.table(c.Taps()/simd.Int8Group, func(group int) int { return c.Tap(group * simd.Int8Group) })
	l.weights = arena.Take[int8](d.arena, arena.Int8Weights, c.Weights())
	l.columns = arena.Make[simd.Int8Columns](d.arena, arena.Int8Weights, l.panels)
	l.x = arena.Take[byte](d.arena, scratchLabel, d.pool.threads, l.together, l.inLen)
	l.ranges = arena.Make[simd.Range](d.arena, scratchLabel, d.pool.threads*l.together)
	l.forward.run = l.compute
	d.int8Layers = append(d.int8Layers, l)
	return l
}

func (l *int8Conv) quantize() {
	params, panelLen := l.dev.Floats(l.Params), len(l.taps)*lanes
	for panel := range l.columns {
		simd.QuantizePanel(l.weights[panel*panelLen:], &l.columns[panel], params[panel*panelLen:][:panelLen])
		copy(l.columns[panel].Bias[:], params[len(l.weights)+panel*lanes:])
	}
}

// passBytes reports whether only int8 convolutions read x, and if so has them take a field of bytes as it is. They would
// otherwise round its floats back to bytes.
func (d *Device) passBytes(field int, x device.Buffer) (passed bool) {
	if f := &d.layout.Fields[field]; f.DType != envs.Uint8 || f.Classes > 0 {
		return false
	}
	for _, l := range d.int8Layers {
		if l.X == x && !l.dense && l.In.Border == 0 { // X is an image, so any other layer that reads it is like this one.
			l.field = field
			passed = true
		}
	}
	return passed
}

// quantizeRow writes a row of X as bytes.
func (l *int8Conv) quantizeRow(dst []byte, row int) simd.Range {
	if l.field == noField {
		return simd.Quantize(dst, l.dev.row(l.X, row, l.inLen, l.inLen))
	}
	slot, t := l.dev.window.At(row)
	for k := range l.In.Planes {
		copy(dst[k*l.In.Plane():], slot.Stacked(l.field, t, k))
	}
	return simd.Range{Step: 1.0 / math.MaxUint8}
}

// Forward implements device.Layer. A large layer is fused with no other, so that it reads its weights once for all rows.
func (l *int8Conv) Forward(r device.Rows) {
	if !l.large {
		l.dev.queue.add(&l.forward, r)
		return
	}
	l.dev.queue.flush()
	l.compute(0, r)
}

func (l *int8Conv) compute(thread int, r device.Rows) {
	y := l.dev.Floats(l.Y)
	p := simd.Int8Product{
		A: l.x[thread*l.together*l.inLen:], ACols: l.groups, B: l.weights, Columns: l.columns,
		Accumulate: l.Residual, ReLU: l.ReLU,
	}
	for first := r.First; first < r.End(); first += l.together {
		rows := min(l.together, r.End()-first)
		p.Ranges = l.ranges[thread*l.together:][:rows]
		for i := range p.Ranges {
			p.Ranges[i] = l.quantizeRow(p.A[i*l.inLen:], first+i)
		}
		p.ARows = l.windows[:rows*l.pixels]
		p.CRows = l.offsets[:rows*l.pixels]
		p.C = y[first*l.outLen:]
		p.Run()
	}
}
