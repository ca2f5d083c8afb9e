package cuda

import (
	"github.com/impala/impala/cuda/internal/driver"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/popart"
)

// NormalizeRewards implements device.Device.
func (d *Device) NormalizeRewards(e device.Evaluation, task int, scale popart.Scale) {
	steps := d.window.Steps()
	d.launchStaged("normalize_rewards", gridStride(steps), args{driver.Int(d.staged.Task), driver.Int(task)}, args{
		d.buffer(e.Rewards), d.buffer(e.Discounts), driver.Int(steps), driver.Float(scale.Mean), driver.Float(scale.Std),
	})
}

// Rescale implements device.Device.
func (d *Device) Rescale(r device.Rescale) {
	taps := arena.CeilDiv(r.Weights.Len, device.Panel)
	d.launch("rescale_output", gridStride(taps), args{
		d.buffer(r.Weights), driver.Int(taps), d.buffer(r.Bias), driver.Float(r.Factor), driver.Float(r.Shift),
	})
}
