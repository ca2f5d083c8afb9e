package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/base/outlet"
	"github.com/impala/impala/internal/cli/progress"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
)

func trainCommand(display *progress.Display) *cobra.Command {
	var flags configFlags
	var options train.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "train -c FILE",
		Short: "Train a policy",
		Example: `  impala train -c cartpole.hcl
  impala train -c atari.hcl --set env.game=breakout --out runs/breakout --resume
  impala train -c pendulum.hcl --set population.size=8   # population based training`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("until") && options.Until < 1 {
				return fmt.Errorf("--until must be at least 1, not %d", options.Until)
			}
			return checkResume(options.Resume, options.Out)
		},
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) error {
			c, err := flags.load(ctx)
			if err != nil {
				return err
			}
			if c.Population.Size > 0 {
				return trainPopulation(ctx, out, c, options, asJSON)
			}
			if options.Resume && runfolder.HoldsPopulation(options.Out) {
				return c.Problem("population.size", options.Out+" holds a population, which this config lacks; add its block, or choose another --out")
			}
			return trainRun(ctx, out, display, c, options, asJSON)
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&options.Out, "out", "", "the run's folder `DIR` (default: a new one under runs/)")
	cmd.Flags().BoolVar(&options.Resume, "resume", false, "continue the run in --out, or start it if there is none")
	cmd.Flags().Int64Var(&options.Until, "until", 0, "pause once the run has learned from `STEPS` in all; --resume goes on")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the folder, each line of metrics, each evaluation and the summary, as a line of JSON each")
	return cmd
}

func trainRun(ctx context.Context, out io.Writer, display *progress.Display, c *config.Config, options train.Options, asJSON bool) error {
	spec, err := resolve(ctx, c, resumedDir(options))
	if err != nil {
		return err
	}
	watcher := display.Watcher(hclog.FromContext(ctx))
	options.Begin, options.Watch = watcher.Begin, watcher.Show
	var events *eventStream
	if asJSON {
		events = newEventStream(out)
		events.follow(&options)
	}
	defer display.ClearOnSuspend()()
	defer context.AfterFunc(ctx, display.LogsOnly)() // a second Ctrl-C leaves no time to clear the screen
	result, err := train.Train(ctx, spec, options)
	display.LogsOnly()
	if asJSON {
		return errors.Join(err, events.end(ctx, result))
	}
	if result.Dir != "" {
		var report bytes.Buffer
		printResult(&report, result)
		watcher.Summarize(&report, result.Line)
		printNext(&report, result, options)
		printReport(out, &report)
	}
	return err
}

// printReport lets the command end even if nobody reads its output. summary.json has the same.
func printReport(out io.Writer, report *bytes.Buffer) {
	unread := outlet.New(out, nil)
	_, _ = report.WriteTo(unread) // An outlet never fails.
	unread.Flush()
}

// resumedDir returns the folder of the run to continue, if there may be one.
func resumedDir(o train.Options) string {
	if o.Resume {
		return o.Out
	}
	return ""
}

func checkResume(resume bool, out string) error {
	if resume && out == "" {
		return errors.New("--resume needs --out, to say which run to continue")
	}
	return nil
}

func printResult(out io.Writer, r train.Result) {
	mean := "no whole episode"
	if r.ReturnMean != nil {
		mean = fmt.Sprintf("mean return %.2f", *r.ReturnMean)
	}
	fmt.Fprintf(out, "%s: %s after %s steps and %.1f s, in %s\n", r.Status, mean, humanize.Comma(r.Steps), r.Seconds, r.Dir)
}
