package inference

import (
	"errors"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// policy is the server's network, on any device. It has a copy of the weights there, so the learner can go on
// changing its own.
type policy struct {
	dev     device.Device
	net     *network.Network
	params  device.Buffer
	version int64 // of the params
	loaded  bool

	// These take a whole batch's results from the device at once, since each read waits for it.
	heads, logStds, states []float32
}

func newPolicy(a *arena.Arena, dev device.Device, o Options) *policy {
	params := dev.Alloc(arena.Weights, o.Architecture.Len())
	net := network.NewPolicy(dev, o.Architecture, o.BatchSize, params)
	return &policy{
		dev: dev, net: net, params: params,
		heads:   arena.Take[float32](a, requests, net.Heads.Policy.Values.Len),
		logStds: arena.Take[float32](a, requests, net.Heads.LogStd.Values.Len),
		states:  arena.Take[float32](a, requests, o.Architecture.StateScratchLen(o.BatchSize)),
	}
}

// load copies a version of the weights to the device, unless it is there already.
func (p *policy) load(params []float32, version int64) {
	if p.loaded && version == p.version {
		return
	}
	p.dev.Write(p.params, params)
	if onCPU, ok := p.dev.(*cpu.Device); ok {
		onCPU.Quantize()
	}
	p.version, p.loaded = version, true
}

// infer writes the distribution of each row, and moves its recurrent state past it.
func (p *policy) infer(rows []trajectory.Sequence, outputs []distribution.Row) error {
	p.net.Forward(trajectory.Window{Sequences: rows, Rows: 1})
	policy, logStd := &p.net.Heads.Policy, &p.net.Heads.LogStd
	err := errors.Join(p.read(p.heads, policy, len(rows)), p.read(p.logStds, logStd, len(rows)), p.net.ReadStates(rows, p.states))
	for i, output := range outputs {
		copy(output.Policy, p.heads[i*policy.Pitch:])
		copy(output.LogStd, p.logStds[i*logStd.Pitch:])
	}
	return err
}

func (p *policy) read(into []float32, head *device.Head, rows int) error {
	if head.Values.Len == 0 {
		return nil
	}
	return p.dev.Read(into[:min(rows*head.Pitch, len(into))], head.Values)
}
