package cpu

import (
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/popart"
)

// NormalizeRewards implements device.Device.
func (d *Device) NormalizeRewards(e device.Evaluation, task int, scale popart.Scale) {
	rewards, discounts := d.Floats(e.Rewards), d.Floats(e.Discounts)
	steps, sequences := d.window.Steps(), d.window.Sequences
	for b, sequence := range sequences {
		if sequence.Slot.Task() != task {
			continue
		}
		for i := b; i < steps; i += len(sequences) {
			rewards[i] = scale.Reward(rewards[i], discounts[i])
		}
	}
}

// Rescale implements device.Device.
func (d *Device) Rescale(r device.Rescale) {
	weights, bias := d.Floats(r.Weights), d.Floats(r.Bias)
	for i := 0; i < len(weights); i += device.Panel {
		weights[i] *= r.Factor
	}
	bias[0] = r.Factor*bias[0] + r.Shift
}
