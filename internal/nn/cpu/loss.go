package cpu

import (
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/vtrace"
)

// policyRow returns row i of a head's policy, from the buffers given for its two parts.
func (d *Device) policyRow(h *device.Heads, policy, logStd device.Buffer, i int) (r distribution.Row) {
	r.Policy = d.row(policy, i, h.Policy.Pitch, d.outputs)
	if logStd.Len > 0 {
		r.LogStd = d.row(logStd, i, h.LogStd.Pitch, len(d.layout.Action.Low))
	}
	return r
}

func (d *Device) clearGradient(h *device.Heads, i int) {
	gradient := d.policyRow(h, h.Policy.Gradient, h.LogStd.Gradient, i)
	clear(gradient.Policy)
	clear(gradient.LogStd)
	d.Floats(h.Value.Gradient)[d.valueIndex(h, i)] = 0
}

// valueIndex returns where row i's value is in the head.
func (d *Device) valueIndex(h *device.Heads, i int) int {
	if h.ValueOutputs <= 1 {
		return i * h.Value.Pitch
	}
	slot, _ := d.window.At(i)
	return i*h.Value.Pitch + slot.Task()
}

// clearValueGradients comes before a loss, which sets only that of each row's own task.
func (d *Device) clearValueGradients(h *device.Heads, rows int) {
	if h.ValueOutputs <= 1 {
		return
	}
	for i := range rows {
		clear(d.row(h.Value.Gradient, i, h.Value.Pitch, h.ValueOutputs))
	}
}

// Policy returns row i of a head's policy.
func (d *Device) Policy(h *device.Heads, i int) distribution.Row {
	return d.policyRow(h, h.Policy.Values, h.LogStd.Values, i)
}

// Evaluate implements device.Device.
func (d *Device) Evaluate(h device.Heads, e device.Evaluation, discount float32) {
	output, values := d.Floats(h.Value.Values), d.Floats(e.Values)
	for i := range d.window.Len() {
		values[i] = output[d.valueIndex(&h, i)]
	}
	logRhos, discounts, rewards := d.Floats(e.LogRhos), d.Floats(e.Discounts), d.Floats(e.Rewards)
	for i := range d.window.Steps() {
		slot, t := d.window.At(i)
		logRhos[i] = float32(d.actions.LogProb(d.Policy(&h, i), slot, t)) - slot.LogProbs()[t]
		rewards[i] = slot.TrainingRewards()[t]
		discounts[i] = discount
		flags := slot.Flags()[t]
		if flags.Has(trajectory.Terminal) {
			discounts[i] = 0
		}
		d.masked[i] = flags.Has(trajectory.Masked)
	}
}

// VTrace implements device.Device.
func (d *Device) VTrace(p vtrace.Params, v device.VTrace) {
	n, values := d.window.Steps(), d.Floats(v.Values)
	err := p.Compute(vtrace.Batch{
		T:         d.window.Rows - 1,
		B:         len(d.window.Sequences),
		LogRhos:   d.Floats(v.LogRhos)[:n],
		Discounts: d.Floats(v.Discounts)[:n],
		Rewards:   d.Floats(v.Rewards)[:n],
		Values:    values[:n],
		Bootstrap: values[n:d.window.Len()],
		Masked:    d.masked[:n],
	}, d.Floats(v.Targets)[:n], d.Floats(v.Advantages)[:n])
	d.Fail(err)
}

// ClipAdvantages implements device.Device.
func (d *Device) ClipAdvantages(v device.VTrace, clip float32) {
	low, high := device.LogRatioBounds(clip)
	logRhos, advantages := d.Floats(v.LogRhos), d.Floats(v.Advantages)
	for i, advantage := range advantages[:d.window.Steps()] {
		if advantage > 0 && logRhos[i] > high || advantage < 0 && logRhos[i] < low {
			advantages[i] = 0
		}
	}
}

// Loss implements device.Device. Targets and advantages are constants.
func (d *Device) Loss(h device.Heads, r device.Returns, c device.Costs) {
	values, valueGradients := d.Floats(h.Value.Values), d.Floats(h.Value.Gradient)
	targets, advantages := d.Floats(r.Targets), d.Floats(r.Advantages)
	d.clearValueGradients(&h, d.window.Steps())
	for i := range d.window.Steps() {
		if d.masked[i] {
			d.clearGradient(&h, i)
			continue
		}
		gradient := d.policyRow(&h, h.Policy.Gradient, h.LogStd.Gradient, i)
		slot, t := d.window.At(i)
		advantage := float64(advantages[i])
		at := d.valueIndex(&h, i)
		value := values[at]
		logProb, entropy := d.actions.Differentiate(gradient, d.Policy(&h, i), slot, t, distribution.Coefficients{Action: advantage, Entropy: float64(c.Entropy), Bound: float64(c.Bound)})
		residual := value - targets[i]
		valueGradients[at] = c.Baseline * residual

		d.totals.PolicyLoss -= logProb * advantage
		d.totals.BaselineLoss += 0.5 * float64(residual) * float64(residual)
		d.totals.EntropyLoss -= entropy
		d.countValue(value, targets[i])
	}
}

// countValue adds a step's value and its target to the totals.
func (d *Device) countValue(value, target float32) {
	d.totals.Value += float64(value)
	d.totals.Target += float64(target)
	d.totals.TargetSquare += float64(target) * float64(target)
}
