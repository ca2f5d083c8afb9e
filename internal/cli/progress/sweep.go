package progress

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/sweep"
)

// sweepLogInterval is the least time between two lines of a sweep's progress, where there is no panel.
const sweepLogInterval = 30 * time.Second

// SweepWatcher follows one start of a sweep. It logs each run's start and end, and shows those that are alive.
type SweepWatcher struct {
	display *Display
	log     hclog.Logger
	sweep   *sweep.Sweep
	plan    *sweep.Plan

	alive           []*liveRun
	ended, failed   int
	began, lastSaid time.Time
}

// liveRun is a run of a sweep that has started and not ended.
type liveRun struct {
	number int
	name   string
	view
}

// SweepWatcher returns a watcher of the runs in a plan.
func (d *Display) SweepWatcher(log hclog.Logger, s *sweep.Sweep, p *sweep.Plan) *SweepWatcher {
	return &SweepWatcher{display: d, log: log, sweep: s, plan: p, began: time.Now(), lastSaid: time.Now()}
}

// Started implements sweep.Watcher.
func (w *SweepWatcher) Started(number int) {
	c, name := w.sweep.Config(number), w.sweep.Result(number).Folder
	w.alive = append(w.alive, &liveRun{number: number, name: name, view: view{Outline: metrics.Outline{Steps: c.Steps, Duration: c.Duration}}})
	w.log.Info("started", "run", name)
	w.show()
}

// Recorded implements sweep.Watcher.
func (w *SweepWatcher) Recorded(number int, line metrics.Line) {
	w.alive[w.indexOf(number)].line = line
	w.show()
}

// Ended implements sweep.Watcher.
func (w *SweepWatcher) Ended(number int) {
	i := w.indexOf(number)
	w.alive = slices.Delete(w.alive, i, i+1)
	w.ended++
	r := w.sweep.Result(number)
	pairs := []any{"run", r.Folder, "ended", fmt.Sprintf("%d/%d", w.ended, len(w.plan.Numbers))}
	if r.Status == metrics.Failed {
		w.failed++
		w.log.Warn("failed", append(pairs, "log", filepath.Join(w.sweep.Dir, r.Folder, driver.LogFile), "error", r.Error)...)
	} else {
		w.log.Info(string(r.Status), append(pairs, resultPairs(r)...)...)
	}
	w.show()
}

func resultPairs(r *sweep.Result) (pairs []any) {
	if steps, ok := r.Figures[sweep.StepsFigure]; ok {
		pairs = append(pairs, "steps", figure{text: humanize.Comma(int64(steps)), value: int64(steps)})
	}
	if mean, ok := r.Figures[sweep.ReturnFigure]; ok {
		pairs = append(pairs, "return", figure{text: number(mean), value: mean})
	}
	return pairs
}

func (w *SweepWatcher) indexOf(number int) int {
	return slices.IndexFunc(w.alive, func(r *liveRun) bool { return r.number == number })
}

// share returns how much of this start's work is done.
func (w *SweepWatcher) share() float64 {
	done := float64(w.ended)
	for _, r := range w.alive {
		done += r.share()
	}
	return done / float64(len(w.plan.Numbers))
}

// left returns the time to the end, if all runs take as long as those so far.
func (w *SweepWatcher) left() (left time.Duration, known bool) {
	const leastShare = 0.001
	share := w.share()
	return time.Duration(float64(time.Since(w.began)) * (1 - share) / max(share, leastShare)), share >= leastShare
}

// memoryBytes returns what the runs took at their latest lines of metrics.
func (w *SweepWatcher) memoryBytes() (bytes int) {
	for _, r := range w.alive {
		if r.line.MemoryBytes != nil {
			bytes += *r.line.MemoryBytes
		}
	}
	return bytes
}

func (w *SweepWatcher) show() {
	if live := w.display.show(w); live || time.Since(w.lastSaid) < sweepLogInterval || len(w.alive) == 0 {
		return
	}
	w.lastSaid = time.Now()
	pairs := []any{"done", figure{text: percent(w.share()), value: w.share()}, "running", len(w.alive), "ended", w.ended, "failed", w.failed}
	if left, known := w.left(); known {
		pairs = append(pairs, "eta", figure{text: clock(left), value: left.Seconds()})
	}
	w.log.Info("progress", append(pairs, "memory", size(w.memoryBytes()), "planned", size(w.plan.HostBytes))...)
}

// panel has a row for each run that is alive, as far as half the screen holds them.
func (w *SweepWatcher) panel(t theme, width, height int) []string {
	width = min(width, maxWidth)
	var eta, failed phrase
	if left, known := w.left(); known {
		eta = phrase{{text: "ETA "}, {style: bold, text: clock(left)}}
	}
	if w.failed > 0 {
		failed = phrase{{style: alarm(true), text: fmt.Sprint(w.failed, " failed")}}
	}
	done := gauge(t, green, w.share(), width, phrase{{style: bold, text: percent(w.share())}})
	ended := phrase{{text: fmt.Sprint(w.ended, " of ", plural(int64(len(w.plan.Numbers)), "run"))}}
	memory := phrase{{style: bold, text: arena.Size(w.memoryBytes())}, {text: " of " + arena.Size(w.plan.HostBytes)}, {text: " planned"}}
	rows := []phrase{
		row(width, "sweep", done, ended, failed, eta),
		row(width, "memory", gauge(t, green, float64(w.memoryBytes())/float64(w.plan.HostBytes), width, memory)),
	}
	shown := w.alive
	if room := max(height/2-len(rows), 1); len(shown) > room {
		shown = shown[:room-1]
	}
	for _, r := range shown {
		rows = append(rows, r.row(width))
	}
	if hidden := len(w.alive) - len(shown); hidden > 0 {
		rows = append(rows, row(width, "", phrase{{style: faint, text: fmt.Sprint(hidden, " more running")}}))
	}
	return t.renderRows(rows, width, height)
}

func (r *liveRun) row(width int) phrase {
	mean := "-"
	if r.line.ReturnMean != nil {
		mean = number(*r.line.ReturnMean)
	}
	figures := phrase{{style: bold, text: fmt.Sprintf("%6s", percent(r.share()))}, {text: "  return "}, {style: bold, text: fmt.Sprintf("%-9s", mean)}}
	return row(width, "", append(figures, span{text: " " + ellipsize(r.name, width-margin-figures.width()-1)}))
}

// ellipsize leaves out the middle of a text that is longer than a width.
func ellipsize(text string, width int) string {
	const dots = "..."
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	kept := max(width-len(dots), 0)
	return strings.Join([]string{string(runes[:kept/2]), string(runes[len(runes)-(kept+1)/2:])}, dots)
}
