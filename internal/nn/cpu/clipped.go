package cpu

import (
	"math"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// ClippedLoss implements device.Device.
func (d *Device) ClippedLoss(h device.Heads, c device.ClippedLoss) {
	values, valueGradients := d.Floats(h.Value.Values), d.Floats(h.Value.Gradient)
	weight := float64(c.Weight)
	d.clearValueGradients(&h, d.window.Len())
	for i := range d.window.Len() {
		slot, t := d.window.At(i)
		if slot.Flags()[t].Has(trajectory.Masked) {
			d.clearGradient(&h, i)
			continue
		}
		target := slot.Targets()[t]
		policy := d.Policy(&h, i)
		advantage := float64((target.Advantage - c.AdvantageMean) * c.AdvantageScale)
		logRatio := max(-device.MaxLogRatio, min(d.actions.LogProb(policy, slot, t)-float64(target.LogProb), device.MaxLogRatio))
		ratio := math.Exp(logRatio)
		clippedRatio := max(1-float64(c.RatioClip), min(ratio, 1+float64(c.RatioClip)))
		surrogateSlope := ratio * advantage // This is the derivative of the surrogate objective by log π.
		if clippedRatio*advantage < surrogateSlope {
			surrogateSlope = 0
		}
		gradient := d.policyRow(&h, h.Policy.Gradient, h.LogStd.Gradient, i)
		_, entropy := d.actions.Differentiate(gradient, policy, slot, t, distribution.Coefficients{
			Action: weight * surrogateSlope, Entropy: weight * float64(c.Entropy), Bound: weight * float64(c.Bound),
		})

		at := d.valueIndex(&h, i)
		value := values[at]
		residual := value - target.Return
		slope := c.Weight * c.Baseline
		if moved := value - target.Value; c.ValueClip > 0 && (moved > c.ValueClip || moved < -c.ValueClip) {
			residual = target.Value + max(-c.ValueClip, min(moved, c.ValueClip)) - target.Return
			slope = 0
		}
		valueGradients[at] = slope * residual

		d.totals.PolicyLoss -= min(ratio*advantage, clippedRatio*advantage)
		d.totals.BaselineLoss += 0.5 * float64(residual) * float64(residual)
		d.totals.EntropyLoss -= entropy
		d.countValue(value, target.Return)
		d.totals.KL += ratio - 1 - logRatio
		if clippedRatio != ratio {
			d.totals.Clipped++
		}
	}
}
