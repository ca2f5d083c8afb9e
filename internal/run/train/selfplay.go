package train

import (
	"math"

	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
)

// openOpponents creates an empty pool of past policies, if the run has self-play.
func (m *member) openOpponents() (err error) {
	m.opponents, err = selfplay.Create(m.spec.Config.SelfPlay.Pool, m.spec.Policy.Architecture.Len())
	return err
}

// synchronize gives every learner the first one's state.
func (m *member) synchronize() error {
	if m.opponents != nil {
		if err := m.Group.Broadcast(m.opponents.Mem); err != nil {
			return err
		}
	}
	return m.Learner.Synchronize()
}

// snapshots returns how many past policies there have been since this start, with those that it has restored.
func (m *member) snapshots() int64 {
	if m.opponents == nil {
		return 0
	}
	return m.opponents.Count(math.MaxInt64)
}

// beginSelfPlay comes before the first weights are published. Those are the first opponent, unless some have been restored.
func (m *member) beginSelfPlay() {
	m.snapshotSteps = m.Learner.Progress.Steps
	for number := range m.snapshots() {
		m.offerOpponent(number, 0)
	}
}

// Publish implements learner.Publisher. The weights also join the past policies whenever the steps have passed a multiple
// of selfplay.every. That follows from the steps alone, so all learners keep the same.
func (m *member) Publish(version int64, fill func(params []float32) error) error {
	if m.opponents != nil {
		number, steps, every := m.snapshots(), m.Learner.Progress.Steps, m.spec.Config.SelfPlay.EverySteps
		if number == 0 || steps/every > m.snapshotSteps/every {
			if err := m.opponents.Put(number, version, fill); err != nil {
				return err
			}
			m.snapshotSteps = steps
			m.offerOpponent(number, version)
		}
	}
	return m.weights.Publish(version, fill)
}

// offerOpponent makes a past policy ready for the nodes, if there may be any.
func (m *member) offerOpponent(number, version int64) {
	if m.Server != nil {
		m.Server.AddOpponent(number, version, func(flat []float32) { m.OpponentsFlattener.Flatten(flat, m.opponents.Params(number)) })
	}
}

func (m *member) opponentTensors() []checkpoint.Tensor {
	if m.opponents == nil {
		return nil
	}
	return saved.Opponents(m.spec.Policy.Architecture, m.opponents.Pool, m.OpponentsFlattener)
}

func (m *member) loadOpponents(f *checkpoint.File) error {
	if m.opponents == nil {
		return nil
	}
	return saved.LoadOpponents(f, m.spec.Policy.Architecture, m.opponents.Pool, m.OpponentsFlattener)
}
