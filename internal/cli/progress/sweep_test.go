package progress

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	_ "github.com/impala/impala/envs/catch"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/sweep"
	"github.com/impala/impala/internal/testkit"
)

func TestASweepsPanelHasARowForEachRunThatHalfTheScreenHolds(t *testing.T) {
	source := config.Source{Name: "a.hcl", Text: []byte("steps = 1e6\nenv \"catch\" {}")}
	grid, err := sweep.Request{Experiment: sweep.NewExperiment(source, nil), Seeds: 8}.Expand()
	testkit.Must(t, err)
	runs, err := sweep.Open(filepath.Join(t.TempDir(), "runs"), grid, false)
	testkit.Must(t, err)

	s := &screen{width: 80, height: 11}
	d, _ := watch(s, ascii)
	log := hclog.New(&hclog.LoggerOptions{Output: d, DisableTime: true, Level: hclog.Error})
	w := d.SweepWatcher(log, runs, &sweep.Plan{Plan: &driver.Plan{HostBytes: 600 << 20}, Numbers: grid.Numbers()})
	for number := range 5 {
		w.Started(number)
	}
	runs.Result(0).Status = metrics.Failed
	w.Ended(0)
	w.Recorded(1, at(250_000))
	w.began = time.Now().Add(-24 * time.Hour)
	w.Recorded(2, at(750_000))
	s.shows(t, `

sweep       ####------------  25.0%   1 of 8 runs   1 failed   ETA 3d00h
memory      ########--------  300 MiB of 600 MiB planned
             25.0%  return 4.00      seed-2
             75.0%  return 54.00     seed-3
            2 more running`)
}
