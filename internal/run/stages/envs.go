package stages

import (
	"context"
	"time"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/envkit/random"
)

// Envs steps the envs under a random policy, with their preprocessing.
func (s *Stages) Envs(meter Meter) error {
	player := random.NewPlayer(s.env, s.spec.Env.Spec, s.envRange.Count, rng.New(1))
	for {
		for range s.spec.Policy.Layout.T { // many steps for each call of the meter, which costs as much as a tiny env
			if err := player.Step(); err != nil {
				return err
			}
		}
		if !meter(s.steps(s.envRange.Count)) {
			return nil
		}
	}
}

// emulated is a family of envs that can time its emulator alone.
type emulated interface {
	BareStep(ctx context.Context, d time.Duration) (time.Duration, error)
}

// Emulator returns the time of a step in the env's emulator with nothing around it, or 0 if it has none. It
// measures for about so long.
func (s *Stages) Emulator(ctx context.Context, d time.Duration) (time.Duration, error) {
	if family, ok := s.spec.Config.Env.Tasks()[0].Settings.(emulated); ok && len(s.spec.Env.Tasks) == 1 {
		return family.BareStep(ctx, d)
	}
	return 0, nil
}
