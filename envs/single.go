package envs

import (
	"errors"
	"io"
	"math/rand/v2"

	"github.com/impala/impala/internal/base/rng"
)

// Single is one instance of an environment. If it is also an io.Closer, it is closed at the end, and if
// it is a Drawer, it can be recorded. If the Spec has Metrics, it is a Reporter.
type Single interface {
	// Reset begins an episode and writes its first observation.
	Reset(obs Observation) error
	// Step takes an action and writes the next observation. When the episode is over, Reset is
	// called before the next Step.
	Step(action Action, obs Observation) (reward float32, outcome Outcome, err error)
}

// Reporter is a Single with metrics.
type Reporter interface {
	// Report follows each Step, and writes the value of each of the Spec's Metrics for the episode so far.
	Report(metrics []float32)
}

// Vectorize makes an Env of one Single for each seed. Each gets a generator of its own.
func Vectorize(seeds []uint64, open func(random *rand.Rand) (Single, error)) (Env, error) {
	v := make(vectorEnv, 0, len(seeds))
	for _, seed := range seeds {
		single, err := open(rng.New(seed))
		if err != nil {
			return nil, errors.Join(err, v.Close())
		}
		v = append(v, single)
	}
	if len(v) == 1 {
		if drawer, ok := v[0].(Drawer); ok {
			return &drawableSingle{vectorEnv: v, drawer: drawer}, nil
		}
	}
	return v, nil
}

type vectorEnv []Single

func (v vectorEnv) Step(b *Batch) error { return v.step(b, nil) }

// step calls terminated, if there is one, between an episode's end and the next one's start.
func (v vectorEnv) step(b *Batch, terminated func() error) error {
	for i, single := range v {
		var err error
		if !b.Restart[i] {
			b.Rewards[i], b.Outcomes[i], err = single.Step(b.Actions[i], b.Observations[i])
			if b.Metrics != nil && err == nil {
				report(single, b.Metrics[i])
			}
		}
		if err == nil && terminated != nil && b.Outcomes[i] == Terminated {
			err = terminated()
		}
		if err == nil && (b.Restart[i] || b.Outcomes[i] == Terminated) {
			err = single.Reset(b.Observations[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func report(single Single, metrics []float32) {
	if reporter, ok := single.(Reporter); ok {
		reporter.Report(metrics)
	}
}

func (v vectorEnv) Close() (err error) {
	for _, single := range v {
		if closer, ok := single.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}
