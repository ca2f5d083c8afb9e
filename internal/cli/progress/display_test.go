package progress

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// screen is a terminal that keeps all its lines, and rewraps them when it is narrowed.
type screen struct {
	lines               [][]rune
	x, y, width, height int
	background          bool
}

var token = regexp.MustCompile(`(?s)\x1b\[([?\d;]*)(.)|.`)

func (s *screen) Write(text []byte) (int, error) {
	for _, t := range token.FindAllStringSubmatch(string(text), -1) {
		for len(s.lines) <= s.y {
			s.lines = append(s.lines, nil)
		}
		line := &s.lines[s.y]
		switch {
		case t[0] == "\r":
			s.x = 0
		case t[0] == "\n":
			s.x, s.y = 0, s.y+1
		case t[2] == "A":
			up, _ := strconv.Atoi(t[1])
			s.y -= min(up, s.height-1)
		case t[2] == "J":
			s.lines = s.lines[:s.y+1]
			fallthrough
		case t[2] == "K":
			*line = (*line)[:min(s.x, len(*line))]
		case t[2] == "":
			*line = slices.Replace(*line, s.x, min(s.x+1, len(*line)), []rune(t[0])...)
			s.x++
		}
	}
	return len(text), nil
}

func (s *screen) narrow(width int) {
	var lines [][]rune
	for y, line := range s.lines {
		if y == s.y {
			defer func(y int) { s.y = y }(len(lines))
		}
		for ; len(line) > width; line = line[width:] {
			lines = append(lines, line[:width:width])
		}
		lines = append(lines, line)
	}
	s.lines, s.width = lines, width
}

func (s *screen) shows(t *testing.T, want string) {
	t.Helper()
	var got strings.Builder
	for _, line := range s.lines {
		got.WriteString("\n" + strings.TrimRight(string(line), " "))
	}
	if strings.TrimRight(got.String(), "\n") != want {
		t.Errorf("the screen shows%s\nand not%s", &got, want)
	}
}

// at is a run at 1,000 steps a second, whose return rises by 1 in every 10,000 steps.
func at(steps int64) metrics.Line {
	return metrics.Line{
		Seconds: float64(steps) / 1000, Steps: steps, Frames: 4 * steps, Episodes: steps / 100, StepsPerSecond: 1000, FramesPerSecond: 4000,
		ReturnMean: new(float64(steps)/10_000 - 21), LengthMean: new(99.6), PolicyLag: new(2.04), Bottleneck: new(metrics.Learner), MemoryBytes: new(150 << 20),
	}
}

// resumed has had 200,000 steps in an earlier start.
func resumed() metrics.Outline {
	return metrics.Outline{
		Steps: 1e6, PlannedBytes: 200 << 20, LargeLag: 8, Remedies: map[string]string{metrics.Learner: "raise learner.threads from 2"}, Start: at(200_000),
		Past: func(visit func(metrics.Line) error) error {
			for steps := int64(0); steps <= 200_000; steps += 50_000 {
				if err := visit(at(steps)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func watch(s *screen, l theme) (*Display, *Watcher) {
	d := &Display{out: s, stalled: func() bool { return false }, terminal: &terminal{theme: l, size: func() (int, int, bool) { return s.width, s.height, !s.background }}}
	w := d.Watcher(hclog.New(&hclog.LoggerOptions{Output: d, DisableTime: true}))
	w.Begin(resumed())
	return d, w
}

func TestLogsScrollAboveAPanelThatFollowsTheTerminal(t *testing.T) {
	s := &screen{width: 80, height: 24}
	d, w := watch(s, blocks)
	fmt.Fprintln(d, "resuming")
	w.Show(at(240_000), false)
	fmt.Fprint(s, "^C")
	fmt.Fprintln(d, "saved")
	w.Show(at(250_000), true)
	s.shows(t, `
resuming
saved

progress    ━━━━────────────  25.0%   ETA 12m30s   250k of 1M steps
return      4.00   2,500 episodes, mean length 100
      4.00 ┤                                                      ▁▁▂▂▃▄▄▅▅▆▆▇█
           │                                         ▁▂▂▃▃▄▅▅▆▆▇███████████████
           │                          ▁▁▂▂▃▃▄▅▅▆▆▇▇████████████████████████████
           │             ▁▁▂▃▃▄▄▅▆▆▇▇██████████████████████████████████████████
    -21.00 ┤▁▂▂▃▃▄▅▅▆▆▇████████████████████████████████████████████████████████
speed       4,000 frames/s   policy lag 2.0   1,000 steps/s
memory      ━━━━━━━━━━━━────  150 MiB of 200 MiB planned
bottleneck  learner: raise learner.threads from 2`)

	s.narrow(36)
	s.height = 16
	w.Show(at(260_000), false)
	s.shows(t, `
resuming
saved

progress    26.0%   ETA 12m20s
return      5.00
      4.50 ┤           ▁▁▂▃▃▄▅▅▆▇▇█
    -21.00 ┤▁▂▂▃▄▅▅▆▇▇█████████████
speed       4,000 frames/s
memory 150 MiB of 200 MiB planned
bottleneck  learner: raise
            learner.threads from 2`)

	d.LogsOnly()
	w.Show(at(270_000), false)
	s.shows(t, "\nresuming\nsaved")
}

func TestThePanelFitsEveryScreenInWhatItCanShow(t *testing.T) {
	_, w := watch(&screen{}, ascii)
	colour := blocks
	colour.colour = true
	styles, printable := regexp.MustCompile(`\x1b\[[\d;]*m`), regexp.MustCompile(`^[ -~]*$`)
	extreme := at(9e15)
	extreme.ReturnMean, extreme.MemoryBytes, extreme.ActorRestarts, extreme.ReceivedBytes = new(-1.5e38), new(1<<40), 3, 1
	for _, line := range []metrics.Line{{Steps: 200_000}, at(250_000), extreme} {
		w.view.follow(line)
		for width := range 110 {
			for _, height := range []int{0, 1, 4, 13, 50} {
				for _, l := range []theme{ascii, colour} {
					panel := w.view.panel(l, width, height)
					if len(panel) > height || height > 0 && len(panel) == 0 {
						t.Fatalf("%d lines in a height of %d", len(panel), height)
					}
					for _, row := range panel {
						if len([]rune(styles.ReplaceAllString(row, ""))) > width || !l.colour && !printable.MatchString(row) {
							t.Fatalf("in a width of %d: %q", width, row)
						}
					}
				}
			}
		}
	}
}

func TestWithNoScreenRecordedLinesAreLogged(t *testing.T) {
	s := &screen{width: 80, height: 24, background: true}
	_, w := watch(s, blocks)
	w.Show(at(240_000), false)
	w.Show(at(250_000), true)
	w.Show(at(999_999), true)
	s.shows(t, `
[INFO]  progress: done="25.0%" steps="250,000" return=4.00 fps="4,000" eta=12m30s memory=150MiB planned=200MiB lag=2.0 bottleneck=learner remedy="raise learner.threads from 2"
[INFO]  progress: done="99.9%" steps="999,999" return=79.00 fps="4,000" eta=0s memory=150MiB planned=200MiB lag=2.0 bottleneck=learner`)
}

func TestALogOfJSONHasNumbersAndTheDurationCounts(t *testing.T) {
	var file strings.Builder
	w := (&Display{}).Watcher(hclog.New(&hclog.LoggerOptions{Output: &file, JSONFormat: true}))
	o := resumed()
	o.Duration = 100 * time.Second
	w.Begin(o)
	w.Show(at(275_000), true)
	type figures struct{ Done, Steps, ETA, Memory float64 }
	var got figures
	testkit.Must(t, json.Unmarshal([]byte(file.String()), &got))
	if want := (figures{Done: 0.75, Steps: 275_000, ETA: 25, Memory: 150 << 20}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestThePaceIsSteadyBetweenRareUpdatesAndFollowsAChange(t *testing.T) {
	var p rateMeter
	steps, now := int64(0), 0
	run := func(seconds, every int, check bool, want float64) {
		t.Helper()
		for range seconds {
			now++
			if now%every == 0 {
				steps += 600
			}
			p.follow(steps, float64(now))
			if rate, _ := p.rate(float64(now)); check && rate != want {
				t.Fatalf("the rate is %v after %d s, want %v", rate, now, want)
			}
		}
	}
	run(120, 60, false, 0)
	run(180, 60, true, 10)
	run(2*rateWindow, 2, false, 0)
	run(60, 2, true, 300)
	if rate, _ := p.rate(float64(now + 3600)); rate > 2 {
		t.Errorf("the rate is %v after an hour with no update", rate)
	}
}

func TestFiguresAreShort(t *testing.T) {
	got := fmt.Sprintln(count(0), count(999), count(1000), count(12_590), count(999_999), count(50e6), number(-0.00123), number(475), number(2e7),
		clock(59*time.Second), clock(61*time.Minute), clock(49*time.Hour))
	if want := "0 999 1k 12.5k 999k 50M -0.00123 475.00 2e+07 59s 1h01m 2d01h\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
