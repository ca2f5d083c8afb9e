package plan

import "github.com/impala/impala/internal/run"

// Spec returns the run that has been planned.
func (p *Plan) Spec() *run.Spec { return p.spec }
