package e2e

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/testkit"
)

func init() { envs.Register("doors", func() envs.Config { return &doors{Steps: 1} }) }

// doors is an env whose episodes have so many Steps. The last earns 1 if it opens the Right door of two.
type doors struct {
	Right   int  `hcl:"right"`
	Steps   int  `hcl:"steps"` // 0 is endless
	Wide    bool `hcl:"wide"`  // it has other spaces
	Broken  bool `hcl:"broken"`
	Reports bool `hcl:"reports" incidental:"true"`
	taken   int
	won     bool
}

func (d *doors) Spec(context.Context) (envs.Spec, error) {
	spec := testkit.FlatSpec(1, 2)
	if d.Wide {
		spec = testkit.FlatSpec(2, 2)
	}
	if d.Reports {
		spec.Metrics = []string{"is_success", `steps, "if won"`}
	}
	return spec, nil
}

func (d *doors) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	if d.Broken {
		return nil, errors.New("the door is stuck")
	}
	return envs.Vectorize(seeds, func(*rand.Rand) (envs.Single, error) { return new(*d), nil })
}

func (d *doors) Reset(obs envs.Observation) error {
	d.taken, d.won = 0, false
	envs.Values[float32](obs, 0)[0] = 1
	return nil
}

func (d *doors) Step(action envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	d.taken++
	envs.Values[float32](obs, 0)[0] = 1
	d.won = int(action.Choices[0]) == d.Right
	switch {
	case d.taken != d.Steps:
		return 0, envs.Continue, nil
	case d.won:
		return 1, envs.Terminated, nil
	}
	return 0, envs.Terminated, nil
}

func (d *doors) Report(metrics []float32) {
	metrics[0] = 0
	if d.won {
		metrics[0] = 1
	}
	if d.won && d.taken == d.Steps {
		metrics[1] = float32(d.taken)
	}
}
