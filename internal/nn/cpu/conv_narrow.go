package cpu

import (
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

// isNarrow reports whether the layer has so few outputs that a Product waits for its loads, and suits a LineProduct. It does
// not follow the CPU, so that the plan does not.
func (l *conv) isNarrow() bool {
	windows := l.Width == simd.LineWindow && l.Stride == 1 && l.In.Pitch%lanes == 0
	return windows && l.panels == 1 && l.span == 1 && l.Out().Width >= simd.LineWindow
}

// computeNarrow takes an image by lines, unless so many of its windows repeat that it is faster to skip them.
// Both ways give the same bits.
func (l *conv) computeNarrow(thread int, r device.Rows) {
	for row := r.First; row < r.End(); row++ {
		image := device.Rows{First: row, N: 1}
		if repeated := l.findImageRepeats(image); simd.PrefersLines() && 2*repeated < l.pixels {
			l.computeLines(row)
		} else {
			l.compute(thread, image, 0, l.panels)
		}
	}
}

// findImageRepeats sets the flags of all an image's blocks, and returns how many of its windows repeat.
func (l *conv) findImageRepeats(image device.Rows) (repeated int) {
	x, y := l.dev.row(l.X, image.First, l.inLen, l.inLen), l.dev.row(l.Y, image.First, l.outLen, l.outLen)
	for i := range l.blocks.parts() {
		for _, flag := range l.findRepeats(l.block(image, i), x, y) {
			repeated -= int(flag)
		}
	}
	return repeated
}

// computeLines has a product for each line of the window.
func (l *conv) computeLines(row int) {
	params, x := l.dev.Floats(l.Params), l.dev.row(l.X, row, l.inLen, l.inLen)
	p := simd.LineProduct{
		ARows: l.lineWindows, C: l.dev.row(l.Y, row, l.outLen, l.outLen), CRows: l.lineOffsets,
		Width: l.pixels / len(l.lineOffsets), Channels: l.In.Pitch, Bias: params[len(l.taps)*lanes:], Accumulate: l.Residual,
	}
	line := l.Width * l.In.Pitch
	for tap := 0; tap < len(l.taps); tap += line {
		p.A, p.B = x[l.taps[tap]:], params[tap*lanes:]
		p.ReLU = l.ReLU && tap+line == len(l.taps)
		p.Run()
		p.Bias, p.Accumulate = nil, true
	}
}
