package cuda

import (
	"unsafe"

	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/vtrace"
)

// Observe implements device.Device.
func (d *Device) Observe(field int, x device.Buffer, pitch, border int) {
	f, rows := &d.options.Layout.Fields[field], d.window.Len()
	inputs := f.Inputs() / f.Frames()
	frame := device.Flat(inputs, inputs)
	if border > 0 {
		frame = device.Image{Height: f.Shape[0], Width: f.Shape[1], Pitch: inputs / f.Shape[0] / f.Shape[1], Border: border}
	}
	x = x.Slice(frame.At(0, 0), x.Len-frame.At(0, 0))
	n, run := rows*f.Inputs(), frame.Width*frame.Pitch
	stacks := args{
		driver.Int(d.staged.Ages), driver.Int(d.staged.Frames[field]), driver.Int(f.Frames()), driver.Int(inputs),
		d.buffer(x), driver.Int(pitch), driver.Int(rows), driver.Int(run), driver.Int(frame.Line()), driver.Int(frame.Plane()),
	}
	if f.DType == envs.Uint8 && (run|frame.Line()|x.Offset|pitch)%4 == 0 {
		d.launchStaged("observe_quads", gridStride(n/4), stacks, nil)
	} else {
		d.launchStaged("observe", gridStride(n), stacks, args{driver.Int(int(f.DType)), driver.Int(f.Classes)})
	}
}

// Normalize implements device.Device.
func (d *Device) Normalize(x, mean, variance device.Buffer) {
	n := d.window.Len() * mean.Len
	d.launch("normalize", gridStride(n), args{d.buffer(x), driver.Int(n), d.buffer(mean), d.buffer(variance), driver.Int(mean.Len)})
}

// reserveChoices returns the table of where each choice starts among the logits, and then their end.
// It is empty if there is no choice.
func (d *Device) reserveChoices() allocation {
	var starts []int
	if space := d.options.Layout.Action; len(space.Choices) > 0 {
		starts = append(starts, 0)
		for i, options := range space.Choices {
			starts = append(starts, starts[i]+options)
		}
	}
	return d.table(columnSide, len(starts), func(i int) int { return starts[i] })
}

// launchOnHead is launchStaged for a kernel with a warp for each of so many rows of the head.
func (d *Device) launchOnHead(kernel string, rows int, h device.Heads, rest args) {
	space := &d.options.Layout.Action
	task := 0
	if h.ValueOutputs > 1 {
		task = d.staged.Task
	}
	d.launchStaged(kernel, blocks(rows, blockWarps), args{
		driver.Int(d.staged.Actions), driver.Int(d.staged.Mask), driver.Int(len(space.Choices)), driver.Int(len(space.Low)),
		d.whole(d.choices), driver.Int(space.Outputs() - len(space.Low)),
		d.buffer(h.Policy.Values), driver.Int(h.Policy.Pitch), d.buffer(h.Value.Values), driver.Int(h.Value.Pitch),
		d.buffer(h.LogStd.Values), driver.Int(h.LogStd.Pitch), driver.Int(task), driver.Int(h.ValueOutputs),
	}, rest)
}

// Evaluate implements device.Device.
func (d *Device) Evaluate(h device.Heads, e device.Evaluation, discount float32) {
	o, rows := d.staged, d.window.Len()
	d.launchOnHead("evaluate", rows, h, args{
		driver.Int(o.LogProbs), driver.Int(o.TrainingRewards), driver.Int(o.Flags), driver.Int(rows), driver.Int(d.window.Steps()), driver.Float(discount),
		d.buffer(e.LogRhos), d.buffer(e.Discounts), d.buffer(e.Rewards), d.buffer(e.Values),
	})
}

// VTrace implements device.Device.
func (d *Device) VTrace(p vtrace.Params, v device.VTrace) {
	d.launchStaged("vtrace", blocks(len(d.window.Sequences), blockWarps), args{
		driver.Int(d.staged.Flags), driver.Int(d.window.Rows - 1),
		driver.Float(p.RhoBar), driver.Float(p.PGRhoBar), driver.Float(p.CBar), driver.Float(p.Lambda),
		d.buffer(v.LogRhos), d.buffer(v.Discounts), d.buffer(v.Rewards), d.buffer(v.Values),
	}, args{d.buffer(v.Targets), d.buffer(v.Advantages)})
}

// ClipAdvantages implements device.Device.
func (d *Device) ClipAdvantages(v device.VTrace, clip float32) {
	low, high := device.LogRatioBounds(clip)
	steps := d.window.Steps()
	d.launch("clip_advantages", gridStride(steps), args{d.buffer(v.Advantages), d.buffer(v.LogRhos), driver.Int(steps), driver.Float(low), driver.Float(high)})
}

// Loss implements device.Device.
func (d *Device) Loss(h device.Heads, r device.Returns, c device.Costs) {
	steps := d.window.Steps()
	d.launchOnHead("loss", steps, h, args{
		driver.Int(d.staged.Flags), driver.Int(steps), driver.Float(c.Baseline), driver.Float(c.Entropy), driver.Float(c.Bound),
		d.buffer(r.Targets), d.buffer(r.Advantages),
		d.buffer(h.Policy.Gradient), d.buffer(h.Value.Gradient), d.buffer(h.LogStd.Gradient), d.whole(d.terms),
	})
	d.sumTerms(steps)
}

// ClippedLoss implements device.Device.
func (d *Device) ClippedLoss(h device.Heads, c device.ClippedLoss) {
	steps := d.window.Len()
	d.launchOnHead("clipped_loss", steps, h, args{
		driver.Int(d.staged.Flags), driver.Int(d.staged.Targets), driver.Int(steps), driver.Float(c.Baseline), driver.Float(c.Entropy), driver.Float(c.Bound),
		driver.Float(c.RatioClip), driver.Float(c.ValueClip), driver.Float(c.AdvantageMean), driver.Float(c.AdvantageScale), driver.Float(c.Weight),
		d.buffer(h.Policy.Gradient), d.buffer(h.Value.Gradient), d.buffer(h.LogStd.Gradient), d.whole(d.terms),
	})
	d.sumTerms(steps)
}

// lossTerms is how many of the totals a loss adds to for each step.
const lossTerms = 8

// sumTerms adds the steps' terms to the first of the totals.
func (d *Device) sumTerms(steps int) {
	d.launch("sum_terms", blocks(lossTerms, 1), args{d.whole(d.terms), driver.Int(steps), d.whole(d.totals)})
}

// Optimize implements device.Device.
func (d *Device) Optimize(o device.Optimizer) {
	n, grid := driver.Int(o.Params.Len), gridStride(o.Params.Len)
	norm := d.regions[d.totals].at + driver.Pointer(unsafe.Offsetof(device.Totals{}.GradientNorm))
	d.launch("sum_squares", grid, args{d.buffer(o.Gradient), n, d.whole(d.squares)})
	d.launch("optimizer_step", grid, args{
		d.buffer(o.Params), d.buffer(o.Gradient), d.buffer(o.Mean), d.buffer(o.Square), n, d.whole(d.squares), driver.Double(o.MaxNorm),
		driver.Float(o.Beta1), driver.Float(1 - o.Beta1), driver.Float(o.Beta2), driver.Float(1 - o.Beta2),
		driver.Float(o.Rate), driver.Float(o.InnerEpsilon), driver.Float(o.Epsilon), norm.Arg(),
	})
}
