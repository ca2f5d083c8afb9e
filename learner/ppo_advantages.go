package learner

import (
	"errors"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/vtrace"
)

// advantageEstimator writes PPO's Targets to the slots. The device gives the values and the
// log-probabilities, a microbatch at a time, and the host runs V-trace over each whole trajectory.
type advantageEstimator struct {
	*trainer
	sequences *ppoSequences
	discount  float32
	vtrace    vtrace.Params

	maxSequences    int // in one forward pass
	evaluation      device.Evaluation
	values, logRhos []float32 // the host's copies of the evaluation
	states          []float32 // scratch
	bootstraps      []float32 // the value of each trajectory's last row

	trace               vtrace.Batch // of one trajectory
	targets, advantages []float32
}

func newAdvantageEstimator(a *arena.Arena, t *trainer, sequences *ppoSequences, o Options) advantageEstimator {
	take := func(n int) []float32 { return arena.Take[float32](a, arena.PPOTargets, n) }
	unroll := o.Layout.T
	maxSequences := o.Microbatch
	if o.Layout.State > 0 {
		maxSequences = min(maxSequences, o.Batch) // a sequence needs the state that the one before it leaves
	}
	return advantageEstimator{
		trainer: t, sequences: sequences, discount: o.Discount, vtrace: o.VTrace,
		maxSequences: maxSequences, evaluation: device.NewEvaluation(t.dev, o.Rows()),
		values: take(o.Rows()), logRhos: take(o.Rows()), bootstraps: take(o.Batch), states: take(o.Architecture.StateScratchLen(maxSequences)),
		trace: vtrace.Batch{
			T: unroll, B: 1,
			LogRhos: take(unroll), Discounts: take(unroll), Rewards: take(unroll), Values: take(unroll),
			Masked: arena.Bools(a, arena.PPOTargets, unroll),
		},
		targets: take(unroll), advantages: take(unroll),
	}
}

// computeAdvantages writes each step's Target, under the weights from before the update. If they are the weights
// that acted, every importance weight is 1, and V-trace is generalised advantage estimation (GAE).
func (e *advantageEstimator) computeAdvantages(ring Ring) error {
	if err := e.evaluateSteps(ring); err != nil {
		return err
	}
	if err := e.evaluateLastRows(ring); err != nil {
		return err
	}
	for b, whole := range e.sequences.batch {
		if err := e.computeReturns(whole.Slot, e.bootstraps[b:b+1]); err != nil {
			return err
		}
	}
	return nil
}

// evaluateSteps notes each step's value and log-probability, and the recurrent state after each sequence.
func (e *advantageEstimator) evaluateSteps(ring Ring) error {
	s := e.sequences
	for first := 0; first < s.count; first += e.maxSequences {
		end := min(first+e.maxSequences, s.count)
		window := s.span(first, end, s.length)
		values, logRhos, err := e.evaluate(window, ring)
		if err != nil {
			return err
		}
		for i, logRho := range logRhos {
			slot, t := window.At(i)
			slot.Targets()[t] = trajectory.Target{LogProb: slot.LogProbs()[t] + logRho, Value: values[i]}
		}
		next := s.span(first+len(s.batch), end+len(s.batch), s.length)
		if err := e.net.ReadStates(next.Sequences, e.states); err != nil {
			return err
		}
	}
	return nil
}

// evaluateLastRows notes the values to bootstrap from.
func (e *advantageEstimator) evaluateLastRows(ring Ring) error {
	s := e.sequences
	for first := 0; first < len(s.batch); first += e.maxSequences {
		end := min(first+e.maxSequences, len(s.batch))
		values, _, err := e.evaluate(s.span(s.count+first, s.count+end, 1), ring)
		if err != nil {
			return err
		}
		copy(e.bootstraps[first:], values)
	}
	return nil
}

func (e *advantageEstimator) evaluate(window trajectory.Window, ring Ring) (values, logRhos []float32, err error) {
	e.net.Forward(window)
	e.dev.Evaluate(e.net.Heads, e.evaluation, e.discount)
	values, logRhos = e.values[:window.Len()], e.logRhos[:window.Steps()]
	err = errors.Join(e.dev.Read(values, e.evaluation.Values), e.dev.Read(logRhos, e.evaluation.LogRhos), ring.Err())
	return values, logRhos, err
}

// computeReturns completes the Targets of one trajectory.
func (e *advantageEstimator) computeReturns(slot trajectory.Slot, bootstrap []float32) error {
	targets := slot.Targets()
	trace := &e.trace
	scale := e.returns.scales[slot.Task()]
	trace.Bootstrap = bootstrap
	for t, flags := range slot.Flags()[:len(targets)] {
		trace.LogRhos[t] = targets[t].LogProb - slot.LogProbs()[t]
		trace.Values[t] = targets[t].Value
		trace.Masked[t] = flags.Has(trajectory.Masked)
		trace.Discounts[t] = e.discount
		if flags.Has(trajectory.Terminal) {
			trace.Discounts[t] = 0
		}
		trace.Rewards[t] = scale.Reward(slot.TrainingRewards()[t], trace.Discounts[t])
	}
	if err := e.vtrace.Compute(*trace, e.targets, e.advantages); err != nil {
		return err
	}
	for t := range targets {
		targets[t].Return = e.targets[t]
		targets[t].Advantage = e.advantages[t]
	}
	return nil
}
