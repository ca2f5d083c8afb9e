package metrics

import "strings"

// Evaluation is what a line keeps of the latest evaluation in training. A line of evaluations.jsonl has these members too.
type Evaluation struct {
	Steps      int64       `json:"steps" help:"Steps of the weights that were last evaluated."`
	Episodes   int         `json:"episodes"`
	ReturnMean float64     `json:"return_mean" help:"Mean return in the latest evaluation."`
	Interval   *[2]float64 `json:"return_ci95"`
	LengthMean float64     `json:"length_mean" help:"Mean length in the latest evaluation."`
	Info       Info        `json:"info,omitempty"`
	Suite
}

// Value returns the figure that evaluation.best names, if the evaluation has it.
func (e Evaluation) Value(key string) (float64, bool) {
	name, ofInfo := strings.CutPrefix(key, InfoPrefix)
	switch {
	case !ofInfo:
		return e.ReturnMean, true
	case e.Info[name] == nil:
		return 0, false
	}
	return *e.Info[name], true
}

// Evaluated takes an evaluation for the lines from now on.
func (r *Recorder) Evaluated(e Evaluation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.line.Evaluation = &e
}
