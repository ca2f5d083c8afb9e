package train

import (
	"errors"
	"io/fs"
	"time"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
)

// best is what a session knows of checkpoints/best.safetensors.
type best struct {
	score    metrics.Score
	steps    int64         // of the one that an earlier start has left
	runAge   time.Duration // when it was saved
	savedAt  time.Time
	saveTook time.Duration
}

// due reports whether a score is worth a save between the periodic ones.
func (b *best) due(score metrics.Score, now time.Time) bool {
	return score.FullWindow() && score.Beats(b.score) && now.Sub(b.savedAt) >= b.cooldown()
}

// cooldown returns how long after one save of the best the next must wait.
func (b *best) cooldown() time.Duration {
	return max(
		250*time.Millisecond,
		50*b.saveTook, // so that saving takes at most 2% of the time
		b.runAge/100,  // so that the number of saves grows with the logarithm of a run's length
	)
}

func (b *best) saveIfBetter(store checkpoint.Store, s snapshot) error {
	score := s.counters.Score()
	if !score.Beats(b.score) {
		return nil
	}
	start := time.Now()
	if err := store.SaveBest(s.metadata, s.tensors); err != nil {
		return err
	}
	*b = best{score: score, runAge: time.Duration(s.counters.Seconds * float64(time.Second)), savedAt: time.Now(), saveTook: time.Since(start)}
	return nil
}

// saveBestIfDue follows each update, and allocates only if it saves.
func (s *session) saveBestIfDue() error {
	if s.spec.Config.Evaluation.ChoosesBest() || !s.best.due(s.recorder.Score(), time.Now()) {
		return nil
	}
	now, err := s.snapshot()
	if err != nil {
		return err
	}
	if err := s.folder.Check(); err != nil {
		return err
	}
	return s.best.saveIfBetter(s.store(), now)
}

// restoreBest reads the score that an earlier start has left to be beaten. It changes no file, and returns the
// best checkpoint if that is unusable.
func (s *session) restoreBest() ([]checkpoint.Damage, error) {
	path := s.store().Best()
	unusable := func(why error) []checkpoint.Damage {
		s.log.Warn("passing over the best checkpoint", "error", why)
		return []checkpoint.Damage{{Path: path, Err: why}}
	}
	f, err := checkpoint.Open(path)
	switch {
	case errors.Is(err, checkpoint.ErrDamaged):
		return unusable(err), nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	defer f.Close()
	if err := saved.CheckCompatible(f, s.spec); err != nil {
		return unusable(err), nil
	}
	trained, err := saved.ConfigOf(f)
	if err != nil {
		return nil, err
	}
	switch c := s.spec.Config; {
	case !trained.Env.PlaysAs(c.Env):
		return unusable(errors.New("it was trained with other settings of the env")), nil
	case c.Evaluation.ChoosesBest() && (s.savedSteps == noCheckpoint || !c.RanksAs(trained)):
		return unusable(errors.New("it was not chosen by this run's evaluations, as evaluation.best now asks")), nil
	}
	counters, err := saved.CountersOf(f)
	s.best.score, s.best.steps = counters.Score(), counters.Steps
	return nil, err
}
