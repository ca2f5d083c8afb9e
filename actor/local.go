package actor

import (
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
)

const noVersion = -1

// localPolicy runs the network on the CPU, on the actor's own thread.
type localPolicy struct {
	dev       *cpu.Device
	net       *network.Network
	params    device.Buffer // It is borrowed: the weights are read where they are published.
	states    []float32     // scratch
	batchSize int           // envs in one forward pass
	quantized int64         // the version of the weights in the int8 layers
}

func newLocalPolicy(a *arena.Arena, o Options) *localPolicy {
	batchSize := o.Architecture.InferenceRows(o.Envs)
	dev := cpu.New(a, o.Layout, batchSize, 1)
	if o.Int8 {
		dev.UseInt8()
	}
	params := dev.Borrow(o.Architecture.Len())
	net := network.NewPolicy(dev, o.Architecture, batchSize, params)
	states := arena.Take[float32](a, stepBuffers, o.Architecture.StateScratchLen(batchSize))
	return &localPolicy{dev: dev, net: net, params: params, states: states, batchSize: batchSize, quantized: noVersion}
}

// Infer implements Policy. All envs act under the same version of the weights.
func (p *localPolicy) Infer(weights Weights, window trajectory.Window, emit func(int, distribution.Row, int64) error) error {
	params, version := weights.Pin()
	defer weights.Unpin()
	p.dev.Lend(p.params, params)
	if version != p.quantized {
		p.dev.Quantize()
		p.quantized = version
	}

	envs := len(window.Sequences)
	for first := 0; first < envs; first += p.batchSize {
		batch := window.Sequences[first:min(first+p.batchSize, envs)]
		p.net.Forward(trajectory.Window{Sequences: batch, Rows: 1})
		if _, err := p.dev.Sync(); err != nil {
			return err
		}
		for i := range batch {
			if err := emit(first+i, p.dev.Policy(&p.net.Heads, i), version); err != nil {
				return err
			}
		}
		if err := p.net.ReadStates(batch, p.states); err != nil {
			return err
		}
	}
	return nil
}
