package actor

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Matchmaker decides who plays each game of an env with several agents. A game is counted from the actor's first.
type Matchmaker interface {
	// Draw is called when a game begins, with that game's own random stream.
	Draw(game int, random *rand.Rand) Match
	// Params returns the weights of an opponent, for one step.
	Params(opponent int) []float32
	// Finished is called with the slot that the game's first agent is filling.
	Finished(game int, r Result, slot trajectory.Slot)
}

// Match says that the present policy plays one agent, and an opponent all others. With NoOpponent, it plays all.
type Match struct{ Opponent, Seat int }

// NoOpponent is the Opponent of a game that the present policy plays alone.
const NoOpponent = -1

// Result is how a game went. Each side has the mean over its agents that took part.
type Result struct {
	Match
	Return, Length, OpponentsReturn float64
	// Metrics are the env's, of the present policy's agents. They are valid during the call of Finished.
	Metrics []trajectory.MetricMean
	// Played is false if a side had no agent that took part.
	Played bool
}

// Points returns 1 if the present policy has earned more than its opponent, a half if as much, and otherwise 0.
func (r Result) Points() float64 { return float64(cmp.Compare(r.Return, r.OpponentsReturn)+1) / 2 }

// games keeps track of who plays each env, and of how they fare. An agent is an env, and a game is so many in a row.
type games struct {
	agents     int
	matchmaker Matchmaker // nil if the present policy plays all
	matches    []Match
	streams    []*rand.Rand
	episodes   []trajectory.Episode      // of each env, in its current game
	metrics    [][]trajectory.MetricMean // of each game
	begun      []bool
	outcomes   []envs.Outcome // of the step before
}

func newGames(a *arena.Arena, o Options) *games {
	count := o.Envs / o.Agents
	g := &games{
		agents:     o.Agents,
		matchmaker: o.Matchmaker,
		matches:    slices.Repeat([]Match{{Opponent: NoOpponent}}, count),
		episodes:   arena.Make[trajectory.Episode](a, stepBuffers, o.Envs),
		outcomes:   arena.Take[envs.Outcome](a, stepBuffers, o.Envs),
		begun:      arena.Bools(a, stepBuffers, count),
	}
	for game := range count {
		g.metrics = append(g.metrics, make([]trajectory.MetricMean, o.Layout.Extras.Metrics))
		g.streams = append(g.streams, rng.New(rng.Derive(o.Seed, rng.Matches, o.FirstEnv+game*o.Agents)))
	}
	return g
}

// opponent returns who plays an env, which is NoOpponent for the present policy.
func (g *games) opponent(env int) int {
	if g == nil || g.matches[env/g.agents].Seat == env%g.agents {
		return NoOpponent
	}
	return g.matches[env/g.agents].Opponent
}

// flags returns what a row of an env has for its player.
func (g *games) flags(env int) trajectory.Flags {
	if g.opponent(env) == NoOpponent {
		return 0
	}
	return trajectory.Opponent
}

// observe follows a step of the envs. A game is known to be over when the next begins.
func (g *games) observe(b *envs.Batch, slots []trajectory.Slot) {
	if g == nil || g.matchmaker == nil {
		return
	}
	for game := range g.matches {
		first := game * g.agents
		episodes := g.episodes[first : first+g.agents]
		if slices.Contains(b.Outcomes[first:][:g.agents], autoreset.NewGame) {
			if g.begun[game] {
				g.matchmaker.Finished(game, g.result(game, episodes), slots[first])
			}
			clear(episodes)
			clear(g.metrics[game])
			g.begun[game] = true
			g.matches[game] = g.matchmaker.Draw(game, g.streams[game])
		}
		for seat := range episodes {
			episodes[seat].Return += float64(b.Rewards[first+seat])
			if !b.Restart[first+seat] && autoreset.HasObserved(b.Outcomes[first+seat]) {
				episodes[seat].Length++
				if b.Metrics != nil && autoreset.EndsEpisode(b.Outcomes[first+seat]) && g.opponent(first+seat) == NoOpponent {
					trajectory.AddMetrics(g.metrics[game], b.Metrics[first+seat])
				}
			}
		}
	}
}

func (g *games) result(game int, episodes []trajectory.Episode) Result {
	r := Result{Match: g.matches[game], Metrics: g.metrics[game]}
	var own, others float64
	for seat, e := range episodes {
		switch {
		case e == trajectory.Episode{}:
		case g.opponent(game*g.agents+seat) == NoOpponent:
			own++
			r.Return += e.Return
			r.Length += float64(e.Length)
		default:
			others++
			r.OpponentsReturn += e.Return
		}
	}
	r.Played = own > 0 && (others > 0 || r.Opponent == NoOpponent)
	r.Return /= max(own, 1)
	r.Length /= max(own, 1)
	r.OpponentsReturn /= max(others, 1)
	return r
}
