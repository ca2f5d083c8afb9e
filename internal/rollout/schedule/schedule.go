// Package schedule decides when actors act and under which weights, and all that follows from that: how many
// actors there are, the shape of the ring and the policy lag.
//
// There are two schedules. Async is the paper's, in which nobody waits for anybody. Lockstep repeats to the bit.
package schedule

import (
	"fmt"

	"github.com/impala/impala/shm"
)

// These are the values of learner.schedule.
const (
	AsyncName    = "async"
	LockstepName = "lockstep"
)

// New returns the schedule with one of those names. lag is learner.lag.
func New(name string, lag int) Schedule {
	if name == LockstepName {
		return Lockstep{Lag: lag}
	}
	return Async{}
}

// Schedule answers every question whose answer differs between the schedules.
type Schedule interface {
	Settings
	Placement
	Rings
	Advice

	// Pin returns the weights to act under, given the version that the ring names for the slots being filled.
	Pin(weights shm.Reader, roundVersion int64) (params []float32, version int64)
	// NewestVersion returns the newest version that may act in those slots.
	NewestVersion(roundVersion int64) int64
}

// Settings is what a schedule has to say about a config, on any host.
type Settings interface {
	// DefaultBatch returns learner.batch for a request that leaves it at its usual default.
	DefaultBatch(r Request) int
	// DefaultQueue returns learner.queue for a request that does not give it.
	DefaultQueue(r Request) int
	// Check returns why a request cannot be run, or nil.
	Check(r Request) *Refusal
	// FitRound returns learner.batch and actors.envs, rounded up as far as the Mix needs it of a round.
	FitRound(r Request, learners int) (batch, envsEach int)
	// CheckReplay returns why the schedule cannot replay trajectories, or nil.
	CheckReplay() *Refusal
}

// Placement is how a schedule shares out CPUs and envs.
type Placement interface {
	// TakesTurns reports whether acting and learning never overlap, so that each can have all the CPUs.
	TakesTurns() bool
	// MicrobatchThreads returns how many threads the default microbatch gives work to, on a learner with so many.
	MicrobatchThreads(threads int) int
	// Actors returns the actors of the learner's host, which has so many CPUs for them.
	Actors(r Request, cpus int) Actors
	// ShareActors returns the actors of one of so many learners on a host, given its share of the request.
	ShareActors(share Request, host Actors, learners int) Actors
	// NodeActors returns the actors of a node with so many CPUs. vacant is how many the run still lacks.
	NodeActors(r Request, cpus, vacant int) Actors
	// Vacant returns how many actors a run lacks, beside those of the learner's host, before it can learn.
	Vacant(r Request, local Actors) int
	// AssignsEnvs reports whether the learner tells each connection which envs it runs. actors.envs is then the
	// same on every host, and a node's actors end with their connection.
	AssignsEnvs() bool
	// Spread returns the overrides that share the envs best between the learner's host and some equal nodes.
	Spread(r Request, localCPUs, nodes, nodeCPUs int) (overrides []string, refusal *Refusal)
}

// Rings is how a schedule shapes the rings, and the policy lag that results.
type Rings interface {
	// Ring completes the geometry of the learner's ring.
	Ring(g shm.Geometry) shm.Geometry
	// NodeRing returns the geometry of a node's ring. credits is cluster.credits.
	NodeRing(a Actors, credits, slotBytes int) shm.Geometry
	// PolicyLag returns about how many updates old the policy that acted is, when the learner's ring is full.
	PolicyLag(ring shm.Geometry) float64
	// NodesAddLag reports whether a node's slots add to that.
	NodesAddLag() bool
}

// Advice names the settings that a plan or a run tells the user to change.
type Advice interface {
	// SlotSettings returns the keys that the number and the size of the learner's slots follow.
	SlotSettings() []string
	// SizeSettings returns the ways to have fewer slots. Each is some keys that must be halved together.
	SizeSettings() [][]string
	// EnvsSetting returns the key to raise for more envs in each actor.
	EnvsSetting() string
	// CanAddActor reports whether actors.count can be raised on its own.
	CanAddActor(a Actors) bool
}

// Request is what a config asks of its schedule.
type Request struct {
	BatchTrajectories int
	BatchGiven        bool // the user has chosen BatchTrajectories
	FreshTrajectories int  // those of a batch that are not replayed
	QueueTrajectories int
	LagUpdates        int
	Actors, EnvsEach  Optional
	Listens           bool // nodes may join
	Mix
}

// Optional is a setting that the user may have left to its default.
type Optional struct {
	Value int
	Given bool
}

// Or returns the value if it was given, and otherwise a default.
func (o Optional) Or(otherwise int) int {
	if o.Given {
		return o.Value
	}
	return otherwise
}

// Actors is the actor processes of one host.
type Actors struct {
	Count    int
	EnvsEach int
}

// Envs returns how many envs they have in all.
func (a Actors) Envs() int { return a.Count * a.EnvsEach }

func (a Actors) overrides() []string {
	return []string{fmt.Sprint("actors.count=", a.Count), fmt.Sprint("actors.envs=", a.EnvsEach)}
}

// Refusal says which setting a schedule cannot run with, and why.
type Refusal struct{ Key, Reason string }
