package endpoint

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/impala/impala/internal/metrics"
)

// latest is a prometheus.Collector of one line. A counter may only rise or start again at 0, whereas a resume takes a
// run's totals back to its checkpoint's. So each counter counts from the first line, and a gauge has the run's total.
type latest struct{ first, line atomic.Pointer[metrics.Line] }

func (l *latest) store(line *metrics.Line) {
	l.first.CompareAndSwap(nil, line)
	l.line.Store(line)
}

// Describe promises nothing, since a figure is absent until there is data for it.
func (*latest) Describe(chan<- *prometheus.Desc) {}

func (l *latest) Collect(samples chan<- prometheus.Metric) {
	line := l.line.Load()
	if line == nil {
		return
	}
	atStart := map[string]float64{}
	for _, f := range l.first.Load().Figures() {
		atStart[f.Path()] = f.Value
	}
	for _, f := range line.Figures() {
		labels := prometheus.Labels{}
		for _, label := range f.Labels {
			labels[label.Name] = label.Value
		}
		send := func(name string, kind prometheus.ValueType, value float64) {
			samples <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, f.Help, nil, labels), kind, value)
		}
		if f.Total {
			send("impala_"+f.Name+"_total", prometheus.CounterValue, f.Value-atStart[f.Path()])
			send("impala_run_"+f.Name, prometheus.GaugeValue, f.Value)
		} else {
			send("impala_"+f.Name, prometheus.GaugeValue, f.Value)
		}
	}
}
