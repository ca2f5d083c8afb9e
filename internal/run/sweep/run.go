package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
)

// Unfinished returns the numbers of the grid's runs that have something left to learn.
func (s *Sweep) Unfinished() []int { return s.unfinishedOf(s.grid.Numbers()) }

func (s *Sweep) unfinishedOf(numbers []int) []int {
	return slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return s.Result(n).Finished() })
}

// Result returns that of the grid's run with a number.
func (s *Sweep) Result(number int) *Result { return s.requested[number] }

// Config returns that run's config, but for its seed.
func (s *Sweep) Config(number int) *config.Config { return s.grid.pointOf(number).config }

// CPUs returns what each run is to get: as the request says, or else as at earlier starts. It is 0 if neither does.
func (s *Sweep) CPUs() int { return cmp.Or(s.grid.CPUs, s.record.CPUs) }

// Watcher hears of runs by their numbers, one call at a time.
type Watcher interface {
	Started(number int)
	Recorded(number int, line metrics.Line)
	Ended(number int)
}

// Run trains those runs of a plan that have not finished, in a folder that has been claimed, and keeps results.csv current.
// The error is of that file or of the folder: each run's own outcome is in its Result.
func (s *Sweep) Run(ctx context.Context, p *Plan, w Watcher) error {
	log := hclog.FromContext(ctx)
	numbers := s.unfinishedOf(p.Numbers)
	jobs := make([]driver.Job, len(numbers))
	for i, n := range numbers {
		jobs[i] = s.job(n, p)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var lastErr error
	// note changes the folder, unless that is lost: the sweep then stops.
	note := func(change func()) {
		if lastErr = s.check(); lastErr != nil {
			stop()
			return
		}
		change()
		if lastErr = s.updateResults(); lastErr != nil {
			log.Warn("the table of results is out of date", "error", lastErr)
		}
	}
	p.Run(ctx, jobs, driver.Watcher{
		Started: func(i int) {
			note(func() { s.noteStart(s.Result(numbers[i])) })
			w.Started(numbers[i])
		},
		Event: func(i int, e train.Event) {
			if e.Metrics != nil {
				w.Recorded(numbers[i], *e.Metrics)
			}
		},
		Ended: func(i int, o driver.Outcome) {
			note(func() { s.noteEnd(s.Result(numbers[i]), o.Err) })
			w.Ended(numbers[i])
		},
	})
	return lastErr
}

func (s *Sweep) job(number int, p *Plan) driver.Job {
	r, point := s.Result(number), s.grid.pointOf(number)
	job := driver.Job{
		Variant:   p.variantOfID[point.id],
		Source:    s.grid.Source(),
		Overrides: append(s.grid.overridesAt(s.grid.keys, point.values), fmt.Sprint(seedKey, "=", r.Seed)),
		Dir:       filepath.Join(s.Dir, r.Folder),
	}
	if point.config.Duration > 0 { // A run that was interrupted must not get more time than the others.
		job.Spent = timeTrained(job.Dir)
	}
	return job
}

// timeTrained returns how long a run had trained at its last checkpoint, or 0 if it has none that can be read.
func timeTrained(dir string) time.Duration {
	f, _, _ := runfolder.Checkpoints(dir).Latest()
	if f == nil {
		return 0
	}
	defer f.Close()
	counters, _ := saved.CountersOf(f)
	return time.Duration(counters.Seconds * float64(time.Second))
}

// Refuse records that a run has failed before it could be started.
func (s *Sweep) Refuse(number int, cause error) error {
	r := s.Result(number)
	s.noteStart(r)
	s.noteEnd(r, cause)
	return s.updateResults()
}

func (s *Sweep) noteStart(r *Result) {
	r.Status, r.Error, r.Figures = Unfinished, "", map[string]float64{}
	dir := filepath.Join(s.Dir, r.Folder)
	_ = os.MkdirAll(dir, 0o755)                  // Other tasks know by it that the run has begun. If this fails, so does the run.
	_ = os.Remove(filepath.Join(dir, errorFile)) // Most runs have none.
}

// noteEnd takes why a run has failed, or nil.
func (s *Sweep) noteEnd(r *Result, cause error) {
	if cause != nil {
		// If this fails too, as on a full disk, later starts see the run as unfinished, and try it again all the same.
		_ = os.WriteFile(filepath.Join(s.Dir, r.Folder, errorFile), []byte(cause.Error()+"\n"), 0o666)
	}
	if r.read(s.Dir); cause != nil && !r.Finished() {
		r.Status, r.Error = metrics.Failed, cause.Error()
	}
}
