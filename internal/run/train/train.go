// Package train is the learner's process. It owns the run's folder and the ring, supervises the local actors,
// serves the nodes, and calls the learner until there is a reason to stop.
//
// Train sets a session up, and session.learn is its loop. Each further learner is a follower, which has all that but
// the folder.
package train

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/learner"
)

// Options are what the command line adds to a config.
type Options struct {
	Out    string // the run's folder; if it is empty, a new one under runs/
	Resume bool
	// Until, if not 0, pauses the run at the first update that reaches so many steps.
	Until int64
	// Begin, if not nil, is called when the folder is ready, and before Watch.
	Begin func(metrics.Outline)
	// Watch gets the metrics a few times a second, and each line of metrics.jsonl as it is recorded.
	Watch func(line metrics.Line, recorded bool)
	// Evaluated, if not nil, gets each line of evaluations.jsonl as it is recorded.
	Evaluated func(Evaluation)
	// Observe, if not nil, sees each update on the learner's goroutine.
	Observe func(*learner.Update)
}

// Result is how a run ended. Its Dir is empty if the run never began.
type Result struct {
	metrics.Summary
	Dir        string
	Saved      bool // the folder has a checkpoint
	Resumable  bool // the same config has more to learn from that
	Exportable bool // the model is a built-in one
}

// Train runs until the steps or the duration run out, the target is reached, ctx ends or something
// fails. When it returns, no process and no goroutine of the run is left.
func Train(ctx context.Context, spec *run.Spec, o Options) (result Result, err error) {
	log := hclog.FromContext(ctx)

	// Whatever can refuse the run comes before its folder is created.
	p, gpu, err := planHere(spec, log)
	if err != nil {
		return Result{}, err
	}
	if err := checkInitFrom(spec, o.Out); err != nil {
		return Result{}, err
	}
	metricsServer, err := listenForMetrics(spec.Config, log)
	if err != nil {
		return Result{}, err
	}
	defer metricsServer.Close()

	if o.Out == "" {
		o.Out, err = runfolder.Fresh("runs", spec.Config.Env.Kind)
		if err != nil {
			return Result{}, err
		}
		defer func() {
			if result.Dir == "" { // nobody has been told of the folder
				err = errors.Join(err, os.RemoveAll(o.Out))
			}
		}()
	}
	folder, err := runfolder.Open(o.Out, o.Resume)
	if err != nil {
		return Result{}, err
	}
	a := arena.New()
	s := &session{
		member:        newMember(a, spec, p, gpu, log),
		options:       o,
		folder:        folder,
		metricsServer: metricsServer,
		savedSteps:    noCheckpoint,
	}
	defer func() {
		s.endEvaluation()
		err = errors.Join(err, s.close(), a.Close(), folder.Close())
		if s.folder != folder { // which was lost
			err = errors.Join(err, s.folder.Close())
		}
	}()
	return s.train(ctx)
}

// train restores the run from its folder, and learns whatever is left to learn.
func (s *session) train(ctx context.Context) (Result, error) {
	if err := run.OpenDevice(s.spec, s.Device); err != nil {
		return Result{}, err
	}
	if err := s.openOpponents(); err != nil {
		return Result{}, err
	}
	unusable, err := s.restore()
	if err != nil {
		return Result{}, err
	}
	if status := s.reasonToStop(); status != "" {
		return s.confirmFinished(ctx, status)
	}
	if err := s.open(unusable); err != nil {
		return Result{}, err
	}
	s.logStart()
	if s.options.Begin != nil {
		s.options.Begin(s.outline())
	}
	summary, err := s.run(ctx)
	return s.result(summary), err
}

// confirmFinished completes the folder of a run that has nothing left to learn, at least until its pause. It may have been killed just
// after its last save.
func (s *session) confirmFinished(ctx context.Context, status metrics.Status) (Result, error) {
	if err := s.restoreEvaluations(); err != nil {
		return Result{}, err
	}
	s.recorder.Stop()
	lacked := s.lacksEvaluation()
	if err := cmp.Or(s.evaluateLast(ctx), context.Cause(ctx)); err != nil {
		return Result{}, err
	}
	summary := metrics.Summary{Line: s.recorder.Peek(), Status: status}
	earlier, unreadable := runfolder.ReadSummary(s.folder.Dir)
	var err error
	if unreadable != nil || earlier.Status != status || lacked {
		written := summary
		if unreadable == nil && earlier.Steps == summary.Steps { // It has the rates and the losses too.
			written.Line, written.Evaluation = earlier.Line, summary.Evaluation
		}
		err = s.folder.WriteSummary(written)
	}
	if status == metrics.Paused {
		s.log.Info("the run has reached the steps of --until already", "folder", s.folder.Dir, "steps", summary.Steps)
		return s.result(summary), err
	}
	s.log.Info("the run has finished already", "folder", s.folder.Dir, "steps", summary.Steps)
	return s.result(summary), errors.Join(err, s.folder.MarkFinished())
}

func (s *session) result(summary metrics.Summary) Result {
	saved := s.savedSteps != noCheckpoint
	return Result{
		Summary:    summary,
		Dir:        s.folder.Dir,
		Saved:      saved,
		Resumable:  saved && s.finished() == "",
		Exportable: s.spec.Policy.Architecture.Custom == nil,
	}
}
