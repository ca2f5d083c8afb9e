package train

import (
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/saved"
)

func (s *session) newRecorder(counters saved.Counters) *metrics.Recorder {
	c := s.spec.Config
	return metrics.NewRecorder(counters.Progress, counters.History, metrics.Run{
		Envs:       s.spec.Actors.Envs() * c.Learner.Count,
		Learners:   c.Learner.Count,
		FrameSkip:  s.spec.Env.Spec.FrameSkip,
		PPO:        c.Algorithm.Kind == config.PPO,
		PopArt:     c.Algorithm.NormalizeReturns,
		Episodic:   c.Exploration.Episodic > 0,
		Lifetime:   c.Exploration.Lifetime > 0,
		ModelLoss:  s.spec.Policy.Architecture.HasModelLoss(),
		TakesTurns: s.spec.Schedule.TakesTurns(),
		Tasks:      s.spec.ReportedTasks(),
		Metrics:    s.spec.Env.Spec.Metrics,
		Agents:     s.spec.Env.Agents(),
		Opponents:  c.SelfPlay.Pool,
	})
}

// resumedHistory returns what still holds of a checkpoint's, which was trained under some config. The returns of another
// env must not reach this one's target, nor make a checkpoint its best.
func (s *session) resumedHistory(counters saved.Counters, trained *config.Config) metrics.History {
	h, c := counters.History, s.spec.Config
	if trained.Env.PlaysAs(c.Env) {
		return h
	}
	s.log.Info("the env's settings have changed, so the means and the best checkpoint start afresh")
	if h.Frames == 0 { // The checkpoint has not kept them.
		h.Frames = counters.Steps * int64(max(s.spec.Env.Spec.FrameSkip, 1)) / c.Env.SkippedFrames() * trained.Env.SkippedFrames()
	}
	return h.WithoutRecent()
}
