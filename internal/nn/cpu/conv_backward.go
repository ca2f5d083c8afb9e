package cpu

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

// PrepareBackward implements device.Trainable.
func (l *conv) PrepareBackward() {
	if l.DX.Len == 0 {
		return
	}
	parallelism := l.dev.pool.parallelism(l.Weights() * moveCost)
	l.grid.rows = evenSplit(len(l.taps)/lanes, parallelism, len(l.taps), 1)
	l.dev.run((*transposeJob)(l), l.grid.rows.parts(), parallelism)
}

// transposeJob has a task for each range of tap panels.
type transposeJob conv

func (l *transposeJob) do(_, task int) {
	type square = [lanes * lanes]float32
	from, to := l.grid.rows.part(task)
	weights, transposed := l.dev.Floats(l.Params), l.dev.Floats(l.transposed)
	for tap := from * lanes; tap < to*lanes; tap += lanes {
		place := tap
		if l.flipped != nil { // The order is by panel of channels, and then backwards through the window.
			window := l.Height * l.Width
			place = tap%l.In.Pitch*window + (window-1-tap/l.In.Pitch)*lanes
		}
		for out := 0; out < l.pitch; out += lanes {
			simd.Transpose((*square)(transposed[place*l.pitch+out*lanes:]), (*square)(weights[out*len(l.taps)+tap*lanes:]))
		}
	}
}

// BackwardParams implements device.Trainable.
func (l *conv) BackwardParams(rows int) {
	r := device.Rows{N: rows}
	queue := &l.dev.queue
	if l.ReLU {
		queue.add(&l.reluBackward, r)
	}
	queue.flush()

	// Each block of taps packs DY again, so split the panels before the taps, and no finer than
	// the threads need. Half of them will have the input gradient to do.
	threads := l.dev.pool.threads
	if l.DX.Len > 0 && !l.large {
		threads = arena.CeilDiv(threads, 2)
	}
	tasks := min(l.dev.pool.parallelism(l.work(r)), threads)
	panels := evenSplit(l.panels, arena.CeilDiv(tasks, arena.CeilDiv(len(l.taps), tapBlock)), l.panels, 2)
	taps := evenSplit(len(l.taps), arena.CeilDiv(tasks, panels.parts()), tapBlock, wholeTapTiles)
	l.weightRows = r
	l.weightGrid = grid{rows: taps, cols: panels}
	queue.weightGradient = l
}

// backwardReLU takes DY back through the fused ReLU, in place.
func (l *conv) backwardReLU(_ int, r device.Rows) {
	simd.ReLUBackward(l.dev.row(l.DY, r.First, l.outLen, r.N*l.outLen), l.dev.row(l.Y, r.First, l.outLen, r.N*l.outLen))
}

// weightGradient has a task for each block of taps and panels.
func (l *conv) weightGradient(thread, task int) {
	firstTap, endTap, firstPanel, endPanel := l.weightGrid.tile(task)
	x, dy := l.dev.Floats(l.X), l.dev.Floats(l.DY)
	gradient := l.dev.Floats(l.DParams)
	biases := gradient[len(l.taps)*l.pitch:]
	packed := l.packed[thread*2*pixelBlock*lanes:]
	p := simd.Product{
		ARows: l.taps[firstTap:endTap], B: packed, BStride: pixelBlock * lanes,
		CRows: l.tapRows[firstTap:endTap], CStride: len(l.taps) * lanes, Accumulate: true,
		PairedRows: l.Width*l.In.Pitch%2 == 0,
	}
	var discarded [lanes]float32
	next := l.block(l.weightRows, 0)
	for i := 1; !next.empty(); i++ {
		b := next
		next = l.block(l.weightRows, i)
		flags := l.flags(b)
		p.A = x[b.row*l.inLen:]
		p.ACols = l.repeats.distinct(thread, 0, l.windows[b.from:], flags)
		p.Prefetch = l.toPrefetch(next, x, dy)
		for panel := firstPanel; panel < endPanel; panel += 2 {
			p.C = gradient[panel*p.CStride:]
			p.Panels = min(2, endPanel-panel)
			for j := range p.Panels {
				// Packing sums DY over the pixels, which is the gradient of the biases.
				out := (panel + j) * lanes
				sums := &discarded
				if firstTap == 0 {
					sums = (*[lanes]float32)(biases[out:])
				}
				simd.Pack(packed[j*p.BStride:], dy[b.row*l.outLen+out:], l.offsets[b.from:b.to], flags, sums)
			}
			if l.large {
				p.Prefetch = pairOf(gradient, p.CStride, firstTap, endTap, panel+2, endPanel)
			}
			p.Run()
		}
	}
}

// Backward implements device.Layer.
func (l *conv) Backward(r device.Rows) {
	switch {
	case l.DX.Len == 0:
	case !l.large:
		l.dev.queue.add(&l.backward, r)
	default:
		parallelism := l.dev.pool.parallelism(l.work(r))
		l.rows = r
		l.grid = grid{rows: evenSplit(r.N, 1, pixelBlock, wholeTiles), cols: evenSplit(len(l.taps)/lanes, parallelism, tapBlock/lanes, simd.MaxPanels)}
		l.dev.run((*largeBackward)(l), l.grid.tasks(), parallelism)
	}
}

// largeBackward has a task for each block of rows and tap panels.
type largeBackward conv

func (l *largeBackward) do(thread, task int) {
	first, end, firstPanel, endPanel := l.grid.tile(task)
	(*conv)(l).inputGradient(thread, device.Rows{First: l.rows.First + first, N: end - first}, firstPanel, endPanel)
}

// inputGradient gives some rows what some panels of taps add to DX. Only a dense layer may take fewer than all.
func (l *conv) inputGradient(thread int, r device.Rows, firstPanel, endPanel int) {
	dx, dy := l.dev.Floats(l.DX), l.dev.Floats(l.DY)
	transposed := l.dev.Floats(l.transposed)
	p := simd.Product{BStride: lanes * l.pitch, CStride: lanes}
	outputs := evenSplit(l.Outputs, 1, simd.MaxDepth, lanes)
	// Within a run of so many panels, no window's panel is another's, and the sums keep their order.
	run := l.In.Pitch / lanes
	if l.Width%l.Stride == 0 {
		run *= l.Stride
	}
	if !l.dense {
		clear(dx[r.First*l.inLen : r.End()*l.inLen])
	}
	for i := 0; ; i++ {
		b := l.block(r, i)
		if b.empty() {
			return
		}
		p.A = dy[b.row*l.outLen:]
		p.ARows = l.offsets[b.from:b.to]
		p.CRows = l.windows[b.from:b.to]
		for part := range outputs.parts() {
			first, end := outputs.part(part)
			p.ACols = l.outputs[first:end]
			p.Accumulate = !l.dense || part > 0
			p.Panels = panelsAtOnce(min(endPanel-firstPanel, run))
			if l.sparseDY {
				p.FindNonzeroColumns(l.dev.nonzeroScratch(thread))
			}
			for panel := firstPanel; panel < endPanel; panel += p.Panels {
				p.Panels = panelsAtOnce(min(endPanel-panel, run-panel%run))
				p.B = transposed[panel*p.BStride+first*lanes:]
				p.C = dx[b.row*l.inLen+int(l.taps[panel*lanes]):]
				if l.large {
					p.Prefetch = pairOf(transposed, p.BStride, first, end, panel+p.Panels, endPanel)
				}
				l.dev.multiply(thread, &p)
			}
		}
	}
}
