package actor

import (
	"fmt"
	"math/rand/v2"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// sampler chooses the envs' actions under a Policy. It keeps what belongs to an env whichever policy
// runs: its recurrent state and its random stream.
type sampler struct {
	policy       Policy
	distribution distribution.Distribution
	greedy       bool
	streams      []*rand.Rand // one for each env
	states       []float32    // [envs, state]: each from before the env's next row
	acted        []int        // for each env, the present policy's actions in this rollout
	version      int64        // of the weights behind its latest

	envs []int                 // that are acting
	rows []trajectory.Sequence // the row at which each of those is
	// emit is the method sample. It is bound once, so that a step allocates nothing.
	emit func(i int, params distribution.Row, version int64) error

	opponent opponent
}

func newSampler(a *arena.Arena, o Options) *sampler {
	policy := o.Policy
	if policy == nil {
		policy = newLocalPolicy(a, o)
	}
	s := &sampler{
		policy:       policy,
		distribution: distribution.For(o.Layout.Action, arena.Make[float64](a, stepBuffers, o.Layout.Action.Outputs())),
		greedy:       o.Greedy,
		streams:      make([]*rand.Rand, o.Envs),
		states:       arena.Take[float32](a, stepBuffers, o.Envs, o.Layout.State),
		acted:        make([]int, o.Envs),
		rows:         make([]trajectory.Sequence, o.Envs),
	}
	s.emit = s.sample
	for i := range s.streams {
		s.streams[i] = rng.New(rng.Derive(o.Seed, rng.Actions, o.FirstEnv+i))
	}
	if o.Agents > 0 {
		s.opponent = newOpponent(a, o, s)
	}
	return s
}

// state returns the recurrent state of an env.
func (s *sampler) state(env int) []float32 {
	n := len(s.states) / len(s.rows)
	return s.states[env*n:][:n]
}

// act writes an action and its log-probability to a row of some envs' slots.
func (s *sampler) act(weights Weights, envs []int, slots []trajectory.Slot, rows []int) error {
	return s.policy.Infer(weights, s.window(envs, slots, rows), s.emit)
}

// window makes some envs those that are acting.
func (s *sampler) window(envs []int, slots []trajectory.Slot, rows []int) trajectory.Window {
	s.envs = envs
	for i, env := range envs {
		s.rows[i] = trajectory.Sequence{Slot: slots[env], First: rows[env], State: s.state(env)}
	}
	return trajectory.Window{Sequences: s.rows[:len(envs)], Rows: 1}
}

// pass takes the place of act before a step that needs no actions.
func (s *sampler) pass(slots []trajectory.Slot, rows []int) {
	for env, slot := range slots {
		slot.ClearStep(rows[env])
	}
}

// sample chooses the present policy's action for the ith of the envs that are acting.
func (s *sampler) sample(i int, params distribution.Row, version int64) error {
	s.rows[i].Slot.Header().VersionSum += version
	s.acted[s.envs[i]]++
	s.version = version
	return s.choose(i, params, s.greedy)
}

func (s *sampler) choose(i int, params distribution.Row, greedy bool) error {
	if at, v := trajectory.FirstNotFinite(params.Policy); at >= 0 {
		return fmt.Errorf("the policy put out %v: the observations are too large, or training has diverged", v)
	}
	stream := s.streams[s.envs[i]]
	if greedy {
		stream = nil
	}
	row := &s.rows[i]
	row.Slot.LogProbs()[row.First] = float32(s.distribution.Sample(params, row.Slot, row.First, stream))
	return nil
}
