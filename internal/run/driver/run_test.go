package driver_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/impala/impala"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
)

// TestMain makes this binary impala when a driver or a run starts it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		impala.Main()
	}
	os.Exit(m.Run())
}

// source is in no file, as when the file has been edited since.
var source = config.Source{Name: "nowhere.hcl", Text: []byte(`
steps = 2000
env "catch" {}
learner { device = "cpu" }
metrics { every = 500 }
`)}

// jobsOf plans a job for each override, two at a time.
func jobsOf(t *testing.T, overrides ...string) (*driver.Plan, []driver.Job) {
	c, err := config.Load(source, nil)
	testkit.Must(t, err)
	p, err := driver.NewPlan(t.Context(), []driver.Variant{{Config: c, Runs: len(overrides)}}, driver.Options{Host: runtest.Host(2)})
	testkit.Must(t, err)
	var jobs []driver.Job
	for _, override := range overrides {
		jobs = append(jobs, driver.Job{Source: source, Overrides: []string{override}, Dir: filepath.Join(t.TempDir(), "run")})
	}
	return p, jobs
}

func TestAFailureStopsNoOtherRunAndAPausedOneGoesOn(t *testing.T) {
	p, jobs := jobsOf(t, "steps=many", "seed=2", "seed=3")
	jobs[2].Until = 500
	lines, alive := map[int]int{}, 0
	outcomes := p.Run(t.Context(), jobs, driver.Watcher{
		Started: func(int) {
			if alive++; alive > 2 {
				t.Error("three runs are alive on two CPUs")
			}
		},
		Event: func(job int, e train.Event) {
			if e.Metrics != nil {
				lines[job]++
			}
		},
		Ended: func(int, driver.Outcome) { alive-- },
	})
	if o := outcomes[0]; o.Status != metrics.Failed || !strings.HasPrefix(o.Err.Error(), "--set steps=many: steps must be") {
		t.Errorf("the bad run has the outcome %+v", o)
	}
	if outcomes[1].Status != metrics.Done || outcomes[2].Status != metrics.Paused || lines[1] == 0 {
		t.Fatalf("the outcomes are %+v, after so many lines of metrics: %v", outcomes, lines)
	}
	jobs[2].Until = 0
	if o := p.Run(t.Context(), jobs[2:], driver.Watcher{})[0]; o.Status != metrics.Done || o.Summary.Steps < 2000 {
		t.Errorf("the paused run has ended as %+v", o)
	}
	log, err := os.ReadFile(filepath.Join(jobs[2].Dir, driver.LogFile))
	testkit.Must(t, err)
	if strings.Count(string(log), "actors=1 ") != 2 || strings.Count(string(log), "threads=1") != 2 {
		t.Errorf("the log does not have two starts on one CPU:\n%s", log)
	}
}

func TestRunsSaveWhenTheContextEndsAndNoMoreStart(t *testing.T) {
	p, jobs := jobsOf(t, "steps=1e12", "steps=1e12", "steps=1e12")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	learning := map[int]bool{}
	outcomes := p.Run(ctx, jobs, driver.Watcher{Event: func(job int, e train.Event) {
		if e.Metrics != nil {
			learning[job] = true
		}
		if len(learning) == 2 {
			stop()
		}
	}})
	for i, o := range outcomes[:2] {
		if o.Status != metrics.Interrupted || !runfolder.Checkpoints(jobs[i].Dir).HasSteps() {
			t.Errorf("run %d has not saved, or has ended as %+v", i, o)
		}
	}
	if _, err := os.Stat(jobs[2].Dir); err == nil || outcomes[2].Status != "" {
		t.Errorf("the third run has been started, and has ended as %+v", outcomes[2])
	}
}
