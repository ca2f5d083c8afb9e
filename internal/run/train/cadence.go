package train

import (
	"time"

	"github.com/impala/impala/internal/config"
)

// cadence says when something periodic is due. In steps, that is at the first update to reach each multiple of the period,
// so it falls at the same steps in every seed, and whenever a run was resumed.
type cadence struct {
	period config.Period
	steps  int64 // when it was last done
	time   time.Time
}

func newCadence(period config.Period, steps int64) cadence {
	return cadence{period: period, steps: steps, time: time.Now()}
}

func (c *cadence) due(steps int64) bool {
	if every := c.period.Steps; every > 0 {
		return steps/every > c.steps/every
	}
	return time.Since(c.time) >= c.period.Time
}

func (c *cadence) done(steps int64) { *c = newCadence(c.period, steps) }
