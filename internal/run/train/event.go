package train

import "github.com/impala/impala/internal/metrics"

// Event is a line of `impala train --json`. It has one member.
type Event struct {
	Folder     string           `json:"folder,omitempty"`
	Metrics    *metrics.Line    `json:"metrics,omitempty"`
	Evaluation *Evaluation      `json:"evaluation,omitempty"`
	Summary    *metrics.Summary `json:"summary,omitempty"`
}
