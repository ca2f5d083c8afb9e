package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/base/shell"
	"github.com/impala/impala/internal/cli/launch"
	"github.com/impala/impala/internal/cli/progress"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/sweep"
)

// gridFlags say what a sweep trains, wherever that is.
type gridFlags struct {
	configFlags
	request sweep.Request
	atOnce  int
}

func (f *gridFlags) register(cmd *cobra.Command, defaultCPUs string) {
	f.configFlags.register(cmd)
	flags := cmd.Flags()
	flags.Func("vary", "try each value of a setting, as `KEY=A,B,...`; several make a grid", func(text string) error {
		axis, err := sweep.ParseAxis(text)
		f.request.Axes = append(f.request.Axes, axis)
		return err
	})
	flags.Func("seeds", "train each setting with `N` seeds, from the config's upwards (default 1)", func(text string) error {
		if err := countInto(&f.request.Seeds)(text); err != nil {
			return fmt.Errorf("%w; particular seeds are given as --vary seed=1,2,3", err)
		}
		return nil
	})
	flags.Func("cpus", "give each run `N` CPUs (default: "+defaultCPUs+")", countInto(&f.request.CPUs))
	flags.Func("parallel", "train at most `N` runs at once (default: as many as have room)", countInto(&f.atOnce))
}

func countInto(count *int) func(string) error {
	return func(text string) (err error) {
		if *count, err = strconv.Atoi(text); err != nil || *count < 1 {
			return errors.New("must be a whole number of at least 1")
		}
		return nil
	}
}

// read returns the request, with the config's text.
func (f *gridFlags) read(ctx context.Context) (sweep.Request, error) {
	source, err := f.source(ctx)
	f.request.Experiment = sweep.NewExperiment(source, f.overrides)
	return f.request, err
}

// localSweep is `impala sweep` on this host.
type localSweep struct {
	gridFlags
	out                    string
	resume, dryRun, asJSON bool
	display                *progress.Display
}

func sweepCommand(display *progress.Display) *cobra.Command {
	l := &localSweep{display: display}
	cmd := &cobra.Command{
		Use:   "sweep -c FILE --out DIR",
		Short: "Train a grid of settings, each with several seeds",
		Example: `  impala sweep -c catch.hcl --vary optimizer.learning_rate=1e-3,3e-3 --seeds 5 --out runs/rates
  impala sweep -c catch.hcl --vary 'model.hidden=[64,64],[128]' --seeds 5 --out runs/sizes --resume`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return checkOut(l.out) },
		RunE:    action(func(ctx context.Context, out io.Writer, _ []string) error { return l.run(ctx, out) }),
	}
	l.register(cmd, "the host's, divided between the runs")
	registerSweepFolder(cmd, &l.out, &l.resume)
	cmd.Flags().BoolVar(&l.dryRun, "dry-run", false, "check every config, show the memory and the runs, and train none")
	cmd.Flags().BoolVar(&l.asJSON, "json", false, "print the plan and the results as JSON")
	cmd.AddCommand(slurmSweepCommand(), kubernetesSweepCommand(), sweepTaskCommand(display))
	return cmd
}

func registerSweepFolder(cmd *cobra.Command, out *string, resume *bool) {
	cmd.Flags().StringVar(out, "out", "", "the sweep's folder `DIR`, which gets one for each run")
	cmd.Flags().BoolVar(resume, "resume", false, "train what the sweep in --out still lacks, or start it if there is none")
}

func checkOut(out string) error {
	if out == "" {
		return errors.New("a sweep needs --out, the folder for its runs")
	}
	return nil
}

func (l *localSweep) run(ctx context.Context, out io.Writer) error {
	request, err := l.read(ctx)
	if err != nil {
		return err
	}
	grid, err := request.Expand()
	if err != nil {
		return err
	}
	s, err := sweep.Open(l.out, grid, l.resume)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := launch.CheckQueue(ctx, s.Dir); err != nil {
		return err
	}
	log := hclog.FromContext(ctx)
	numbers, cpus := s.Unfinished(), s.CPUs()
	log.Info("sweep", "folder", s.Dir, "runs", grid.Len(), "finished_before", grid.Len()-len(numbers))
	var p *sweep.Plan
	if len(numbers) > 0 {
		h := run.LocalHost()
		if cpus > h.CPUs {
			log.Warn("this host has fewer CPUs than each run is to get, so the runs may have fewer actors", "cpus", h.CPUs, "wanted", cpus)
		}
		if p, err = grid.NewPlan(ctx, numbers, driver.Options{Host: h, CPUs: min(cpus, h.CPUs), AtOnce: l.atOnce}); err != nil {
			return err
		}
		logSweepPlan(log, p, grid)
		cpus = max(cpus, p.CPUs)
	}
	if l.dryRun {
		return l.printRuns(out, s, p)
	}
	if err := s.Claim(cpus); err != nil {
		return err
	}
	if p != nil {
		err = trainSweep(ctx, l.display, s, p)
	}
	return errors.Join(l.printResults(out, s, p), err, whyUnfinished(ctx, s, numbers))
}

func logSweepPlan(log hclog.Logger, p *sweep.Plan, grid *sweep.Grid) {
	log.Info("resources", p.LogValues()...)
	if slices.ContainsFunc(grid.Configs(), func(c *config.Config) bool { return c.TargetReturn != nil }) {
		log.Info("runs stop at target_return, so compare their steps, or add --set target_return=none")
	}
}

// trainSweep trains the runs of a plan in a folder that has been claimed.
func trainSweep(ctx context.Context, display *progress.Display, s *sweep.Sweep, p *sweep.Plan) error {
	defer display.LogsOnly()
	defer display.ClearOnSuspend()()
	defer context.AfterFunc(ctx, display.LogsOnly)()
	run.LimitHeap(p.HeapBytes)
	return s.Run(ctx, p, display.SweepWatcher(hclog.FromContext(ctx), s, p))
}

// whyUnfinished returns nil if the runs with some numbers have all finished.
func whyUnfinished(ctx context.Context, s *sweep.Sweep, numbers []int) error {
	var first *sweep.Result
	count := 0
	for _, n := range slices.Backward(numbers) {
		if r := s.Result(n); !r.Finished() {
			first = r
			count++
		}
	}
	switch {
	case count == 0:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	why := "is " + string(first.Status)
	if first.Status == metrics.Failed {
		why = "failed: " + first.Error
	}
	return fmt.Errorf("%d of %d runs have not finished; %s %s", count, len(numbers), filepath.Join(s.Dir, first.Folder), why)
}

func (l *localSweep) printJSON(out io.Writer, s *sweep.Sweep, p *sweep.Plan) error {
	return printJSON(out, struct {
		Folder string      `json:"folder"`
		Plan   *sweep.Plan `json:"plan"` // nil if no run was left
		sweep.Table
		Settings []sweep.Group `json:"settings"`
	}{Folder: s.Dir, Plan: p, Table: s.Table, Settings: s.Groups()})
}

func (l *localSweep) printRuns(out io.Writer, s *sweep.Sweep, p *sweep.Plan) error {
	if l.asJSON {
		return l.printJSON(out, s, p)
	}
	for _, r := range s.Runs {
		if _, err := fmt.Fprintf(out, "%-12s %s\n", r.Status, r.Folder); err != nil {
			return err
		}
	}
	return nil
}

func (l *localSweep) printResults(out io.Writer, s *sweep.Sweep, p *sweep.Plan) error {
	if l.asJSON {
		return l.printJSON(out, s, p)
	}
	var report bytes.Buffer
	_ = progress.PrintResults(&report, s.Table) // A buffer never fails.
	fmt.Fprintf(&report, "\nEach run has a row in %s.\n", filepath.Join(s.Dir, sweep.ResultsFile))
	heading, next := "To try next:", []string{"plot", filepath.Clean(s.Dir)}
	if strings.HasPrefix(next[1], "-") {
		next[1] = "./" + next[1]
	}
	if len(s.Unfinished()) > 0 {
		heading, next = "To go on:", os.Args[1:]
		if !l.resume {
			next = append(slices.Clip(next), "--resume")
		}
	}
	fmt.Fprintf(&report, "\n%s\n  %s\n", heading, shell.Command(slices.Concat(program(os.Args[0]), next)...))
	_, err := report.WriteTo(out)
	return err
}
