// Package learner turns batches of trajectories into new weights, by IMPALA (Espeholt et al. 2018) or by
// PPO (Schulman et al. 2017).
//
// A learner knows only a ring, a device and somewhere to publish. It takes its memory when it is
// built, and allocates nothing while it learns.
package learner

import (
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Ring lends the learner full slots.
type Ring interface {
	// Pool returns the memory of all slots, one after the other. A slot holds one trajectory.
	Pool() []byte
	// Take waits for a batch of full slots, and writes their indices.
	Take(batch []int32) error
	// Release gives slots back, for the actors to fill again.
	Release(slots []int32)
	// Err is not nil once the run is to stop. PPO then breaks off its update.
	Err() error
}

// Publisher takes the weights to the actors. It calls fill, unless actors are reading all its buffers.
type Publisher interface {
	Publish(version int64, fill func(params []float32) error) error
}

// Progress counts what has been learned from. A checkpoint keeps it.
type Progress struct {
	Steps   int64 `json:"steps"`
	Updates int64 `json:"updates"`
	// Averaged counts the optimizer's steps since its moments were zero, for Adam's bias correction and
	// for the start of TensorFlow's RMSProp.
	Averaged int64 `json:"averaged"`
	// Inherited is how many steps the normalizer saw in the runs whose weights this one started from.
	Inherited int64 `json:"inherited_steps,omitempty"`
}

// Learner holds the weights and the optimizer's state.
type Learner struct {
	Progress Progress
	Bonus    *exploration.Bonus

	trainer
	options    Options
	params     device.Buffer
	normalizer *network.Normalizer
	algorithm  algorithm
	replay     *replay
	random     *rng.Stream                  // reseeded for each update
	download   func(params []float32) error // made once, since a closure allocates

	fresh     []int32 // the slots that this update has taken from the ring
	batch     []trajectory.Sequence
	visitKeys []float64 // of the whole group's fresh trajectories, for the lifetime counts
	chunk     []float32 // see eachChunk
	report    Update

	nextComparison int64 // the update after which the group's weights are compared
	checksum       [1]uint32
}

// algorithm learns from a batch of whole trajectories at u's learning rate, and reports in u.
type algorithm interface {
	update(batch []trajectory.Sequence, ring Ring, u *Update) error
}

// New builds a learner on dev, with weights of zero. What it needs on the host comes from a.
func New(a *arena.Arena, dev device.Device, o Options) *Learner {
	arch := o.Architecture
	if o.Group == nil {
		o.Share = Share{All: o.Batch - o.Replay.Trajectories}
	}
	l := &Learner{
		Bonus:     exploration.NewBonus(a, o.Exploration, o.Layout),
		options:   o,
		params:    dev.Alloc(arena.Weights, arch.Len()),
		replay:    newReplay(a, o.Replay),
		random:    rng.NewStream(),
		fresh:     arena.Take[int32](a, arena.IndexQueues, o.Batch-o.Replay.Trajectories),
		batch:     arena.Make[trajectory.Sequence](a, arena.IndexQueues, o.Batch),
		visitKeys: arena.Take[float64](a, arena.LifetimeCounts, o.Share.All, o.Exploration.KeysLen(o.Layout.T)),
		chunk:     arena.Take[float32](a, arena.CheckpointBuffers, 4096),
	}
	optimizer := o.Optimizer.allocate(dev, l.params.Slice(0, arch.TrainableLen()))
	net := network.New(dev, arch, o.Rows(), l.params, optimizer.Gradient)
	l.trainer = trainer{dev: dev, net: net, optimizer: optimizer, hyperparameters: o.Optimizer, progress: &l.Progress, peers: peers{group: o.Group}}
	l.returns = newReturnNormalizer(a, o.Layout.Extras.Tasks)
	l.normalizer = network.NewNormalizer(a, dev, arch, l.params, l.peers.sum)
	l.download = func(params []float32) error { return dev.Read(params, l.params) }
	if o.PPO != nil {
		l.algorithm = newPPO(a, &l.trainer, o, l.random.Rand)
	} else {
		l.algorithm = newIMPALA(a, &l.trainer, o, l.params)
	}
	return l
}

// Params returns the weights, and after them the normalizer's statistics.
func (l *Learner) Params() device.Buffer { return l.params }

// Publish offers the weights to the actors.
func (l *Learner) Publish(to Publisher) error { return to.Publish(l.Progress.Updates, l.download) }

// Learn waits for a batch, updates the weights and publishes them. observe sees the update while
// the batch's slots are still the learner's.
func (l *Learner) Learn(ring Ring, weights Publisher, observe func(*Update)) error {
	start := time.Now()
	if err := ring.Take(l.fresh); err != nil {
		return err
	}
	defer func() { ring.Release(l.replay.exchange(l.fresh)) }()
	u := &l.report
	*u = Update{Waited: time.Since(start), LearningRate: l.options.Optimizer.rate(l.Progress.Steps)}
	l.random.Seed(rng.Derive(l.options.Seed, rng.Batches, int(l.Progress.Updates)))

	if err := l.update(ring, u); err != nil {
		return err
	}
	if err := l.Publish(weights); err != nil {
		return err
	}
	u.Worked = time.Since(start) - u.Waited
	u.Exchanged = l.peers.spent
	observe(u)
	return l.compareWeights()
}

// update learns from the fresh slots, and moves the running statistics and the progress on.
func (l *Learner) update(ring Ring, u *Update) error {
	l.modelLoss, l.peers.spent = 0, 0
	batch, err := l.getBatch(ring.Pool(), u)
	if err != nil {
		return err
	}
	if err := l.fixReturnScales(batch, u); err != nil {
		return err
	}
	if err := l.algorithm.update(batch, ring, u); err != nil {
		return err
	}
	if err := l.sumReports(u); err != nil {
		return err
	}
	if err := l.updateReturnScales(batch, u); err != nil {
		return err
	}
	// The normalizer is updated last, so that the update has normalised the observations as the actors did.
	if err := l.normalizer.Update(u.Batch, l.Progress.Inherited+l.Progress.Steps); err != nil {
		return err
	}
	l.Progress.Steps += u.Steps
	l.Progress.Updates++
	u.Progress = l.Progress
	return nil
}
