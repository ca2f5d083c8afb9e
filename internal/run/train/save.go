package train

import (
	"errors"
	"fmt"
	"slices"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/learner"
)

// snapshot is a checkpoint that is ready to be written, until the next update.
type snapshot struct {
	counters saved.Counters
	metadata checkpoint.Metadata
	tensors  []checkpoint.Tensor
}

func (s *session) snapshot() (snapshot, error) {
	if err := s.Learner.Verify(); err != nil {
		return snapshot{}, err
	}
	counters := saved.NewCounters(s.spec, s.Learner, s.recorder.History())
	metadata, err := saved.Metadata(s.spec, counters)
	if err != nil {
		return snapshot{}, err
	}
	tensors := saved.Tensors(s.Converter, append(s.model(), s.moments()...))
	return snapshot{counters: counters, metadata: metadata, tensors: slices.Concat(tensors, saved.Counts(s.Learner.Bonus), s.opponentTensors())}, nil
}

func (s *session) model() []saved.Group {
	return saved.Model(s.spec.Policy.Architecture, s.Learner.Params())
}

func (s *session) moments() []saved.Group {
	return saved.Moments(s.spec.Policy.Architecture, s.Learner)
}

func (s *session) store() checkpoint.Store { return runfolder.Checkpoints(s.folder.Dir) }

func (s *session) storedConfig() runfolder.Config {
	return runfolder.Config{HCL: s.spec.HCL, JSON: s.spec.JSON}
}

// save writes a checkpoint, which also becomes the best if it is.
func (s *session) save() error {
	now, err := s.snapshot()
	if err != nil {
		return err
	}
	if err := s.folder.Check(); err != nil {
		return err
	}
	path, err := s.store().Save(now.counters.Steps, s.spec.Config.Checkpoint.Keep, now.metadata, now.tensors)
	if err != nil {
		return err
	}
	s.savedSteps, s.savedPath = now.counters.Steps, path
	s.log.Info("saved", "checkpoint", path)
	if s.spec.Config.Evaluation.ChoosesBest() {
		return nil
	}
	return s.best.saveIfBetter(s.store(), now)
}

// saveIfDue follows each update, and allocates only if it saves.
func (s *session) saveIfDue(saves *cadence) error {
	steps := s.Learner.Progress.Steps
	if !saves.due(steps) {
		return s.saveBestIfDue()
	}
	defer saves.done(steps)
	return errors.Join(s.save(), s.Ring.Audit())
}

// rescue moves the session to a new folder if its own has been lost, so that what it has learned is saved somewhere.
// It returns why it has had to.
func (s *session) rescue() error {
	lost := s.folder.Check()
	if lost == nil {
		return nil
	}
	replacement, err := s.folder.Replacement(s.storedConfig())
	if err != nil {
		return errors.Join(lost, err)
	}
	s.folder = replacement
	s.savedSteps, s.best = noCheckpoint, best{}
	return fmt.Errorf("%w; the run ends in %s", lost, replacement.Dir)
}

// saveLast saves what has been learned since the last checkpoint. cause is what stopped the learner.
func (s *session) saveLast(status metrics.Status, cause error) error {
	progress := s.Learner.Progress
	// Weights that gave an unusable gradient must not become what a resumed run starts from, and
	// those on a failed device are gone.
	lost := errors.Is(cause, learner.ErrDiverged) || errors.Is(cause, device.ErrFailed)
	failedAtOnce := status == metrics.Failed && progress.Updates == 0
	if lost || failedAtOnce || s.savedSteps == progress.Steps {
		return nil
	}
	err := s.save()
	if err != nil && s.savedSteps != progress.Steps {
		return fmt.Errorf("the last %d steps are not saved: %w", progress.Steps-max(s.savedSteps, 0), err)
	}
	return err
}
