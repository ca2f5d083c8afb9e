package guard

import "github.com/impala/impala/internal/proc/host"

// minGrowth is the least growth, in bytes, that an actor is ever replaced for.
const minGrowth = 8 << 20

// Budget is what the guard holds a host to.
type Budget struct {
	Planned Roles
	Actors  int
	Limit   host.Limit
	// Margin is how far below the limit a run that is over its plan is stopped. 0 selects the default.
	Margin int
	// Growth is how far past its plan an actor that keeps growing is replaced. 0 selects the default.
	Growth int
	// EnvsAreHere says that this process steps envs itself, and has no actors.
	EnvsAreHere bool
}

func (b Budget) margin() int {
	if b.Margin > 0 {
		return b.Margin
	}
	return max(32<<20, b.Limit.Bytes/20)
}

// ceiling returns the most that the process tree may take.
func (b Budget) ceiling() int { return max(b.Planned.Total(), b.Limit.Bytes-b.margin()) }

// plannedPerActor returns the plan of one actor with its envs.
func (b Budget) plannedPerActor() int {
	return (b.Planned.Actors + b.Planned.Workers) / max(b.Actors, 1)
}

// allowedGrowth is by default half an actor's plan, and at least 64 MiB, unless all actors together would
// then use up more than half of what is left below the ceiling.
func (b Budget) allowedGrowth() int {
	if b.Growth > 0 {
		return b.Growth
	}
	room := (b.ceiling() - b.Planned.Total()) / (2 * max(b.Actors, 1))
	return max(minGrowth, min(max(64<<20, b.plannedPerActor()/2), room))
}

// farOver returns the size above which a tree is reported to have missed its plan.
func (b Budget) farOver() int { return b.Planned.Total() + max(b.Planned.Total()/4, 64<<20) }

// ownBytes returns the resident memory of a process, less its files and the run's own shared memory. A learner or an
// actor maps that, and may touch any page of it at any time.
func (b Budget) ownBytes(p host.Process) int {
	if p.Branch == 0 || p.Branch == p.PID {
		return p.Private + max(p.Shared-b.Planned.Shared, 0)
	}
	return p.Private + p.Shared
}
