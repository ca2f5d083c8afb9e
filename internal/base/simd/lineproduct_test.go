package simd

import (
	"fmt"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func TestALineProductIsTheProductOfItsWindows(t *testing.T) {
	random := rng.New(13)
	for lines := 1; lines <= 20; lines++ {
		p := LineProduct{
			Width: LineWindow + random.IntN(6), Channels: PanelWidth * (1 + random.IntN(2)),
			Accumulate: random.IntN(2) == 0, ReLU: random.IntN(2) == 0,
		}
		if random.IntN(2) == 0 {
			p.Bias = testkit.Normal(random, PanelWidth)
		}
		var lastA, lastC int
		p.ARows, lastA = ascending(random, lines, int32(p.Width*p.Channels))
		p.CRows, lastC = ascending(random, lines, int32(p.Width*PanelWidth))
		p.A = testkit.Normal(random, lastA+(p.Width+LineWindow-1)*p.Channels)
		p.B = testkit.Normal(random, LineWindow*p.Channels*PanelWidth)
		before := testkit.Normal(random, lastC+p.Width*PanelWidth)

		windows := Product{A: p.A, B: p.B, C: slices.Clone(before), Bias: p.Bias, Accumulate: p.Accumulate, ReLU: p.ReLU, Panels: 1}
		for i := range lines {
			for x := range p.Width {
				windows.ARows = append(windows.ARows, p.ARows[i]+int32(x*p.Channels))
				windows.CRows = append(windows.CRows, p.CRows[i]+int32(x*PanelWidth))
			}
		}
		for k := range LineWindow * p.Channels {
			windows.ACols = append(windows.ACols, int32(k))
		}
		windows.Run()

		p.C = slices.Clone(before)
		portable{}.lineProduct(&p)
		testkit.Close(t, fmt.Sprint(lines, " lines in plain Go"), p.C, windows.C, 1e-5)
		if PrefersLines() {
			p.C = before
			p.Run()
			testkit.Close(t, fmt.Sprint(lines, " lines"), p.C, windows.C, 0)
		}
	}
}
