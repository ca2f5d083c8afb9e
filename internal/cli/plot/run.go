package plot

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/store/runfolder"
)

// Axis is the field of metrics.jsonl that stands for time.
type Axis string

// These are the choices of x axis.
const (
	Steps   Axis = "steps"
	Frames  Axis = "frames"
	Seconds Axis = "seconds"
)

func (a Axis) of(l metrics.Line) float64 {
	switch a {
	case Frames:
		return float64(l.Frames)
	case Seconds:
		return l.Seconds
	}
	return float64(l.Steps)
}

// ErrNoRun is the cause of having nothing to draw.
var ErrNoRun = errors.New("no run to plot")

// searchDepth reaches runs/SWEEP/LAUNCH/seed-N from runs.
const searchDepth = 3

// metric is a quantity that a run has a curve of.
type metric string

const (
	meanReturn      metric = "return"
	framesPerSecond metric = "frames a second"
	actualMemory    metric = "memory"
	plannedMemory   metric = "planned memory"
)

// detailsOf returns the figures of a line that only some runs have, by the titles of their panels.
func detailsOf(l metrics.Line) map[metric]*float64 {
	details := map[metric]*float64{
		"Elo rating":                       l.Rating,
		"Human-normalised score, mean %":   l.HumanNormalizedMean,
		"Human-normalised score, median %": l.HumanNormalizedMedian,
	}
	for name, task := range l.Tasks {
		details[metric("Return in "+name)] = task.ReturnMean
	}
	maps.DeleteFunc(details, func(_ metric, value *float64) bool { return value == nil })
	return details
}

type run struct {
	dir        string
	settings   map[string]string // It is nil if the run's config cannot be read.
	curves     map[metric]curve
	details    []metric // These have curves too.
	lastReturn *float64 // It is nil until an episode has ended.
}

// readRuns reads the runs in or below some folders.
func readRuns(log hclog.Logger, paths []string, x Axis) ([]*run, error) {
	dirs, err := findRuns(log, paths)
	if err != nil {
		return nil, err
	}
	var runs []*run
	for _, dir := range dirs {
		r, err := readRun(log.With("run", dir), dir, x)
		if err != nil {
			return nil, err
		}
		if r != nil {
			runs = append(runs, r)
		}
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%w: name the folder of a run that has written a line of metrics, as `impala train --out` makes it", ErrNoRun)
	}
	return runs, nil
}

// findRuns returns the folder of each run once, however many of the paths lead to it.
func findRuns(log hclog.Logger, paths []string) ([]string, error) {
	var dirs []string
	var seen []os.FileInfo
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoRun, err)
		}
		found := runfolder.Find(filepath.Clean(path), searchDepth)
		if len(found) == 0 {
			log.Warn("left out, since it is not a folder with a run's metrics.jsonl in or below it", "path", path)
		}
		for _, dir := range found {
			info, err := os.Stat(dir)
			if err == nil && !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(other, info) }) {
				dirs = append(dirs, dir)
				seen = append(seen, info)
			}
		}
	}
	return dirs, nil
}

// readRun returns nil for a run that has no metrics yet.
func readRun(log hclog.Logger, dir string, x Axis) (*run, error) {
	files := runfolder.RecordsOf(dir)
	r := &run{dir: dir}
	var returns, throughput, xAtStep downsampler
	actual, planned := downsampler{keepMax: true}, downsampler{keepMax: true}
	xAtStep.add(point{})
	details, hasTasks := map[metric]*downsampler{}, false
	damaged, err := eachLine(files.Metrics, func(l metrics.Line) {
		r.lastReturn = l.ReturnMean
		xAtStep.add(point{x: float64(l.Steps), y: x.of(l)})
		throughput.add(point{x: x.of(l), y: l.FramesPerSecond})
		if l.ReturnMean != nil {
			returns.add(point{x: x.of(l), y: *l.ReturnMean})
		}
		hasTasks = len(l.Tasks) > 0
		for m, value := range detailsOf(l) {
			details[m] = cmp.Or(details[m], &downsampler{})
			details[m].add(point{x: x.of(l), y: *value})
		}
		if l.Memory != nil {
			actual.add(point{x: x.of(l), y: float64(l.Memory.Actual.Total())})
			planned.add(point{x: x.of(l), y: float64(l.Memory.Planned.Total())})
		}
	})
	if err != nil {
		return nil, err
	}
	if damaged > 0 {
		log.Warn("some lines of metrics.jsonl are damaged, and are left out", "lines", damaged)
	}
	if len(throughput.bins) == 0 {
		log.Warn("left out, since it has no metrics yet")
		return nil, nil
	}
	r.curves = map[metric]curve{
		meanReturn:      returns.curve(),
		framesPerSecond: throughput.curve(),
		actualMemory:    actual.curve(),
		plannedMemory:   planned.curve(),
	}
	if !hasTasks { // Their mean weighs the tasks alike, and not the episodes.
		r.curves[meanReturn] = returnsByEpisode(files.Episodes, xAtStep.curve(), returns.curve())
	}
	for m, detail := range details {
		r.curves[m] = detail.curve()
		r.details = append(r.details, m)
	}

	text, err := os.ReadFile(files.Config)
	if err == nil {
		r.settings, err = hclbind.Written(hclbind.Source{Name: files.Config, Text: text})
	}
	if err != nil {
		log.Warn("drawn by itself, since its config cannot be read", "error", err)
	}
	return r, nil
}

// eachLine visits each line of metrics, and counts the damaged ones. A last line with no newline is still
// being written, and does not count.
func eachLine(path string, visit func(metrics.Line)) (damaged int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var unterminated bool
	lines := bufio.NewScanner(text.NewReader(file))
	lines.Buffer(nil, 16<<20) // A crash can leave a long stretch of zeros.
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		unterminated = advance > 0 && data[advance-1] != '\n'
		return advance, line, err
	})
	for lines.Scan() {
		var l metrics.Line
		if json.Unmarshal(lines.Bytes(), &l) == nil {
			visit(l)
		} else if !unterminated {
			damaged++
		}
	}
	if err := lines.Err(); err != nil {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	return damaged, nil
}

// returnsByEpisode returns the mean return after each episode, as far as episodes.csv goes, and then the
// coarser curve of the metrics. A run of a few seconds has a single line of those.
func returnsByEpisode(episodesPath string, xAtStep, coarse curve) curve {
	var fine downsampler
	file, err := os.Open(episodesPath)
	if err == nil {
		defer file.Close()
		metrics.ReadReturns(text.NewReader(file), func(step int64, mean float64) {
			if x, reaches := xAtStep.at(float64(step)); reaches {
				fine.add(point{x: x, y: mean})
			}
		})
	}
	for _, p := range coarse {
		fine.add(p)
	}
	return fine.curve()
}
