package stages

import (
	"context"
	"errors"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/run"
)

// AllReduce sums a gradient in the host's memory between two learners, over loopback. Both are in this process. The
// meter counts sums, and it returns the bytes that one learner sends for each.
func (s *Stages) AllReduce(ctx context.Context, meter Meter) (bytes float64, err error) {
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	o := run.GroupOptions(s.spec)
	o.Learners, o.OnGPU = 2, false
	var rings []*group.Ring
	var gradients []device.Buffer
	for o.Rank = range o.Learners {
		dev := cpu.New(a, s.spec.Policy.Layout, 0, 1)
		rings = append(rings, group.NewRing(a, dev, o))
		gradients = append(gradients, dev.Alloc(arena.Gradient, o.GradientLen))
	}
	if err := a.Err(); err != nil {
		return 0, err
	}
	err = group.OnLoopback(ctx, rings, func(rank int) error {
		ring, before := rings[rank], rings[rank].Sent()
		more := []float64{1} // It stands in for the totals of an update.
		for sums := 1.0; more[0] > 0; sums++ {
			if err := ring.SumGradient(gradients[rank]); err != nil {
				return err
			}
			more[0] = 0
			if rank == 0 && meter(1) {
				more[0] = 1
			}
			if err := ring.Sum(more); err != nil {
				return err
			}
			if rank == 0 {
				bytes = float64(ring.Sent()-before) / sums
			}
		}
		return nil
	})
	return bytes, err
}
