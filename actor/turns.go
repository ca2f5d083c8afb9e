package actor

import (
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// hasRoom reports whether the rollout goes on. It ends when a slot is full or, with games, when one of each game is.
// So what a game records does not depend on which others the actor has.
func (a *Actor) hasRoom() bool {
	if a.games == nil {
		return slices.Max(a.rows) < a.layout.T
	}
	for first := 0; first < len(a.rows); first += a.agents {
		if !a.isGameFull(first) {
			return true
		}
	}
	return false
}

func (a *Actor) isGameFull(first int) bool {
	return slices.Max(a.rows[first:][:a.agents]) == a.layout.T
}

// prepare is autoreset.Prepare. It also lists the envs that are to act, and has the games that are full wait.
func (a *Actor) prepare() (onlyRestarts bool) {
	b := &a.batch
	a.due = a.due[:0]
	if a.games == nil {
		a.addDue(0, b.Outcomes)
		return autoreset.Prepare(b)
	}
	copy(a.games.outcomes, b.Outcomes)
	autoreset.Prepare(b)
	for first := 0; first < len(a.rows); first += a.agents {
		if !a.isGameFull(first) {
			a.addDue(first, a.games.outcomes[first:][:a.agents])
			continue
		}
		for seat := range a.agents {
			b.Outcomes[first+seat] = autoreset.Waiting
		}
	}
	return false
}

// addDue takes the latest outcomes of some envs in a row.
func (a *Actor) addDue(first int, outcomes []envs.Outcome) {
	for i, outcome := range outcomes {
		if outcome != autoreset.Away {
			a.due = append(a.due, first+i)
		}
	}
}

// resume gives the games that have waited their latest outcomes back.
func (g *games) resume(b *envs.Batch) {
	if g == nil {
		return
	}
	for i, outcome := range b.Outcomes {
		if outcome == autoreset.Waiting {
			b.Outcomes[i] = g.outcomes[i]
		}
	}
}

// act has each env whose turn it is choose an action, under the policy that plays it.
func (a *Actor) act(weights Weights) error {
	if a.games == nil {
		return a.sampler.act(weights, a.due, a.slots, a.rows)
	}
	for _, env := range a.due {
		copy(a.pending.of(env).State(), a.sampler.state(env))
	}
	for due := a.due; len(due) > 0; {
		opponent := a.games.opponent(due[0])
		var own []int
		own, due = a.games.partition(due, opponent)
		var err error
		if opponent == NoOpponent {
			err = a.sampler.act(weights, own, a.slots, a.rows)
		} else {
			err = a.sampler.actAsOpponent(a.games.matchmaker.Params(opponent), own, a.slots, a.rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partition moves the envs that an opponent plays to the front of a list, and returns both parts.
func (g *games) partition(list []int, opponent int) (own, others []int) {
	n := 0
	for i, env := range list {
		if g.opponent(env) == opponent {
			list[n], list[i] = env, list[n]
			n++
		}
	}
	return list[:n], list[n:]
}

// pendingSteps carries over to its next slot the step of each agent that has acted, and is still waiting for the result when a
// rollout ends. Each is a slot of one step, with the recurrent state from before it.
type pendingSteps struct {
	layout *trajectory.Layout
	pool   []byte
}

func newPendingSteps(a *arena.Arena, o Options) pendingSteps {
	layout := trajectory.NewLayout(envs.Spec{Action: o.Layout.Action}, 1, o.Layout.State)
	return pendingSteps{layout: layout, pool: arena.Take[byte](a, stepBuffers, o.Envs, layout.Bytes)}
}

func (p pendingSteps) of(env int) trajectory.Slot { return p.layout.Slot(p.pool, env) }

// keepPending follows a rollout, for an env that is away.
func (a *Actor) keepPending(env int) {
	if slot, t := a.slots[env], a.rows[env]; !slot.Flags()[t].Has(trajectory.Masked) {
		a.pending.of(env).CopyStep(0, slot, t)
	}
}

// resumePending begins the next. An env at a masked row is only waiting to restart.
func (a *Actor) resumePending(env int) {
	slot := a.slots[env]
	slot.ClearStep(0)
	if !slot.Flags()[0].Has(trajectory.Masked) {
		slot.CopyStep(0, a.pending.of(env), 0)
		copy(slot.State(), a.pending.of(env).State())
	}
}
