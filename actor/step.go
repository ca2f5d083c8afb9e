package actor

import (
	"fmt"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/envkit/tasks"
	"github.com/impala/impala/internal/rollout/trajectory"
)

func newBatch(a *arena.Arena, n int, layout *trajectory.Layout) envs.Batch {
	b := envs.Batch{
		Restart:      arena.Bools(a, stepBuffers, n),
		Actions:      make([]envs.Action, n),
		Observations: make([]envs.Observation, n),
		Rewards:      arena.Take[float32](a, stepBuffers, n),
		Outcomes:     arena.Take[envs.Outcome](a, stepBuffers, n),
		Metrics:      newMetrics(a, n, layout.Extras.Metrics),
	}
	for i := range b.Observations {
		b.Observations[i] = make(envs.Observation, layout.EnvFields)
	}
	return b
}

// reset starts every env's first episode. The observation goes to lastRow, from which the first rollout continues.
func (a *Actor) reset(env envs.Env) error {
	choices := len(a.layout.Action.Choices)
	elements := len(a.layout.Action.Low)
	for i := range a.slots {
		a.slots[i] = a.lastRow(i)
		a.slots[i].Header().Task = int32(tasks.Of(a.firstEnv+i, a.agents, a.layout.Extras.Tasks))
		a.slots[i].BeginRow(0, trajectory.First)
		a.slots[i].SetPreviousActionReward(0)
		a.batch.Restart[i] = true
		a.batch.Actions[i] = envs.Action{
			Choices: a.discreteActions[i*choices:][:choices:choices],
			Vector:  a.continuousActions[i*elements:][:elements:elements],
		}
	}
	for _, metrics := range a.batch.Metrics {
		forget(metrics)
	}
	clear(a.rows)
	clear(a.batch.Rewards)
	clear(a.batch.Outcomes)
	if err := a.observe(env, 0); err != nil {
		return fmt.Errorf("reset the env: %w", err)
	}
	for i, slot := range a.slots {
		if a.batch.Outcomes[i] == autoreset.Away {
			slot.Flags()[0] |= trajectory.Masked
			continue
		}
		a.batch.Outcomes[i] = envs.Continue
		slot.Flags()[0] |= a.games.flags(i)
		a.visits.Visit(i, slot, 0)
	}
	return nil
}

// step takes the action at each env's row t, records its reward there, and begins row t+1.
//
// After a time limit, row t+1 holds the episode's last observation, to bootstrap from, and is masked out of the
// loss. The env is reset in the step from that row.
func (a *Actor) step(env envs.Env) error {
	b := &a.batch
	for _, i := range a.due {
		slot, t := a.slots[i], a.rows[i]
		copy(b.Actions[i].Choices, slot.DiscreteAction(t))
		for j, v := range slot.ContinuousAction(t) {
			b.Actions[i].Vector[j] = rescale(v, a.layout.Action.Low[j], a.layout.Action.High[j])
		}
	}
	if err := a.observe(env, 1); err != nil {
		return err
	}
	for i, slot := range a.slots {
		t := a.rows[i]
		var next trajectory.Flags
		switch outcome := b.Outcomes[i]; {
		case !autoreset.HasObserved(outcome):
			continue
		case b.Restart[i]:
			b.Rewards[i] = 0
			b.Outcomes[i] = envs.Continue
			next = trajectory.First
		case outcome == envs.Continue:
		case outcome == envs.LifeLost:
			slot.Flags()[t] |= trajectory.Terminal
		case outcome == envs.Terminated:
			slot.Flags()[t] |= trajectory.Terminal
			next = trajectory.First
		case outcome == envs.Truncated || outcome == autoreset.TruncatedAndReset:
			next = trajectory.Masked
		case outcome == autoreset.TerminatedLate:
			slot.Flags()[t] |= trajectory.Terminal
			next = trajectory.Masked
		default:
			return fmt.Errorf("env %d reported the unknown outcome %d", a.firstEnv+i, outcome)
		}
		if !trajectory.Finite(b.Rewards[i]) {
			return fmt.Errorf("env %d gave the reward %v", a.firstEnv+i, b.Rewards[i])
		}
		slot.Rewards()[t] = b.Rewards[i]
		recordMetrics(b, i, slot, t)
		slot.BeginRow(t+1, next|a.games.flags(i))
		slot.SetPreviousActionReward(t + 1)
		a.visits.Visit(i, slot, t+1)
		a.rows[i]++
	}
	a.games.resume(b)
	return nil
}

// rescale maps an element of an action from [−1, 1] to its bounds, if it has both, and clips it to them.
func rescale(v, low, high float32) float32 {
	if -envs.Unbounded < low && high < envs.Unbounded {
		v = float32((float64(low)*(1-float64(v)) + float64(high)*(1+float64(v))) / 2)
	}
	return max(low, min(v, high))
}

// observe steps the env with the slots as its observation buffers, so many rows after those that the envs have reached.
func (a *Actor) observe(env envs.Env, ahead int) error {
	b := &a.batch
	for i, slot := range a.slots {
		row := a.rows[i] + ahead
		if row > a.layout.T { // It is waiting, and what it writes is not read.
			slot, row = a.lastRow(i), 0
		}
		for field := range b.Observations[i] {
			b.Observations[i][field] = slot.Frame(field, row)
		}
	}
	if err := env.Step(b); err != nil {
		return err
	}
	a.games.observe(b, a.slots)
	for field, f := range a.layout.Fields[:a.layout.EnvFields] {
		for i, observation := range b.Observations {
			if at, v := trajectory.FirstInvalid(observation[field], f); at >= 0 && autoreset.HasObserved(b.Outcomes[i]) {
				return fmt.Errorf("env %d wrote %v to element %d of the observation field %q (%v)", a.firstEnv+i, v, at, f.Name, f)
			}
		}
	}
	return nil
}
