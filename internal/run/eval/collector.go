package eval

import (
	"math/rand/v2"
	"slices"

	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
)

// collector keeps a fixed quota of episodes from each env. Taking the first to end, from whichever env, would
// favour short ones. It reads them from the slots or, as the actor.Matchmaker, hears of whole games.
type collector struct {
	player
	pool             []byte
	first            int         // the number of its first env among the evaluation's
	played           [][]episode // by each env
	begun            []int       // games
	total, collected int
}

func (c *collector) keep(env int, e episode) {
	if quota := (c.total + len(c.played) - 1 - env) / len(c.played); len(c.played[env]) < quota {
		c.played[env] = append(c.played[env], e)
		c.collected++
		c.progress.episodes.Add(1)
	}
}

// collect follows a rollout, and reports whether more are needed.
func (c *collector) collect(slots []int32) (more bool) {
	for env, index := range slots {
		slot := c.policy.Layout.Slot(c.pool, int(index))
		running := slot.Episodes(func(e trajectory.Episode, _ int, metrics []float32) {
			if c.env.Agents() == 0 {
				c.keep(env, episode{total: e.Return, length: float64(e.Length), metrics: slices.Clone(metrics)})
			}
		})
		c.progress.addSlot(slot.Steps(), running.Length)
	}
	return c.collected < c.total
}

// Draw takes the seats in turn, by the number of the episode.
func (c *collector) Draw(game int, _ *rand.Rand) actor.Match {
	if c.seats == 1 {
		return actor.Match{Opponent: actor.NoOpponent}
	}
	number := c.begun[game]*run.EvaluationEnvs + c.first + game
	c.begun[game]++
	return actor.Match{Seat: number % c.seats}
}

func (c *collector) Params(int) []float32 { return c.opponent }

func (c *collector) Finished(game int, r actor.Result, _ trajectory.Slot) {
	var metrics []float32
	for _, mean := range r.Metrics {
		metrics = append(metrics, float32(mean.Value()))
	}
	c.keep(game, episode{total: r.Return, length: r.Length, metrics: metrics, seat: r.Seat, points: r.Points(), unplayed: !r.Played})
}
