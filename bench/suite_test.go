package bench

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func measuredGame(name string, ceiling float64, rates ...float64) *Game {
	r := &Report{}
	for _, rate := range rates {
		r.Repeats = append(r.Repeats, Figures{Whole: Whole{StepsPerSecond: rate}, CeilingShare: rate / ceiling})
	}
	r.Figures = medians(r.Repeats)
	return &Game{Name: name, Report: r}
}

func TestTheHeadlineIsTheGeometricMeanBesideTheSlowestGame(t *testing.T) {
	s := newSuite([]*Game{measuredGame("pong", 4000, 3000, 4000, 9000), measuredGame("enduro", 4000, 900, 1000, 1100)})
	if math.Abs(s.StepsPerSecond-2000) > 1e-6 || math.Abs(s.CeilingShare-0.5) > 1e-9 || s.SlowestGame != "enduro" {
		t.Errorf("the suite is %+v", s)
	}

	var table strings.Builder
	testkit.Must(t, s.Print(&table))
	for _, line := range []string{
		`pong +4,000 +3,000 to 9,000 +100% +75% to 225% `,
		`geometric mean +2,000 +50% `,
		`slowest: enduro +1,000 +25% `,
	} {
		if !regexp.MustCompile(`(?m)^` + line).MatchString(table.String()) {
			t.Errorf("no line is %q in\n%s", line, &table)
		}
	}
}

func TestASuiteWithNoCeilingHasNoShareOfIt(t *testing.T) {
	s := newSuite([]*Game{measuredGame("pong", math.Inf(1), 1000)})
	var table strings.Builder
	testkit.Must(t, s.Print(&table))
	if s.CeilingShare != 0 || strings.Contains(table.String(), "%") {
		t.Errorf("the share is %v in\n%s", s.CeilingShare, &table)
	}
}
