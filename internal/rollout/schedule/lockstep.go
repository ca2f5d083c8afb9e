package schedule

import (
	"fmt"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/shm"
)

// Lockstep is the synchronous schedule. Each update begins a round, in which every env plays one trajectory under
// one version of the weights, and a batch is one round. Nothing that is learned depends on timing or on the machine.
type Lockstep struct {
	// Lag is how many updates old the weights of a round are when it is learned from. At 1, the next round is
	// played during an update.
	Lag int
}

// DefaultBatch is all the envs, if the user has said how many there are.
func (Lockstep) DefaultBatch(r Request) int {
	if r.Actors.Given && r.EnvsEach.Given && !r.Listens {
		return max(1, r.Actors.Value*r.EnvsEach.Value)
	}
	return r.BatchTrajectories
}

// DefaultQueue is 0, since no trajectory waits outside its round.
func (Lockstep) DefaultQueue(Request) int { return 0 }

// Check makes sure that the actors' envs add up to a batch.
func (l Lockstep) Check(r Request) *Refusal {
	batch := r.BatchTrajectories
	a := l.Actors(r, 1) // the CPUs only choose between ways that all add up
	switch {
	case r.QueueTrajectories > 0:
		return refuse("learner.queue", "in lockstep no trajectory waits in a queue; for acting that overlaps learning, use learner.lag = 1")
	case r.Listens:
		return l.checkWithNodes(r, a)
	case a.Envs() == batch:
		return nil
	case !r.EnvsEach.Given:
		return refuse("actors.count", mustDivide, batch, a.Count)
	case !r.Actors.Given:
		return refuse("actors.envs", mustDivide, batch, a.EnvsEach)
	}
	return refuse("learner.batch", "in lockstep it is the number of envs, so it must be actors.count x actors.envs, %d, and not %d", a.Envs(), batch)
}

const mustDivide = "in lockstep the actors share the learner.batch of %d envs evenly, so this must divide it, which %d does not"

func (l Lockstep) checkWithNodes(r Request, a Actors) *Refusal {
	const mustBeMultiple = "in lockstep it is the number of envs on all nodes, so %d must be a multiple of actors.envs, %d"
	batch := r.BatchTrajectories
	switch {
	case r.Actors.Given && a.Count > 0 && r.EnvsEach.Given && !r.BatchGiven:
		return refuse("learner.batch", "in lockstep with nodes it must be given: it is the number of envs on all hosts, which actors.count and actors.envs then do not tell")
	case batch%a.EnvsEach == 0 && l.Vacant(r, a) >= 0:
		return nil
	case r.Actors.Given:
		return refuse("learner.batch", mustBeMultiple+", and hold the %d actors here", batch, a.EnvsEach, a.Count)
	}
	return refuse("learner.batch", mustBeMultiple, batch, a.EnvsEach)
}

// FitRound changes only a batch that could not be played, since the batch decides what is learned. It keeps the number of
// vectors, as far as the user has chosen it.
func (Lockstep) FitRound(r Request, learners int) (batch, envsEach int) {
	vectors := 1
	switch {
	case r.EnvsEach.Given:
		vectors = r.BatchTrajectories / r.EnvsEach.Value
	case r.Listens && r.Actors.Value > 0 && r.Actors.Given: // Each of the actors here needs a game.
		vectors = r.BatchTrajectories / arena.LargestDivisor(r.BatchTrajectories/learners, r.BatchTrajectories/learners/r.Actors.Value)
	case r.Listens:
		vectors = learners
	case r.Actors.Given:
		vectors = r.Actors.Value
	}
	fitted := r.cover(Actors{Count: vectors, EnvsEach: r.BatchTrajectories / vectors}, learners)
	return fitted.Envs(), fitted.EnvsEach
}

// CheckReplay implements Settings.
func (Lockstep) CheckReplay() *Refusal {
	return refuse("replay.slots", `in lockstep a batch is one fresh trajectory from every env; replay is for the learner.schedule "async"`)
}

func refuse(key, format string, args ...any) *Refusal {
	return &Refusal{Key: key, Reason: fmt.Sprintf(format, args...)}
}

// TakesTurns implements Placement.
func (l Lockstep) TakesTurns() bool { return l.Lag == 0 }

// MicrobatchThreads is a constant: the microbatch changes the rounding, so it must not follow the machine.
func (Lockstep) MicrobatchThreads(int) int { return 8 }

// Actors cuts a batch of envs into equal vectors, about one for each CPU. If nodes may join, they are left at least half.
func (Lockstep) Actors(r Request, cpus int) Actors {
	const minVectors, maxGamesEach = 4, 16 // so that nodes have some vectors to share
	r = r.inGames()
	games := r.BatchTrajectories
	if r.Listens {
		each := r.EnvsEach.Or(arena.LargestDivisor(games, min(maxGamesEach, games/max(minVectors, r.Actors.Or(0)))))
		return Actors{Count: r.Actors.Or(min(cpus, games/each/2)), EnvsEach: each * r.agents()}
	}
	count := r.Actors.Or(arena.LargestDivisor(games, cpus))
	each := r.EnvsEach.Or(max(1, games/max(1, count)))
	return Actors{Count: r.Actors.Or(games / each), EnvsEach: each * r.agents()}
}

// ShareActors gives a learner an env for each of its trajectories.
func (Lockstep) ShareActors(share Request, host Actors, learners int) Actors {
	count := arena.LargestDivisor(share.inGames().BatchTrajectories, arena.CeilDiv(host.Count, learners))
	return Actors{Count: count, EnvsEach: share.BatchTrajectories / count}
}

// NodeActors gives each CPU one of the vacant vectors.
func (Lockstep) NodeActors(r Request, cpus, vacant int) Actors {
	return Actors{Count: min(r.Actors.Or(cpus), vacant), EnvsEach: r.EnvsEach.Value}
}

// Vacant returns how many vectors of a round are left for nodes.
func (Lockstep) Vacant(r Request, local Actors) int {
	return r.BatchTrajectories/local.EnvsEach - local.Count
}

// AssignsEnvs implements Placement.
func (Lockstep) AssignsEnvs() bool { return true }

// Spread finds the shortest round in which every node has the same whole number of actors. It keeps what the user
// has chosen, and of equally short rounds it takes the one with the fewest processes.
func (l Lockstep) Spread(r Request, localCPUs, nodes, nodeCPUs int) ([]string, *Refusal) {
	if nodes == 0 {
		r.Listens = false
		return l.Actors(r, localCPUs).overrides(), l.Check(r)
	}
	batch := r.BatchTrajectories
	var best Actors
	bestSteps := 0
	for envs := batch; envs > 0; envs-- {
		if batch%envs != 0 || envs != r.EnvsEach.Or(envs) {
			continue
		}
		vectors := batch / envs
		for local := vectors % nodes; local+nodes <= vectors; local += nodes {
			// A round takes as long as the busiest CPU needs to step its envs.
			steps := envs * max(arena.CeilDiv(local, localCPUs), arena.CeilDiv((vectors-local)/nodes, nodeCPUs))
			if local == r.Actors.Or(local) && (bestSteps == 0 || steps < bestSteps) {
				best = Actors{Count: local, EnvsEach: envs}
				bestSteps = steps
			}
		}
	}
	if bestSteps == 0 {
		return nil, refuse("learner.batch", "in lockstep its %d envs cannot be shared so that --actor-nodes %d each get the same whole number of actors; "+
			"use --actor-nodes 0, leave out actors.count and actors.envs, or raise this", batch, nodes)
	}
	return best.overrides(), nil
}

// Ring has a batch of slots for each round in progress. A node's slots are among those, so it needs no credits.
func (l Lockstep) Ring(g shm.Geometry) shm.Geometry {
	g.Rounds = l.Lag + 1
	g.Credits = 0
	return g
}

// NodeRing has the node's share of each round in progress.
func (l Lockstep) NodeRing(a Actors, _, slotBytes int) shm.Geometry {
	return l.Ring(shm.Geometry{Producers: a.Count, Vector: a.EnvsEach, Batch: a.Envs(), SlotBytes: slotBytes})
}

// PolicyLag implements Rings.
func (l Lockstep) PolicyLag(shm.Geometry) float64 { return float64(l.Lag) }

// NodesAddLag implements Rings.
func (Lockstep) NodesAddLag() bool { return false }

// SlotSettings implements Advice.
func (Lockstep) SlotSettings() []string {
	return []string{"learner.batch", "learner.unroll", "learner.lag"}
}

// SizeSettings halves the batch with the envs, since it is all of them.
func (Lockstep) SizeSettings() [][]string {
	return [][]string{{"actors.count", "learner.batch"}, {"actors.envs", "learner.batch"}}
}

// EnvsSetting implements Advice.
func (Lockstep) EnvsSetting() string { return "learner.batch" }

// CanAddActor reports whether the actors have envs to give to another.
func (Lockstep) CanAddActor(a Actors) bool { return a.EnvsEach > 1 }

// Pin returns the weights of the round.
func (Lockstep) Pin(weights shm.Reader, roundVersion int64) ([]float32, int64) {
	return weights.PinVersion(roundVersion)
}

// NewestVersion is that of the round.
func (Lockstep) NewestVersion(roundVersion int64) int64 { return roundVersion }
