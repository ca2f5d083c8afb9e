package learner

import (
	"fmt"
	"math"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
)

// trainer is what every algorithm works with: a network on its device, and the optimizer.
type trainer struct {
	dev             device.Device
	net             *network.Network
	optimizer       device.Optimizer // its buffers
	hyperparameters Optimizer
	progress        *Progress
	peers           peers
	modelLoss       float64 // the sum of a gorgonia model's own loss, so far in this update
	returns         returnNormalizer
}

// applyGradient sums the gradient over the group and has the optimizer take a step, unless the sum is not finite.
// It adds the device's totals to the report.
func (t *trainer) applyGradient(u *Update) error {
	if err := t.peers.sumGradient(t.optimizer.Gradient); err != nil {
		return err
	}
	t.dev.Optimize(t.hyperparameters.step(t.optimizer, u.LearningRate, t.progress.Averaged+1))
	totals, err := t.dev.Sync()
	if err != nil {
		return err
	}
	if math.IsNaN(t.modelLoss) || math.IsInf(t.modelLoss, 0) {
		return fmt.Errorf("%w: in update %d the model's own loss is %g, and the update was not applied; check the terms of its AddLoss, or %s",
			ErrDiverged, t.progress.Updates+1, t.modelLoss, divergenceAdvice)
	}
	if !device.SafeToSquare(totals.GradientNorm) {
		return fmt.Errorf("%w: update %d has a gradient of norm %g and was not applied; %s",
			ErrDiverged, t.progress.Updates+1, totals.GradientNorm, divergenceAdvice)
	}
	t.progress.Averaged++
	u.Descents++
	u.Totals.Add(totals)
	return nil
}
