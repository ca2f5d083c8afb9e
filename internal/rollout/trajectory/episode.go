package trajectory

// Episode is the unclipped return and the number of steps of an episode, or of its part so far.
type Episode struct {
	Return float64 `json:"return"`
	Length int64   `json:"length"`
}

// Episodes follows the slot's steps and returns the episode in progress at its last row. If ended
// is not nil, it is called for each episode that ends, with the slot's number of steps until then, and the env's metrics.
func (s Slot) Episodes(ended func(e Episode, steps int, metrics []float32)) Episode {
	e := s.Header().Episode
	flags := s.Flags()
	steps := 0
	for t, reward := range s.Rewards() {
		if flags[t].Has(Masked) {
			continue
		}
		e.Return += float64(reward)
		e.Length++
		steps++
		if next := flags[t+1]; next.Has(First) || next&(Masked|Padding) == Masked {
			if ended != nil {
				ended(e, steps, s.Metrics(t))
			}
			e = Episode{}
		}
	}
	return e
}

// Steps returns the number of the slot's rows that are steps: all but the last and the masked.
func (s Slot) Steps() int {
	steps := 0
	for _, f := range s.Flags()[:s.layout.T] {
		if !f.Has(Masked) {
			steps++
		}
	}
	return steps
}

// MetricMean is the mean of one of an env's metrics, over the episodes that have a finite value for it.
type MetricMean struct{ sum, count float64 }

// AddMetrics adds an episode's value to each mean.
func AddMetrics(means []MetricMean, values []float32) {
	for i, v := range values {
		if Finite(v) {
			means[i].sum += float64(v)
			means[i].count++
		}
	}
}

// Value returns NaN if no episode has had one.
func (m MetricMean) Value() float64 { return m.sum / m.count }
