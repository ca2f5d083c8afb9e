package gymnasium

import (
	"fmt"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// worker is the Go side of a Python process, which holds the instances from first on.
type worker struct {
	handshake
	python  python.Interpreter
	process *python.Worker
	shared  python.Arrays
	first   int
}

// instancesEach returns how many instances one seed starts.
func (w *worker) instancesEach() int { return max(len(w.Agents), 1) }

// close ends the worker, and says if that has cut the closing of its envs short.
func (w *worker) close() error {
	if closed, killed := w.process.Finish(); killed && w.Envs > closed {
		fmt.Fprintf(stderr, "%d of a worker's %d envs were not closed in time; actors.close_timeout allows more\n", w.Envs-closed, w.Envs)
	}
	return w.process.Close()
}

// layout returns the shared memory of n instances.
func (w *worker) layout(spec envs.Spec, n int) python.Layout {
	return python.Layout{Instances: n, Observation: spec.Observation, Action: spec.Action, Metrics: len(spec.Metrics), Picture: w.Video.size()}
}

// send starts a step of the worker's part of a batch.
func (w *worker) send(b *envs.Batch) error {
	w.shared.BeginStep(b, w.first)
	return w.process.Wake()
}

// receive waits for the step, and copies its results into the batch.
func (w *worker) receive(b *envs.Batch) error {
	if err := w.process.Await(); err != nil {
		return err
	}
	for _, reward := range w.shared.Rewards {
		if !trajectory.Finite(reward) {
			return fmt.Errorf("step() gave the reward %v, but a reward must be a finite float32", reward)
		}
	}
	copy(b.Outcomes[w.first:], w.shared.Outcomes)
	copy(b.Rewards[w.first:], w.shared.Rewards)
	n := w.shared.Instances()
	if size := len(w.shared.Metrics) / n; b.Metrics != nil {
		for i, metrics := range b.Metrics[w.first:][:n] {
			if !b.Restart[w.first+i] {
				copy(metrics, w.shared.Metrics[i*size:][:size])
			}
		}
	}
	for field, rows := range w.shared.Observations {
		size := len(rows) / n
		for i, observation := range b.Observations[w.first:][:n] {
			if len(observation) != len(w.shared.Observations) || len(observation[field]) != size {
				return fmt.Errorf("%w: they are now %s", errOtherSpaces, w.Spaces.RawMessage)
			}
			copy(observation[field], rows[i*size:])
		}
	}
	return nil
}
