package plot

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/store/runfolder"
)

// These are keys of metrics. The two of memory are sums over the roles, which metrics.jsonl lists one by one.
const (
	meanReturn       = "return_mean"
	framesPerSecond  = "frames_per_second"
	actualMemory     = "memory.actual"
	plannedMemory    = "memory.planned"
	evaluationPrefix = "evaluation."
)

// run is what a figure needs of a run's folder.
type run struct {
	origin
	env      string
	settings map[string]string // It is nil if the run's config cannot be read.
	keys     map[string]bool   // These are all the metrics that it has.
	curves   map[string]curve  // These are the metrics that were wanted.
	xAtStep  func(step float64) (x float64, reaches bool)
}

// readRuns reads the wanted metrics of some runs, and leaves out the runs that have no metrics yet.
func readRuns(log hclog.Logger, origins []origin, x Axis, wanted func(key string) bool) ([]*run, error) {
	var runs []*run
	for _, o := range origins {
		log := log.With("run", o.dir)
		r := &run{origin: o, keys: map[string]bool{}, curves: map[string]curve{}}
		if err := r.readCurves(log, x, wanted); err != nil {
			return nil, err
		}
		if len(r.keys) == 0 {
			log.Warn("left out, since it has no metrics yet")
			continue
		}
		var err error
		if r.env, r.settings, err = readSettings(o.dir); err != nil {
			log.Warn("drawn by itself, since its config cannot be read", "error", err)
		}
		runs = append(runs, r)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%w: name the folder of a run that has written a line of metrics, as `impala train --out` makes it", ErrNoRun)
	}
	return runs, nil
}

func (r *run) readCurves(log hclog.Logger, axis Axis, wanted func(key string) bool) error {
	samplers := map[string]*downsampler{}
	record := func(prefix string, x float64, line numbers) {
		for key, y := range line {
			key = prefix + key
			r.keys[key] = true
			if wanted(key) {
				samplers[key] = cmp.Or(samplers[key], &downsampler{keepMax: strings.HasPrefix(key, "memory")})
				samplers[key].add(point{x: x, y: y})
			}
		}
	}

	files := runfolder.RecordsOf(r.records)
	var progress downsampler
	var hasTasks bool
	progress.add(point{})
	err := eachLine(log, files.Metrics, func(object map[string]any) {
		delete(object, "evaluation") // Each line repeats the latest, whose own steps are in evaluations.jsonl.
		line := numbersOf(object)
		addMemoryTotals(line)
		record("", line[string(axis)], line)
		progress.add(point{x: line[string(Steps)], y: line[string(axis)]})
		hasTasks = object["tasks"] != nil
	})
	if err != nil {
		return err
	}
	r.xAtStep = progress.curve().at
	if axis == Steps { // An evaluation may be newer than the last line of metrics.
		r.xAtStep = func(step float64) (float64, bool) { return step, true }
	}

	err = eachLine(log, files.Evaluations, func(object map[string]any) {
		line := numbersOf(object)
		if x, reaches := r.xAtStep(line[string(Steps)]); reaches {
			record(evaluationPrefix, x, line)
		}
	})
	if err != nil {
		return err
	}

	for key, sampler := range samplers {
		r.curves[key] = sampler.curve()
	}
	if wanted(meanReturn) && !hasTasks { // Their mean weighs the tasks alike, and not the episodes.
		r.curves[meanReturn] = r.returnsByEpisode(files.Episodes)
	}
	return nil
}

func addMemoryTotals(line numbers) {
	delete(line, "memory") // It is null where memory is not measured.
	for key, bytes := range line {
		for _, total := range []string{actualMemory, plannedMemory} {
			if strings.HasPrefix(key, total+".") {
				line[total] += bytes
			}
		}
	}
}

// returnsByEpisode returns the mean return after each episode, as far as episodes.csv goes, and then the
// coarser curve of the metrics. A run of a few seconds has a single line of those.
func (r *run) returnsByEpisode(episodesPath string) curve {
	var fine downsampler
	file, err := os.Open(episodesPath)
	if err == nil {
		defer file.Close()
		metrics.ReadReturns(text.NewReader(file), func(step int64, mean float64) {
			if x, reaches := r.xAtStep(float64(step)); reaches {
				fine.add(point{x: x, y: mean})
			}
		})
	}
	for _, p := range r.curves[meanReturn] {
		fine.add(p)
	}
	return fine.curve()
}
