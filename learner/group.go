package learner

import (
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/popart"
)

// Group is the paper's synchronous learners, as one of them sees the others. Each has its own part of every batch.
// Whatever decides or is counted is summed over the group, so all take the same steps and hold the same weights.
//
// Every learner makes the same calls in the same order, and all get the same bits from each.
type Group interface {
	// Sum replaces each value by its sum over the learners.
	Sum(values []float64) error
	// SumGradient is Sum for a buffer of the learner's device.
	SumGradient(gradient device.Buffer) error
	// Broadcast replaces data by the first learner's.
	Broadcast(data []byte) error
}

// Share places a learner's fresh trajectories among those of its group.
type Share struct{ First, All int }

// peers is a learner's group, which does nothing if the learner is alone.
type peers struct {
	group   Group
	spent   time.Duration // so far in this update
	scalars [16]float64
}

func (p *peers) timed(start time.Time) { p.spent += time.Since(start) }

func (p *peers) sum(values []float64) error {
	if p.group == nil {
		return nil
	}
	defer p.timed(time.Now())
	return p.group.Sum(values)
}

// sumEach is sum for a few variables.
func (p *peers) sumEach(variables ...*float64) error {
	values := p.scalars[:len(variables)]
	for i, v := range variables {
		values[i] = *v
	}
	err := p.sum(values)
	for i, v := range variables {
		*v = values[i]
	}
	return err
}

func (p *peers) sumGradient(gradient device.Buffer) error {
	if p.group == nil {
		return nil
	}
	defer p.timed(time.Now())
	return p.group.SumGradient(gradient)
}

// Synchronize gives every learner of the group the first one's state, which is all that a checkpoint has of it.
func (l *Learner) Synchronize() error {
	group := l.peers.group
	if group == nil {
		return nil
	}
	p := l.Progress
	counts := []int64{p.Steps, p.Updates, p.Averaged, p.Inherited}
	var statistics []float64
	for _, s := range l.returns.statistics {
		statistics = append(statistics, s.Mean, s.Variance, s.Weight)
	}
	for _, data := range [][]byte{arena.View[byte](counts), arena.View[byte](statistics), arena.View[byte](l.Bonus.Entries())} {
		if err := group.Broadcast(data); err != nil {
			return err
		}
	}
	l.Progress = Progress{Steps: counts[0], Updates: counts[1], Averaged: counts[2], Inherited: counts[3]}
	for task := range l.returns.statistics {
		s := statistics[3*task:]
		l.returns.statistics[task] = popart.Statistics{Mean: s[0], Variance: s[1], Weight: s[2]}
	}
	l.nextComparison = l.Progress.Updates + 1

	for _, b := range []device.Buffer{l.params, l.optimizer.Mean, l.optimizer.Square} {
		err := l.eachChunk(b, func(values []float32, chunk device.Buffer) error {
			if err := group.Broadcast(arena.View[byte](values)); err != nil {
				return err
			}
			l.dev.Write(chunk, values)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return l.peers.sumEach(new(float64)) // It returns once every learner has all of it.
}

// comparisonEvery is how many updates pass between two comparisons of the learners' weights.
const comparisonEvery = 256

var errOtherWeights = errors.New("this learner's weights differ from the first learner's")

// compareWeights notices a learner whose device rounds the optimizer's step in another way. Its weights would drift off.
func (l *Learner) compareWeights() error {
	if l.peers.group == nil || l.Progress.Updates < l.nextComparison {
		return nil
	}
	l.nextComparison = l.Progress.Updates + comparisonEvery
	var own uint32
	err := l.eachChunk(l.params, func(values []float32, _ device.Buffer) error {
		own = crc32.Update(own, crc32.IEEETable, arena.View[byte](values))
		return nil
	})
	if err != nil {
		return err
	}
	l.checksum[0] = own
	if err := l.peers.group.Broadcast(arena.View[byte](l.checksum[:])); err != nil {
		return err
	}
	if l.checksum[0] != own {
		return fmt.Errorf("%w after update %d; run all learners on one kind of processor", errOtherWeights, l.Progress.Updates)
	}
	return nil
}
