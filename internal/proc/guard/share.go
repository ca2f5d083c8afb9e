package guard

import "github.com/impala/impala/internal/proc/host"

// ShareWith returns the budget of a process in the tree that guards itself. It gets half of the room between the tree's plan
// and its ceiling, so if it leaks, it is stopped before the whole tree would be.
func (b Budget) ShareWith(part Budget) Budget {
	room := b.ceiling() - b.Planned.Total()
	part.Margin = b.margin()
	part.Limit = host.Limit{Bytes: part.Planned.Total() + room/2 + part.Margin, Source: "its share of " + b.Limit.Source}
	return part
}
