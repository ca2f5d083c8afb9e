package train

import (
	"errors"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/store/runfolder"
)

// restore sets the weights and the counters from the newest whole checkpoint or, with none, to their start.
// It changes no file, and returns the checkpoints that it found unusable.
func (s *session) restore() ([]checkpoint.Damage, error) {
	f, damaged, err := saved.Latest(s.store(), s.log)
	if err != nil {
		return nil, err
	}
	var counters saved.Counters
	if f == nil {
		counters.Inherited, err = s.initialize()
	} else {
		defer f.Close()
		counters, err = s.resume(f)
	}
	if err != nil {
		return nil, err
	}
	s.Learner.Progress = counters.Progress
	s.recorder = s.newRecorder(counters)
	unusableBest, err := s.restoreBest()
	return append(damaged, unusableBest...), err
}

// resume loads a checkpoint of this run. The config may have changed since, so some of it may no longer apply.
func (s *session) resume(f *checkpoint.File) (saved.Counters, error) {
	counters, err := saved.CountersOf(f)
	if err != nil {
		return counters, err
	}
	if err := saved.CheckTasks(f, s.spec); err != nil {
		return counters, err
	}
	if err := saved.CheckCompatible(f, s.spec); err != nil {
		return counters, err
	}
	trained, err := saved.ConfigOf(f)
	if err != nil {
		return counters, err
	}
	// IMPALA's gradient is a sum and PPO's is a mean, so the moments of one are of no use to the other. Nor are
	// those of returns at another scale.
	moments := s.moments()
	was, is := trained.Algorithm, s.spec.Config.Algorithm
	otherAlgorithm := was.Kind != is.Kind || was.NormalizeReturns != is.NormalizeReturns
	otherOptimizer := slices.ContainsFunc(moments, func(g saved.Group) bool { return g.Difference(f) != "" })
	if otherAlgorithm || otherOptimizer {
		s.log.Warn("the checkpoint is of another optimizer or algorithm, so the optimizer starts afresh", "optimizer", s.spec.Config.Optimizer.Kind)
		moments = nil
		counters.Averaged = 0
	}
	if err := s.resumeCounts(f, trained); err != nil {
		return counters, err
	}
	s.log.Info("resuming", "checkpoint", f.Path)
	s.savedSteps = counters.Steps
	if c := s.spec.Config; c.Env.PlaysAs(trained.Env) && c.RanksAs(trained) {
		s.savedPath = f.Path
	}
	counters.History = s.resumedHistory(counters, trained)
	return counters, errors.Join(s.loadModel(f), saved.Load(f, s.Converter, moments), s.loadOpponents(f))
}

func (s *session) loadModel(f *checkpoint.File) error {
	statistics, err := saved.ReturnStatisticsOf(f, s.spec)
	if err != nil {
		return err
	}
	if err := saved.LoadModel(f, s.Converter, s.spec, s.Learner.Params()); err != nil {
		return err
	}
	s.Learner.RestoreReturnStatistics(statistics)
	return nil
}

func (s *session) resumeCounts(f *checkpoint.File, trained *config.Config) error {
	now := s.spec.Config.Exploration
	if now.Lifetime == 0 {
		return nil
	}
	if trained.Exploration.Lifetime == 0 || !now.SameKeys(trained.Exploration) {
		s.log.Warn("the checkpoint has no lifetime counts for these exploration.fields and resolution, so they start afresh")
		return nil
	}
	return saved.LoadCounts(f, s.Learner.Bonus)
}

// initialize sets the weights of a run that has no checkpoint, at random or from init_from. It returns how many
// steps the normalizer's statistics have seen.
func (s *session) initialize() (inheritedSteps int64, err error) {
	// Plain weights may lack the normalizer's statistics, which then keep their initial values.
	if err := s.Converter.Initialize(s.Learner.Params(), uint64(s.spec.Config.Seed)); err != nil || s.spec.Config.InitFrom == "" {
		return 0, err
	}
	w, err := saved.OpenInitial(s.spec, s.log)
	if err != nil {
		return 0, err
	}
	defer w.Close()
	if w.Plain {
		s.log.Info("starting from plain weights", "file", w.Path, "popart_statistics", w.ReturnStatistics != nil)
	} else {
		s.log.Info("starting from the weights of another run", "checkpoint", w.Path)
	}
	if err := w.Load(s.Converter, s.Learner.Params()); err != nil {
		return 0, err
	}
	s.Learner.RestoreReturnStatistics(w.ReturnStatistics)
	return w.NormalizerSteps, nil
}

// checkInitFrom refuses an init_from that a run in dir would need and could not use. The folder need not exist.
func checkInitFrom(spec *run.Spec, dir string) error {
	resumes := dir != "" && runfolder.Checkpoints(dir).HasSteps()
	if spec.Config.InitFrom == "" || resumes {
		return nil
	}
	w, err := saved.OpenInitial(spec, hclog.NewNullLogger())
	if err != nil {
		return err
	}
	return w.Close()
}
