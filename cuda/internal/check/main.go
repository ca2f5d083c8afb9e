// Package check is the program of the folder that `make gpu-check` builds. It finds out in one visit
// whether impala is right on a machine's GPU, and how fast. docs/gpu-check.md is its manual.
//
// The process that runs the stages never loads the driver. Whatever does is a child, which can be killed.
package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/impala/impala/cuda/internal/check/runner"
)

// The files of the results.
const (
	logFile    = "gpu-check.log"
	reportFile = "gpu-check.json"
)

// Exit statuses.
const (
	passed   = 0
	failed   = 1
	badUsage = 2
)

const (
	defaultBudget = 550 * time.Second
	minBudget     = 20 * time.Second
	// grace is longer than it takes to give up on a process.
	grace = 3 * time.Second
)

// stages returns all stages, the most telling first. The weights are seconds of the default budget.
func (k *kit) stages() []runner.Stage {
	return []runner.Stage{
		k.doctorStage(), k.testsStage(), k.lockstepStage(), k.pongStage(), k.inferenceStage(),
		k.benchmarkStage(), k.memoryStage(), k.sanitizerStage(), k.profileStage(),
	}
}

type options struct {
	out    string
	stages []string
	budget time.Duration
	small  bool
	python string
}

// Main runs the command line in args, and returns the exit status.
func Main(args []string) int {
	var o options
	status := passed
	root := &cobra.Command{
		Use:   "check --out FOLDER",
		Short: "Test and time impala on this machine's first GPU",
		Example: "  check --out results\n" +
			"  check --out results --stages pong --budget 30m   # learn Pong outright\n" +
			"  CUDA_VISIBLE_DEVICES=3 check --out results       # another GPU",
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := run(cmd.Context(), o)
			if report != nil && !report.Status.OK() {
				status = failed
			}
			return err
		},
	}
	root.SetErrPrefix("error:")
	root.Flags().StringVar(&o.out, "out", "", "the `FOLDER` for "+logFile+" and "+reportFile)
	root.Flags().StringSliceVar(&o.stages, "stages", nil, "run only these `NAMES` of "+strings.Join(runner.Names(new(kit).stages()), ","))
	root.Flags().DurationVar(&o.budget, "budget", defaultBudget, "the time that the stages share")
	root.Flags().StringVar(&o.python, "python", "python3", "the `PROGRAM` that has NumPy and PyTorch")
	root.PersistentFlags().BoolVar(&o.small, "small", false, "use tiny models and batches, for the simulated driver")
	cobra.CheckErr(root.MarkFlagRequired("out"))
	root.AddCommand(childCommands(&o.small)...)
	root.SetArgs(args)
	if root.Execute() != nil {
		return badUsage
	}
	return status
}

func run(ctx context.Context, o options) (_ *runner.Report, err error) {
	k := &kit{small: o.small, pythonName: o.python}
	stages, err := runner.Select(k.stages(), o.stages)
	if err != nil {
		return nil, err
	}
	if o.budget < minBudget {
		return nil, fmt.Errorf("--budget is %v, and must be at least %v", o.budget, minBudget)
	}
	if err := os.MkdirAll(o.out, 0o777); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	file, err := os.Create(filepath.Join(o.out, logFile))
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	k.log = runner.NewLog(file, os.Stdout)

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The files must be finished even if the terminal or the pipe goes away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)

	k.program, err = os.Executable()
	if err != nil {
		return nil, err
	}
	k.scratch, err = os.MkdirTemp("", "gpu-check-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder (TMPDIR chooses its place): %w", err)
	}
	defer k.removeScratch()
	if err := k.fillScratch(); err != nil {
		return nil, err
	}

	r := runner.Runner{Log: k.log, ReportPath: filepath.Join(o.out, reportFile), Budget: o.budget, Grace: grace}
	report, err := r.Run(ctx, stages)
	k.log.Print(fmt.Sprintf("\n%s\nThe details are in %s and %s.\n", report.Summary(), file.Name(), r.ReportPath))
	return report, err
}
