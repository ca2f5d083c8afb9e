package plot

import (
	"strings"
	"testing"
)

func TestTheLabelsOfAnAxisShareOneNotation(t *testing.T) {
	for want, a := range map[string]axis{
		"0 5k 10k 15k":                linearAxis(0, 15_100, 5000),
		"0 0.5M 1M":                   linearAxis(0, 1e6, 5e5),
		"-0.1 0 0.1 0.2 0.3":          linearAxis(-0.1, 0.3, 0.1),
		"0.00008 0.0001 0.00012":      linearAxis(8e-5, 12e-5, 2e-5),
		"0.0005 0.001 0.002 0.005":    logarithmicAxis(4e-4, 6e-3, 8),
		"1e-8 1e-6 1e-4 1e-2 1e0 1e2": logarithmicAxis(1e-8, 100, 5),
	} {
		var labels []string
		for _, tick := range a.ticks {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(strings.Fields(strings.Join(labels, " ")), " "); got != want {
			t.Errorf("the labels are %q, want %q", got, want)
		}
	}
}
