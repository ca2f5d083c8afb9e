package inference

import (
	"sync/atomic"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Geometry is the size of the memory that a server shares with its actors.
type Geometry struct {
	Layout *trajectory.Layout
	Actors schedule.Actors
	Agents int // of a game, which is never cut; 0 is as 1
}

// Halves returns how many envs are in each part of an actor. One part steps while the other waits for its actions.
func (g Geometry) Halves() []int {
	envs, agents := g.Actors.EnvsEach, max(g.Agents, 1)
	second := envs / agents / 2 * agents
	if second == 0 {
		return []int{envs}
	}
	return []int{envs - second, second}
}

// Bytes returns the size of the segment, which has a mailbox for each half of each actor.
func (g Geometry) Bytes() int {
	return arena.Pages(arena.Product(g.Actors.Count, len(g.Halves()), g.mailboxBytes()))
}

func (g Geometry) mailboxBytes() int {
	wordsForEachEnv := arena.Sum(2, g.Layout.State, g.outputLen())
	return arena.Align(arena.Sum(arena.CacheLine, arena.Product(4, g.Halves()[0], wordsForEachEnv)), arena.CacheLine)
}

// outputLen returns the number of values that describe one env's distribution.
func (g Geometry) outputLen() int { return g.Layout.Action.Outputs() + len(g.Layout.Action.Low) }

// mailbox carries one request at a time, and then its reply. It is the server's while it is pending, and otherwise
// the actor's. The frames are not in it, since the server reads them in the slots.
type mailbox struct {
	pending *int64 // 1 or 0; it is read and written atomically
	// version is, in a request, that of the weights that the ring has named and, in a reply, that of those that acted.
	version *int64
	count   *int64 // of the envs that are to act

	// These have an element, or a row, for each env.
	slots, rows []int32
	states      []float32 // recurrent; the reply moves them past the row
	outputs     []float32

	stateLen, policyLen, outputLen int
}

func (g Geometry) mailbox(segment []byte, actor, half int) *mailbox {
	envs := g.Halves()[half]
	mem := segment[(actor*len(g.Halves())+half)*g.mailboxBytes():]
	header, body := arena.View[int64](mem[:arena.CacheLine]), arena.View[int32](mem[arena.CacheLine:])
	next := func(n int) (part []int32) {
		part, body = body[:n], body[n:]
		return part
	}
	return &mailbox{
		pending: &header[0], version: &header[1], count: &header[2],
		slots: next(envs), rows: next(envs),
		states: arena.View[float32](next(envs * g.Layout.State)), outputs: arena.View[float32](next(envs * g.outputLen())),
		stateLen: g.Layout.State, policyLen: g.Layout.Action.Outputs(), outputLen: g.outputLen(),
	}
}

func (m *mailbox) isPending() bool { return atomic.LoadInt64(m.pending) != 0 }
func (m *mailbox) handToServer()   { atomic.StoreInt64(m.pending, 1) }
func (m *mailbox) handToActor()    { atomic.StoreInt64(m.pending, 0) }

func (m *mailbox) state(env int) []float32 { return m.states[env*m.stateLen:][:m.stateLen] }

func (m *mailbox) output(env int) distribution.Row {
	values := m.outputs[env*m.outputLen:][:m.outputLen]
	return distribution.Row{Policy: values[:m.policyLen], LogStd: values[m.policyLen:]}
}
