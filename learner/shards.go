package learner

import (
	"errors"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// shard is a network with a gradient of its own, which takes a part of each batch.
type shard struct {
	dev      device.Device
	net      *network.Network
	gradient device.Buffer

	// These are of its latest part.
	modelLoss float64
	totals    device.Totals
	err       error

	values, logRhos, rewards, discounts device.Buffer
	vs, advantages                      device.Buffer
	hostTargets                         []float32 // room for vs, if PopArt needs them by task
}

// keepTargets writes a window's value targets to its slots, if PopArt needs them by task.
func (s *shard) keepTargets(w trajectory.Window) {
	if len(s.hostTargets) == 0 {
		return
	}
	targets := s.hostTargets[:w.Steps()]
	s.err = errors.Join(s.err, s.dev.Read(targets, s.vs))
	for i, target := range targets {
		slot, t := w.At(i)
		slot.Targets()[t].Return = target
	}
}

func newShard(dev device.Device, net *network.Network, gradient device.Buffer, rows int) *shard {
	forEachRow := func() device.Buffer { return dev.Alloc(arena.Activations, rows) }
	return &shard{
		dev: dev, net: net, gradient: gradient,
		values: forEachRow(), logRhos: forEachRow(), rewards: forEachRow(), discounts: forEachRow(),
		vs: forEachRow(), advantages: forEachRow(),
	}
}

// shards share a batch out. The parts and the order of their sum are fixed, so timing changes no result.
type shards struct {
	trainer *trainer
	all     []*shard       // The first has the trainer's own device, network and gradient.
	sharder device.Sharder // It is nil if there is no other.
	batch   []trajectory.Sequence
	run     func(shard int) // made once, since a closure allocates
}

func newShards(a *arena.Arena, t *trainer, o Options, params device.Buffer, compute func(s *shard, part []trajectory.Sequence)) *shards {
	s := &shards{trainer: t, all: []*shard{newShard(t.dev, t.net, t.optimizer.Gradient, o.Rows())}}
	for len(s.all) < o.Shards {
		s.sharder = t.dev.(device.Sharder)
		dev, params := s.sharder.NewShard(params)
		gradient := dev.Alloc(arena.Gradient, t.optimizer.Gradient.Len)
		s.all = append(s.all, newShard(dev, network.New(dev, o.Architecture, o.Rows(), params, gradient), gradient, o.Rows()))
	}
	if o.NormalizeReturns && t.returns.hasSeveralTasks() {
		for _, shard := range s.all {
			shard.hostTargets = arena.Take[float32](a, arena.Activations, o.Rows())
		}
	}
	s.run = func(i int) {
		s.all[i].modelLoss, s.all[i].err = 0, nil
		compute(s.all[i], s.batch[len(s.batch)*i/len(s.all):len(s.batch)*(i+1)/len(s.all)])
		if s.sharder != nil {
			s.all[i].totals, s.all[i].err = s.all[i].dev.Sync() // This also runs what the device has put off.
		}
	}
	return s
}

// computeGradient leaves the gradient of the whole batch in the trainer's.
func (s *shards) computeGradient(batch []trajectory.Sequence, u *Update) (err error) {
	s.batch = batch
	if s.sharder == nil {
		s.run(0)
	} else {
		s.sharder.RunShards(s.run)
	}
	for i, shard := range s.all {
		if i > 0 {
			s.sharder.AddFromShard(s.all[0].gradient, i, shard.gradient)
		}
		s.trainer.modelLoss += shard.modelLoss
		u.Totals.Add(shard.totals)
		err = errors.Join(err, shard.err)
	}
	return err
}
