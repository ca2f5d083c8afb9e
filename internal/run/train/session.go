package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/metrics/endpoint"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/learner"
)

// session is one start of a run, in the process of its first or only learner.
type session struct {
	member
	options Options

	folder        *runfolder.Folder
	recorder      *metrics.Recorder
	metricsServer *endpoint.Server // nil without metrics.listen

	helpers            sync.WaitGroup // They end with the run's context.
	bytesToSynchronize atomic.Int64   // that the other learners were sent before the first update

	savedSteps  int64  // of the newest checkpoint, or noCheckpoint
	savedPath   string // of that, unless it was saved with another env or other evaluations, and so cannot be the best
	best        best
	evaluations evaluations
}

const noCheckpoint = -1

// errTimeUp ends a session whose duration has run out.
var errTimeUp = fmt.Errorf("%w: the duration has run out", group.ErrFinished)

// signalWait is how long a signal to the whole job may take longer to come here than to another learner.
const signalWait = time.Second

// learn is the learner's loop. With an error, the status is Failed.
func (s *session) learn(ctx context.Context, reporter *reporter) (metrics.Status, error) {
	afterUpdate := s.afterUpdate
	saves := newCadence(s.spec.Config.Checkpoint.Every, s.Learner.Progress.Steps)
	for {
		if err := s.evaluateIfDue(ctx); err != nil {
			return metrics.Failed, err
		}
		if err := s.Learner.Learn(s.Ring, &s.member, afterUpdate); err != nil {
			return metrics.Failed, err
		}
		if status := s.reasonToStop(); status != "" {
			return status, nil
		}
		if err := errors.Join(reporter.recordIfDue(s.Learner.Progress.Steps), s.saveIfDue(&saves)); err != nil {
			return metrics.Failed, err
		}
	}
}

// afterUpdate comes when the new weights have been published, and the batch is still the learner's.
func (s *session) afterUpdate(u *learner.Update) {
	s.actOn(u.Progress.Updates)
	var others []metrics.Digest
	if s.Leader != nil {
		others = s.Leader.Reports()
	}
	s.recorder.Observe(u, others...)
	s.recorder.RateOpponents(s.snapshots())
	if s.options.Observe != nil {
		s.options.Observe(u)
	}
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

// reasonToStop returns why this start is to learn no more, or an empty status.
func (s *session) reasonToStop() metrics.Status {
	status := s.finished()
	if until := s.options.Until; status == "" && until > 0 && s.Learner.Progress.Steps >= until {
		return metrics.Paused
	}
	return status
}

// run starts the actors, the server and the reports, learns until there is a reason to stop, and shuts down.
func (s *session) run(outer context.Context) (metrics.Summary, error) {
	ctx, stop := context.WithCancelCause(outer)
	defer s.helpers.Wait()
	defer stop(nil)
	learning, release := s.untilTimeIsUp(ctx, stop)
	defer release()
	defer context.AfterFunc(learning, s.Ring.Stop)()

	reporter := s.newReporter()
	var reporting sync.WaitGroup
	reporting.Go(func() { stop(reporter.run(ctx)) })

	// The actors outlive ctx, so that the last line of metrics still counts their memory.
	status := metrics.Failed
	stopActors, cause := s.start(ctx, stop)
	if cause == nil {
		defer stopActors()
		status, cause = s.learn(learning, reporter)
	}
	if wasStopped(cause) {
		status, cause = whyStopped(learning, outer)
	}
	if lost := s.rescue(); lost != nil {
		if errors.Is(cause, runfolder.ErrLost) || status == metrics.Interrupted {
			cause = nil
		}
		status, cause = metrics.Failed, errors.Join(cause, lost)
	}
	if cause != nil {
		stop(cause)
	}

	// The save comes first: the reporter may be stuck on a log that nobody reads. Nor may the other learners hear
	// that the run has finished until that is certain.
	shutdownErr := s.saveLast(status, cause)
	if s.Leader != nil {
		reporter.measureHost(ctx)
	}
	stop(cmp.Or(shutdownErr, group.ErrFinished))
	reporting.Wait()
	reporter.measureHost(ctx)
	s.recorder.Stop()
	if cause == nil && shutdownErr == nil {
		shutdownErr = s.evaluateLast(outer)
		if s.lacksEvaluation() && outer.Err() != nil { // A resume will make up for it.
			status, cause = metrics.Interrupted, context.Cause(outer)
		}
	}
	line, recordErr := reporter.record(true)
	finished := shutdownErr == nil && (status == metrics.Done || status == metrics.Target)
	if finished {
		shutdownErr = s.folder.MarkFinished()
	}
	s.closePort(finished)
	return s.writeSummary(metrics.Summary{Line: line, Status: status}, cause, errors.Join(shutdownErr, recordErr, s.Ring.Audit()))
}

// untilTimeIsUp returns a context that also ends with the run's duration. A learner that then still waits for the
// others is stopped a while later.
func (s *session) untilTimeIsUp(ctx context.Context, stop func(error)) (_ context.Context, release func()) {
	c := s.spec.Config
	if c.Duration == 0 {
		return ctx, func() {}
	}
	learning, cancel := context.WithTimeoutCause(ctx, c.Duration, errTimeUp)
	overdue := time.AfterFunc(c.Duration+c.Cluster.Timeout, func() { stop(errTimeUp) })
	return learning, func() {
		overdue.Stop()
		cancel()
	}
}

// start gathers the other learners, if there are any, and sets the actors and the nodes going.
func (s *session) start(ctx context.Context, fail func(error)) (stopActors func(), err error) {
	if err := s.openPort(ctx, fail); err != nil {
		return nil, err
	}
	stopActors, err = s.startActing(ctx, fail, s.recorder.CountRestarts)
	s.recorder.RateOpponents(s.snapshots())
	if err == nil && s.Server != nil {
		s.log.Info("nodes can join with `impala actor --join FILE`", "file", s.folder.JoinPath(), "address", s.joinFile.Address)
	}
	return stopActors, err
}

// whyStopped tells from a session's context and its parent's why the ring was stopped.
func whyStopped(ctx, outer context.Context) (metrics.Status, error) {
	cause := context.Cause(ctx)
	if errors.Is(cause, group.ErrLost) {
		select {
		case <-outer.Done():
			cause = context.Cause(outer)
		case <-time.After(signalWait):
		}
	}
	switch {
	case errors.Is(cause, errTimeUp):
		return metrics.Done, nil
	case errors.Is(cause, context.Cause(outer)):
		return metrics.Interrupted, cause
	default:
		return metrics.Failed, cause
	}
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
	if s.folder.Check() != nil { // It could not be replaced.
		return summary, cause
	}
	if err := s.folder.WriteSummary(summary); err != nil {
		fail(err)
	}
	return summary, cause
}
