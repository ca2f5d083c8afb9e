package schedule

import (
	"math"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/shm"
)

// Async is IMPALA's own schedule. Actors act under the newest weights whenever they have slots, and a batch is
// the oldest trajectories that are complete.
type Async struct{}

const (
	// The policy lag is about (all envs + queue) / batch, so the defaults hold a host's envs to so many batches.
	maxBatchesOfEnvs = 3
	maxDefaultEnvs   = 256 // of one actor
)

// DefaultBatch implements Settings.
func (Async) DefaultBatch(r Request) int { return r.BatchTrajectories }

// DefaultQueue lets one batch wait.
func (Async) DefaultQueue(r Request) int { return r.FreshTrajectories }

// Check implements Settings.
func (Async) Check(r Request) *Refusal {
	if r.LagUpdates != 0 {
		return &Refusal{Key: "learner.lag", Reason: `only the learner.schedule "lockstep" has a fixed lag`}
	}
	return nil
}

// FitRound changes nothing. Each host fits its own actors, so the shares hold as nodes come and go.
func (Async) FitRound(r Request, _ int) (batch, envsEach int) {
	return r.BatchTrajectories, r.EnvsEach.Value
}

// CheckReplay implements Settings.
func (Async) CheckReplay() *Refusal { return nil }

// TakesTurns implements Placement.
func (Async) TakesTurns() bool { return false }

// MicrobatchThreads implements Placement.
func (Async) MicrobatchThreads(threads int) int { return max(threads, 4) }

// Actors gives each CPU an actor, as far as the policy lag allows.
func (Async) Actors(r Request, cpus int) Actors {
	maxEnvs := maxBatchesOfEnvs * r.FreshTrajectories
	count := r.Actors.Or(max(1, min(cpus, maxEnvs/r.EnvsEach.Or(r.agents()))))
	return r.fit(Actors{Count: count, EnvsEach: r.EnvsEach.Or(envsEach(r, maxEnvs, count))})
}

// ShareActors keeps about the host's number of envs, and with it the policy lag.
func (Async) ShareActors(share Request, host Actors, learners int) Actors {
	count := arena.CeilDiv(host.Count, learners)
	return share.fit(Actors{Count: count, EnvsEach: arena.CeilDiv(host.Envs(), learners*count)})
}

// NodeActors gives each CPU an actor. The envs of all nodes add up in the policy lag, so a node's actors share one
// batch of them. If the user has chosen the envs, there are no more actors than beside the learner.
func (Async) NodeActors(r Request, cpus, _ int) Actors {
	count := cpus
	if r.EnvsEach.Given {
		count = max(1, min(cpus, maxBatchesOfEnvs*r.FreshTrajectories/r.EnvsEach.Value))
	}
	count = r.Actors.Or(count)
	return r.fit(Actors{Count: count, EnvsEach: r.EnvsEach.Or(envsEach(r, r.FreshTrajectories, count))})
}

// envsEach shares some envs between the actors, none of which gets more than half a batch.
func envsEach(r Request, envs, actors int) int {
	return max(1, min(r.FreshTrajectories/2, envs/max(actors, 1), maxDefaultEnvs))
}

// Vacant is 0, since any number of actors can fill a batch.
func (Async) Vacant(Request, Actors) int { return 0 }

// AssignsEnvs implements Placement.
func (Async) AssignsEnvs() bool { return false }

// Spread leaves each host to fit its own actors.
func (Async) Spread(Request, int, int, int) ([]string, *Refusal) { return nil, nil }

// Ring implements Rings.
func (Async) Ring(g shm.Geometry) shm.Geometry { return g }

// NodeRing has spare slots, in which the actors go on while full ones wait a round trip for their credits.
func (Async) NodeRing(a Actors, credits, slotBytes int) shm.Geometry {
	spare := max(a.EnvsEach, a.Envs()/8, credits)
	return shm.Geometry{Producers: a.Count, Vector: a.EnvsEach, Queue: spare - 1, Batch: 1, SlotBytes: slotBytes}
}

// PolicyLag implements Rings.
func (Async) PolicyLag(ring shm.Geometry) float64 {
	return float64(ring.Producers*ring.Vector+ring.Queue) / float64(ring.Batch)
}

// NodesAddLag implements Rings.
func (Async) NodesAddLag() bool { return true }

// SlotSettings implements Advice.
func (Async) SlotSettings() []string {
	return []string{"actors.count", "actors.envs", "learner.queue", "learner.batch", "learner.unroll"}
}

// SizeSettings implements Advice.
func (Async) SizeSettings() [][]string {
	return [][]string{{"actors.count"}, {"actors.envs"}, {"learner.batch"}}
}

// EnvsSetting implements Advice.
func (Async) EnvsSetting() string { return "actors.envs" }

// CanAddActor implements Advice.
func (Async) CanAddActor(Actors) bool { return true }

// Pin returns the newest weights.
func (Async) Pin(weights shm.Reader, _ int64) ([]float32, int64) { return weights.Pin() }

// NewestVersion implements Schedule.
func (Async) NewestVersion(int64) int64 { return math.MaxInt64 }
