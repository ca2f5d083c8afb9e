package train

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/eval"
	"github.com/impala/impala/internal/run/saved"
)

// Evaluation is a line of evaluations.jsonl.
type Evaluation struct {
	Steps int64 `json:"steps"`
	eval.Result
}

func (e Evaluation) figures() metrics.Evaluation {
	return metrics.Evaluation{
		Steps: e.Steps, Episodes: e.Episodes, ReturnMean: e.ReturnMean, Interval: e.Interval, LengthMean: e.LengthMean, Info: e.Info, Suite: e.Suite,
	}
}

// evaluations is what a session keeps of those in training. Each plays with a checkpoint, in a process of its own, while the run
// learns on. Only the learner's goroutine uses it.
type evaluations struct {
	cadence   cadence
	latest    int64   // the steps of the last that has ended, or noCheckpoint
	bestValue float64 // of evaluation.best, for the best checkpoint
	running   *runningEvaluation
}

type runningEvaluation struct {
	origin  saved.Origin
	weights *os.File // open, since newer checkpoints may replace it meanwhile
	cancel  context.CancelFunc

	done   chan struct{} // is closed when the two below are set
	result eval.Result
	err    error
}

// restoreEvaluations goes on from those up to the checkpoint that the run has resumed.
func (s *session) restoreEvaluations() error {
	settings, e := s.spec.Config.Evaluation, &s.evaluations
	*e = evaluations{latest: noCheckpoint, bestValue: math.Inf(-1)}
	err := s.folder.RewindEvaluations(s.savedSteps, func(past metrics.Evaluation) {
		if !settings.IsOn() {
			return
		}
		e.latest = past.Steps
		s.recorder.Evaluated(past)
		if value, has := past.Value(settings.Best); has && past.Steps == s.best.steps {
			e.bestValue = value
		}
	})
	e.cadence = newCadence(settings.Every, max(e.latest, 0))
	return err
}

// evaluateIfDue comes between two updates, and allocates only if an evaluation begins or ends. If the one before is still
// running, a period in steps waits for it, so that none is left out, and a period in time does not.
func (s *session) evaluateIfDue(ctx context.Context) error {
	settings, e := s.spec.Config.Evaluation, &s.evaluations
	due := s.canEvaluate() && e.cadence.due(s.Learner.Progress.Steps)
	if e.running != nil {
		select {
		case <-e.running.done:
		default:
			if !due || settings.Every.Steps == 0 {
				return nil
			}
		}
	}
	if err := s.awaitEvaluation(ctx); err != nil || !due || ctx.Err() != nil {
		return err
	}
	return s.beginEvaluation(ctx)
}

// evaluateLast waits until the weights with which the run ends have been evaluated, or ctx has ended.
func (s *session) evaluateLast(ctx context.Context) error {
	if err := s.awaitEvaluation(ctx); err != nil {
		return err
	}
	if s.lacksEvaluation() && ctx.Err() == nil {
		if err := s.beginEvaluation(ctx); err != nil {
			return err
		}
	}
	return s.awaitEvaluation(ctx)
}

func (s *session) lacksEvaluation() bool {
	return s.canEvaluate() && s.evaluations.latest != s.Learner.Progress.Steps
}

// canEvaluate is false until the first update after a resume that has changed what is evaluated.
func (s *session) canEvaluate() bool {
	return s.spec.Config.Evaluation.IsOn() && (s.savedSteps != s.Learner.Progress.Steps || s.savedPath != "")
}

// beginEvaluation starts one, which ctx does not end.
func (s *session) beginEvaluation(ctx context.Context) error {
	steps := s.Learner.Progress.Steps
	if s.savedSteps != steps {
		if err := s.save(); err != nil {
			return err
		}
	}
	weights, err := os.Open(s.savedPath)
	if err != nil {
		return err
	}
	timeout := s.spec.Config.Evaluation.Timeout
	late := fmt.Errorf("it has not ended within %v; raise evaluation.timeout or evaluation.threads, or set a time_limit in evaluation.env", timeout)
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), timeout, late)
	r := &runningEvaluation{origin: saved.Origin{Checkpoint: s.savedPath, Steps: steps}, weights: weights, cancel: cancel, done: make(chan struct{})}
	go func() { // endEvaluation waits for it
		defer close(r.done)
		r.result, r.err = eval.InOwnProcess(ctx, s.spec, s.plan.Evaluation(), weights, s.log.Named("evaluation"))
	}()
	s.evaluations.running = r
	s.evaluations.cadence.done(steps)
	return nil
}

// awaitEvaluation records the one that is running, if any, unless ctx ends first. One that fails costs the run nothing else.
func (s *session) awaitEvaluation(ctx context.Context) error {
	r := s.evaluations.running
	if r == nil {
		return nil
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		return nil
	}
	defer s.endEvaluation()
	s.evaluations.latest = r.origin.Steps
	if r.err != nil {
		s.log.Warn("an evaluation has failed, and is left out", "steps", r.origin.Steps, "error", r.err)
		return nil
	}
	r.result.Origin = r.origin
	return s.recordEvaluation(Evaluation{Steps: r.origin.Steps, Result: r.result}, r.weights)
}

// endEvaluation stops the one that is running, if any, and waits until its process has gone.
func (s *session) endEvaluation() {
	if r := s.evaluations.running; r != nil {
		r.cancel()
		<-r.done
		_ = r.weights.Close() // It has only been read.
		s.evaluations.running = nil
	}
}

func (s *session) recordEvaluation(e Evaluation, weights *os.File) error {
	if err := s.folder.Check(); err != nil {
		return err
	}
	if err := s.folder.AppendEvaluation(e); err != nil {
		return err
	}
	figures := e.figures()
	s.recorder.Evaluated(figures)
	s.logEvaluation(figures)
	if s.options.Evaluated != nil {
		s.options.Evaluated(e)
	}
	settings := s.spec.Config.Evaluation
	// Of two that are as good, the later has learned more.
	if value, has := figures.Value(settings.Best); settings.ChoosesBest() && has && value >= s.evaluations.bestValue {
		s.evaluations.bestValue = value
		return atomicfile.Write(s.store().Best(), func(best *os.File) error {
			_, err := io.Copy(best, io.NewSectionReader(weights, 0, math.MaxInt64))
			return err
		})
	}
	return nil
}

func (s *session) logEvaluation(e metrics.Evaluation) {
	pairs := []any{"steps", e.Steps, "episodes", e.Episodes, "return", fmt.Sprintf("%.4g", e.ReturnMean)}
	for _, name := range slices.Sorted(maps.Keys(e.Info)) {
		if mean := e.Info[name]; mean != nil {
			pairs = append(pairs, metrics.InfoPrefix+name, fmt.Sprintf("%.4g", *mean))
		}
	}
	s.log.Info("evaluated", pairs...)
}
