package metrics

import "time"

// Outline is what a start of a run sets out to do, by which a watcher judges its lines.
type Outline struct {
	Folder       string
	Steps        int64
	Duration     time.Duration // of this start; 0 is no limit
	Target       *float64
	PlannedBytes int
	LargeLag     float64
	Remedies     map[string]string // for each bottleneck, the setting that would ease it

	Start Line                               // the counters before this start's first update
	Past  func(visit func(Line) error) error // reads the lines so far, while the run lasts
}
