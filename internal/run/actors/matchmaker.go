package actors

import (
	"math/rand/v2"

	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/shm"
)

// attachOpponents gives the process a matchmaker, if the run has self-play.
func (p *process) attachOpponents() error {
	settings := p.Job.SelfPlay
	if settings.Pool == 0 {
		return nil
	}
	pool, err := selfplay.Attach(p.inherit(1)[0], settings.Pool, p.policy.Architecture.Len())
	p.matchmaker = &matchmaker{pool: pool, fraction: settings.Fraction, agents: p.policy.Agents, schedule: p.Job.schedule(), ring: p.ring}
	return err
}

// matchmaker gives a fraction of the games to a past policy, each as likely as another. An opponent is a place in the
// pool, so a game whose opponent is replaced goes on against the new one.
type matchmaker struct {
	pool     *selfplay.Pool
	fraction float64
	agents   int
	schedule schedule.Schedule
	ring     *shm.Producer
}

func (m *matchmaker) snapshots() int64 {
	return m.pool.Count(m.schedule.NewestVersion(m.ring.Version()))
}

func (m *matchmaker) Draw(_ int, random *rand.Rand) actor.Match {
	places := int(min(m.snapshots(), int64(m.pool.Places())))
	if places == 0 || random.Float64() >= m.fraction {
		return actor.Match{Opponent: actor.NoOpponent}
	}
	return actor.Match{Opponent: random.IntN(places), Seat: random.IntN(m.agents)}
}

func (m *matchmaker) Params(opponent int) []float32 {
	return m.pool.Params(m.pool.At(opponent, m.snapshots()))
}

func (m *matchmaker) Finished(_ int, r actor.Result, slot trajectory.Slot) {
	if r.Played && r.Opponent != actor.NoOpponent {
		matches := &slot.Matches()[r.Opponent]
		matches.Games++
		matches.Points += float32(r.Points())
	}
}
