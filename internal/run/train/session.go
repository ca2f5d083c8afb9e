package train

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/metrics/endpoint"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/shm"
)

// session is one start of a run, in the learner's process.
type session struct {
	run.LearnerParts
	spec    *run.Spec
	plan    *plan.Plan
	options Options
	log     hclog.Logger

	folder        *runfolder.Folder
	weights       *shm.Weights
	inference     *inference.Server // nil if each actor runs the network itself
	recorder      *metrics.Recorder
	nodes         *nodeServer      // nil without cluster.listen
	metricsServer *endpoint.Server // nil without metrics.listen

	savedSteps int64 // of the newest checkpoint, or noCheckpoint
	best       best
}

const noCheckpoint = -1

// errTimeUp ends a session whose duration has run out.
var errTimeUp = errors.New("the duration has run out")

// learn is the learner's loop. With an error, the status is Failed.
func (s *session) learn() (metrics.Status, error) {
	// In lockstep at a lag of 1, the first weights play two rounds.
	for range s.spec.Ring.Rounds {
		s.Ring.Begin(s.Learner.Progress.Updates)
	}
	afterUpdate := s.afterUpdate
	lastSave := time.Now()
	for {
		if err := s.Learner.Learn(s.Ring, s.weights, afterUpdate); err != nil {
			return metrics.Failed, err
		}
		if status := s.finished(); status != "" {
			return status, nil
		}
		var err error
		if time.Since(lastSave) >= s.spec.Config.Checkpoint.Every {
			err = errors.Join(s.save(), s.Ring.Audit())
			lastSave = time.Now()
		} else {
			err = s.saveBestIfDue()
		}
		if err != nil {
			return metrics.Failed, err
		}
	}
}

// afterUpdate comes when the new weights have been published, and the batch is still the learner's.
func (s *session) afterUpdate(u *learner.Update) {
	s.recorder.Observe(u)
	if s.options.Observe != nil {
		s.options.Observe(u)
	}
	s.nodes.published(u.Progress.Updates)
	s.Ring.Begin(u.Progress.Updates)
}

// finished returns why nothing is left to learn, or an empty status.
func (s *session) finished() metrics.Status {
	switch c := s.spec.Config; {
	case c.TargetReturn != nil && s.recorder.Reached(*c.TargetReturn):
		return metrics.Target
	case s.Learner.Progress.Steps >= c.Steps:
		return metrics.Done
	}
	return ""
}

// run starts the actors, the server and the reports, learns until there is a reason to stop, and shuts down.
func (s *session) run(outer context.Context) (metrics.Summary, error) {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	defer context.AfterFunc(ctx, s.Ring.Stop)()
	if duration := s.spec.Config.Duration; duration > 0 {
		defer time.AfterFunc(duration, func() { stop(errTimeUp) }).Stop()
	}

	// The actors outlive ctx, so that the last line of metrics still counts their memory.
	actorsCtx, stopActors := context.WithCancel(context.WithoutCancel(ctx))
	var supervising, reporting sync.WaitGroup
	defer supervising.Wait()
	defer stopActors()
	actorOptions := s.actorOptions(stop)
	supervising.Go(func() { actors.Supervise(actorsCtx, actorOptions) })
	s.serveNodes()
	reporter := s.newReporter()
	reporting.Go(func() { stop(reporter.run(ctx)) })

	status, cause := s.learn()
	if errors.Is(cause, shm.ErrStopped) {
		status, cause = whyStopped(ctx, outer)
	}
	stop(nil)

	// The save comes first: the reporter may be stuck on a log that nobody reads.
	shutdownErr := s.saveLast(status, cause)
	reporting.Wait()
	line, recordErr := reporter.record(true)
	stopActors()
	finished := shutdownErr == nil && (status == metrics.Done || status == metrics.Target)
	if finished {
		shutdownErr = s.folder.MarkFinished()
	}
	s.nodes.stop(finished)
	return s.writeSummary(metrics.Summary{Line: line, Status: status}, cause, errors.Join(shutdownErr, recordErr, s.Ring.Audit()))
}

// whyStopped tells from a session's context and its parent's why the ring was stopped.
func whyStopped(ctx, outer context.Context) (metrics.Status, error) {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTimeUp):
		return metrics.Done, nil
	case errors.Is(cause, context.Cause(outer)):
		return metrics.Interrupted, cause
	default:
		return metrics.Failed, cause
	}
}

func (s *session) actorOptions(fail func(error)) actors.Options {
	return actors.Options{
		Settings:     s.spec.Config.Actors,
		Job:          actors.NewJob(s.spec, s.plan.ActorHeapBytes),
		EnvRanges:    run.EnvRanges(s.spec.Actors, s.actorSeed()),
		Budget:       s.plan.Budget(),
		Ring:         s.Ring,
		Weights:      s.weights,
		Server:       s.inference,
		ServerReader: s.weights.Reader(s.spec.InferenceReader()),
		Log:          s.log,
		OnRestart:    func() { s.recorder.CountRestarts(1) },
		Fail:         fail,
	}
}

// actorSeed returns the seed of this start's actors. A resumed run has another, or it would play the same episodes again.
func (s *session) actorSeed() uint64 {
	seed := uint64(s.spec.Config.Seed)
	if updates := s.Learner.Progress.Updates; updates > 0 {
		return rng.Derive(seed, rng.Resume, int(updates))
	}
	return seed
}

func (s *session) serveNodes() {
	if s.nodes == nil {
		return
	}
	reader := s.weights.Reader(s.spec.NodesReader())
	s.nodes.serve(reader, s.Learner.Progress.Updates, s.recorder.CountRestarts, s.log)
	s.log.Info("nodes can join with `impala actor --join FILE`", "file", s.folder.JoinPath(), "address", s.nodes.joinFile.Address)
}

// writeSummary returns the summary as it was written. cause is what stopped the learner. shutdownErr is any failure
// since then, and it makes even a finished run a failed one.
func (s *session) writeSummary(summary metrics.Summary, cause, shutdownErr error) (metrics.Summary, error) {
	fail := func(err error) {
		if summary.Status != metrics.Failed {
			summary.Status = metrics.Failed
			cause = nil // a signal no longer explains the exit
		}
		cause = errors.Join(cause, err)
		summary.Error = cause.Error()
	}
	if summary.Status == metrics.Failed || shutdownErr != nil {
		fail(shutdownErr)
	}
	if err := s.folder.WriteSummary(summary); err != nil {
		fail(err)
	}
	return summary, cause
}
