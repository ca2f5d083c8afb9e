package schedule

import (
	"fmt"
	"strings"

	"github.com/impala/impala/internal/base/arena"
)

// Mix is what a number of envs must have room for. Each agent of a game counts as an env, and the games take the
// tasks in turn. Either count may be 0, which is as 1.
type Mix struct{ Agents, Tasks int }

func (m Mix) agents() int { return max(m.Agents, 1) }

// Needs returns what it needs room for, in words.
func (m Mix) Needs() string {
	var needs []string
	if m.Agents > 1 {
		needs = append(needs, fmt.Sprintf("whole games of %d agents", m.Agents))
	}
	if m.Tasks > 1 {
		needs = append(needs, fmt.Sprintf("a share of each of %d tasks", m.Tasks))
	}
	return strings.Join(needs, " and ")
}

// cover returns the actors with their envs rounded up to whole games, which so many learners can share, and which
// are enough for every task.
func (m Mix) cover(a Actors, learners int) Actors {
	count := max(a.Count, 1)
	games := max(arena.CeilDiv(a.EnvsEach, m.agents()), arena.CeilDiv(m.Tasks, count))
	for m.Agents > 1 && count*games%learners != 0 {
		games++
	}
	return Actors{Count: a.Count, EnvsEach: games * m.agents()}
}

// fit is cover for one host. It also gives the tasks equal shares, unless that would take over twice the envs.
func (m Mix) fit(a Actors) Actors {
	a = m.cover(a, 1)
	for each := a.EnvsEach; each <= 2*a.EnvsEach; each += m.agents() {
		if m.IsEven(max(a.Count, 1) * each) {
			return Actors{Count: a.Count, EnvsEach: each}
		}
	}
	return a
}

// IsEven reports whether so many envs give every task the same share.
func (m Mix) IsEven(envs int) bool { return envs/m.agents()%max(m.Tasks, 1) == 0 }

// inGames returns the request for a schedule that counts games where it would count envs.
func (r Request) inGames() Request {
	r.BatchTrajectories = arena.CeilDiv(r.BatchTrajectories, r.agents())
	r.EnvsEach.Value = arena.CeilDiv(r.EnvsEach.Value, r.agents())
	return r
}
