// Package actor steps a vector of envs under a policy, and records the rollouts in slots.
//
// A rollout is T steps of every env, where T is learner.unroll. Each env's part of it is a trajectory, and a
// slot is the buffer that holds one, in T+1 rows. The ring passes slots to the learner and back, as the free and
// full queues of TorchBeast's monobeast do.
//
// An actor knows only a ring, a policy and a source of weights. It takes its memory when it is built,
// and allocates nothing while it acts.
package actor

import (
	"context"
	"fmt"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// stepBuffers labels the actor's own memory in the plan.
const stepBuffers = "step buffers"

// Ring lends an actor a slot for each of its envs, and takes them back full.
type Ring interface {
	// Pool returns the memory of all slots, one after the other.
	Pool() []byte
	// Acquire waits for a free slot for each env, and writes their indices.
	Acquire(slots []int32) error
	// Submit hands on the slots of the last Acquire, which are now full.
	Submit(slots []int32)
	// Beat is the heartbeat. It follows each step of the envs, so that the watchdog notices a frozen actor.
	Beat()
}

// Weights lends an actor the newest parameters for one step of all its envs.
type Weights interface {
	// Pin returns the parameters, which do not change until Unpin.
	Pin() (params []float32, version int64)
	Unpin()
}

// Options describe an actor.
type Options struct {
	Layout       *trajectory.Layout
	Architecture *network.Architecture
	Envs         int
	FirstEnv     int // the global id of the first env; the others follow
	Seed         uint64
	Exploration  exploration.Settings
	Greedy       bool // whether to take the likeliest action instead of sampling
	Int8         bool // whether the actor's own inference quantizes the larger layers
	// Policy runs inference. If it is nil, the actor runs the Architecture on the CPU itself.
	Policy Policy

	// Agents is how many envs in a row are the agents of one game, or 0 if each env is by itself.
	Agents int
	// Matchmaker, if not nil, gives some of them to opponents. Those run on the CPU, and their steps are masked.
	Matchmaker Matchmaker
	// Opponents is their network. If it is nil, they move at random.
	Opponents *network.Architecture
}

// Actor fills slots from one vector of envs.
type Actor struct {
	layout   *trajectory.Layout
	sampler  *sampler
	visits   *exploration.EpisodicCounts
	firstEnv int
	agents   int

	batch envs.Batch
	// These back the batch's actions. They are copies, so an env cannot change what was recorded.
	continuousActions []float32
	discreteActions   []int32

	indices []int32 // of the slots that are being filled, one for each env
	slots   []trajectory.Slot
	// rows has the row that each env has reached. They differ only where some envs have waited for others.
	rows []int
	due  []int // the envs that are to act in this step

	// These are zero unless the envs are agents.
	games   *games
	pending pendingSteps

	// Each env's latest row waits here between rollouts, since a submitted slot is no longer ours.
	lastRowLayout *trajectory.Layout
	lastRows      []byte
}

// New builds an actor from the arena.
func New(a *arena.Arena, o Options) *Actor {
	lastRowLayout := o.Layout.WithUnroll(0)
	actor := &Actor{
		layout:            o.Layout,
		sampler:           newSampler(a, o),
		visits:            exploration.NewEpisodicCounts(a, o.Exploration, o.Layout, o.Envs),
		firstEnv:          o.FirstEnv,
		agents:            o.Agents,
		batch:             newBatch(a, o.Envs, o.Layout),
		continuousActions: arena.Take[float32](a, stepBuffers, o.Envs, len(o.Layout.Action.Low)),
		discreteActions:   arena.Take[int32](a, stepBuffers, o.Envs, len(o.Layout.Action.Choices)),
		indices:           arena.Take[int32](a, stepBuffers, o.Envs),
		slots:             make([]trajectory.Slot, o.Envs),
		rows:              make([]int, o.Envs),
		due:               make([]int, 0, o.Envs),
		lastRowLayout:     lastRowLayout,
		lastRows:          arena.Take[byte](a, stepBuffers, o.Envs, lastRowLayout.Bytes),
	}
	if o.Agents > 0 {
		actor.games, actor.pending = newGames(a, o), newPendingSteps(a, o)
	}
	return actor
}

// Run starts an episode in every env, and then fills slots until ctx ends or something fails.
func (a *Actor) Run(ctx context.Context, env envs.Env, ring Ring, weights Weights) error {
	if err := a.reset(env); err != nil {
		return err
	}
	for {
		if err := a.rollout(ctx, env, ring, weights); err != nil {
			return err
		}
	}
}

// rollout records the next T steps of every env, each in a slot of the ring.
func (a *Actor) rollout(ctx context.Context, env envs.Env, ring Ring, weights Weights) error {
	clock := startStopwatch()
	if err := ring.Acquire(a.indices); err != nil {
		return err
	}
	a.beginRollout(ring.Pool())
	spent := timings{wait: clock.lap()}

	for a.hasRoom() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if onlyRestarts := a.prepare(); onlyRestarts {
			a.sampler.pass(a.slots, a.rows)
		} else if err := a.act(weights); err != nil {
			return err
		}
		spent.inference += clock.lap()
		if err := a.step(env); err != nil {
			return fmt.Errorf("step the env: %w", err)
		}
		ring.Beat()
		spent.env += clock.lap()
	}

	a.endRollout(spent)
	ring.Submit(a.indices)
	return nil
}

// beginRollout starts each acquired slot with its env's last row and recurrent state.
func (a *Actor) beginRollout(pool []byte) {
	for env, index := range a.indices {
		slot := a.layout.Slot(pool, int(index))
		slot.ContinueFrom(a.lastRow(env))
		copy(slot.State(), a.sampler.state(env))
		a.slots[env] = slot
		if a.batch.Outcomes[env] == autoreset.Away {
			a.resumePending(env)
		}
	}
	clear(a.rows)
	clear(a.sampler.acted)
}

// endRollout gives each slot its share of the time, and keeps its last row for the next rollout.
func (a *Actor) endRollout(spent timings) {
	n := time.Duration(len(a.slots))
	for env, slot := range a.slots {
		header := slot.Header()
		header.WaitTime = spent.wait / n
		header.InferenceTime = spent.inference / n
		header.EnvTime = spent.env / n
		header.VersionSum += int64(a.layout.T-a.sampler.acted[env]) * a.sampler.version // The lag is a mean over all rows.
		if a.batch.Outcomes[env] == autoreset.Away {
			a.keepPending(env)
		}
		slot.End(a.rows[env], a.lastRow(env))
		if a.games != nil {
			slot.MaskOpponents()
		}
	}
}

func (a *Actor) lastRow(env int) trajectory.Slot { return a.lastRowLayout.Slot(a.lastRows, env) }
