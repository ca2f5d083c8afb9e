package e2e_test

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/testkit"
)

const (
	relayCues   = 4
	relayLength = 7 // shares no factor with the unroll, so episodes cross from slot to slot
)

// relay is an env whose episodes can be verified from the learner's log. The action that matches the
// cue is worth 1. Each step also adds a random baton to its reward, which the next takes away. So a
// return is a whole number only if its steps followed each other. testdata/envs/troubled.py has its twin.
type relay struct {
	random     *rand.Rand
	cue, steps int
	baton      float32
}

func (*relay) Spec(context.Context) (envs.Spec, error) {
	return testkit.FlatSpec(relayCues, relayCues), nil
}

func (*relay) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	return envs.Vectorize(seeds, func(random *rand.Rand) (envs.Single, error) { return &relay{random: random}, nil })
}

func (r *relay) Reset(obs envs.Observation) error {
	time.Sleep(5 * time.Millisecond) // spares the CPU, and lets most faults find a slot half full
	r.steps = 0
	r.show(obs)
	return nil
}

func (r *relay) Step(action envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	reward, outcome := -r.baton, envs.Continue
	if int(action.Choices[0]) == r.cue {
		reward++
	}
	r.baton = float32(1+r.random.IntN(1<<12)) / (1 << 16) // exact in a float32
	r.steps++
	if r.steps == relayLength {
		r.baton, outcome = 0, envs.Terminated
	}
	r.show(obs)
	return reward + r.baton, outcome, nil
}

func (r *relay) show(obs envs.Observation) {
	cues := envs.Values[float32](obs, 0)
	clear(cues)
	r.cue = r.random.IntN(relayCues)
	cues[r.cue] = 1
}
