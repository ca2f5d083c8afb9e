package cpu

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

// Forward implements device.Layer.
func (l *conv) Forward(r device.Rows) {
	if !l.large {
		l.dev.queue.add(&l.forward, r)
		return
	}
	parallelism := l.dev.pool.parallelism(l.work(r))
	rows := evenSplit(r.N, min(parallelism, arena.CeilDiv(r.N, pixelBlock)), r.N, wholeTiles)
	l.rows = r
	l.grid = grid{rows: rows, cols: evenSplit(l.panels, arena.CeilDiv(parallelism, rows.parts()), l.panels, simd.MaxPanels)}
	l.dev.run((*largeForward)(l), l.grid.tasks(), parallelism)
}

// largeForward has a task for each range of rows and panels.
type largeForward conv

func (l *largeForward) do(thread, task int) {
	first, end, firstPanel, endPanel := l.grid.tile(task)
	(*conv)(l).compute(thread, device.Rows{First: l.rows.First + first, N: end - first}, firstPanel, endPanel)
}

// compute gives some rows some panels of Y.
func (l *conv) compute(thread int, r device.Rows, firstPanel, endPanel int) {
	params := l.dev.Floats(l.Params)
	allX, allY := l.dev.Floats(l.X), l.dev.Floats(l.Y)
	taps := evenSplit(len(l.taps), 1, tapBlock, lanes)
	biases := params[len(l.taps)*l.pitch:]
	var prefetchX []float32
	if l.prefetchX {
		prefetchX = allX
	}
	sparse := l.sparseX // It holds until a block turns out not to be sparse.
	next := l.block(r, 0)
	for i := 1; !next.empty(); i++ {
		b := next
		next = l.block(r, i)
		x, y := allX[b.row*l.inLen:], allY[b.row*l.outLen:]
		flags := l.flags(b)
		if l.lineOffsets == nil { // A narrow layer has looked already.
			l.findRepeats(b, x, y)
		}
		p := simd.Product{A: x, BStride: len(l.taps) * lanes, CStride: lanes, Prefetch: l.toPrefetch(next, prefetchX, allY)}
		p.ARows = l.repeats.distinct(thread, 0, l.windows[b.from:], flags)
		p.CRows = l.repeats.distinct(thread, 1, l.offsets[b.from:], flags)
		for part := range taps.parts() {
			firstTap, endTap := taps.part(part)
			p.ACols = l.taps[firstTap:endTap]
			p.Accumulate = l.Residual || part > 0
			p.ReLU = l.ReLU && endTap == len(l.taps)
			p.Nonzero = simd.NonzeroColumns{}
			p.Panels = panelsAtOnce(endPanel - firstPanel)
			if sparse {
				sparse = p.FindNonzeroColumns(l.dev.nonzeroScratch(thread))
			}
			for panel := firstPanel; panel < endPanel; panel += p.Panels {
				p.B = params[(panel*len(l.taps)+firstTap)*lanes:]
				p.C = y[panel*lanes:]
				p.Panels = panelsAtOnce(endPanel - panel)
				p.Bias = nil
				if part == 0 {
					p.Bias = biases[panel*lanes:]
				}
				if l.large {
					p.Prefetch = l.nextWeights(params, taps, part, panel+p.Panels, firstPanel, endPanel)
				}
				l.dev.multiply(thread, &p)
			}
		}
		if len(p.ARows) < len(flags) {
			simd.CopyRepeats(y, l.offsets[b.from:b.to], flags, l.panels)
		}
	}
}

// nextWeights returns the first two blocks that the forward pass reads next, from a panel on. A large layer uses
// each for few rows, and would otherwise wait for memory.
func (l *conv) nextWeights(params []float32, taps split, part, panel, firstPanel, endPanel int) [2][]float32 {
	if panel >= endPanel {
		part = (part + 1) % taps.parts()
		panel = firstPanel
	}
	from, to := taps.part(part)
	return pairOf(params, len(l.taps)*lanes, from, to, panel, endPanel)
}
