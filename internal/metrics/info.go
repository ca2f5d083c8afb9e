package metrics

import (
	"math"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// Info is the mean of each of an env's metrics over some episodes, or nil where none of them has a value.
type Info map[string]*float64

// RecentInfo has, for each of an env's metrics, the value of each of the latest episodes, or nil.
type RecentInfo map[string][]*float32

// InfoPrefix is before the name of one of an env's metrics, in a key or in the name of a column.
const InfoPrefix = "info."

var noValue = float32(math.NaN())

// NewInfo returns nil for an env with no metrics.
func NewInfo(names []string, means []trajectory.MetricMean) Info {
	if len(names) == 0 {
		return nil
	}
	info := Info{}
	for i, name := range names {
		info[name] = nil
		if value := means[i].Value(); !math.IsNaN(value) {
			info[name] = &value
		}
	}
	return info
}
