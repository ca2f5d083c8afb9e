package actor

import (
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// opponent is what a sampler needs to play the agents that the present policy does not.
type opponent struct {
	policy  *localPolicy // nil for random moves
	params  []float32    // of the one that is acting
	emit    func(i int, params distribution.Row, version int64) error
	uniform distribution.Row // for random moves
}

func newOpponent(a *arena.Arena, o Options, s *sampler) opponent {
	if o.Opponents == nil {
		space := o.Layout.Action
		return opponent{uniform: distribution.Row{
			Policy: arena.Take[float32](a, stepBuffers, space.Outputs()),
			LogStd: slices.Repeat([]float32{device.MinLogStd}, len(space.Low)),
		}}
	}
	o.Architecture, o.Int8 = o.Opponents, false // Each change of opponent would have to be quantized.
	return opponent{
		policy: newLocalPolicy(a, o),
		emit:   func(i int, params distribution.Row, _ int64) error { return s.choose(i, params, s.greedy) },
	}
}

// Pin implements Weights.
func (o *opponent) Pin() (params []float32, version int64) { return o.params, 0 }

// Unpin implements Weights.
func (*opponent) Unpin() {}

// actAsOpponent is act under an opponent's weights. A random move is uniform over the options that are allowed, and
// within a vector's bounds.
func (s *sampler) actAsOpponent(params []float32, envs []int, slots []trajectory.Slot, rows []int) error {
	o, window := &s.opponent, s.window(envs, slots, rows)
	if o.policy != nil {
		o.params = params
		return o.policy.Infer(o, window, o.emit)
	}
	means := o.uniform.Policy[len(o.uniform.Policy)-len(o.uniform.LogStd):]
	for i, env := range envs {
		for j := range means {
			means[j] = 2*s.streams[env].Float32() - 1
		}
		if err := s.choose(i, o.uniform, false); err != nil {
			return err
		}
	}
	return nil
}
