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
	"github.com/impala/impala/internal/run/train"
)

func trainCommand(display *progress.Display) *cobra.Command {
	var flags configFlags
	var options train.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "train -c FILE",
		Short: "Train a policy",
		Example: `  impala train -c cartpole.hcl
  impala train -c atari.hcl --set env.game=breakout --out runs/breakout --resume`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return checkResume(options.Resume, options.Out) },
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) error {
			resumed := ""
			if options.Resume {
				resumed = options.Out
			}
			spec, err := flags.spec(ctx, resumed)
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
				return errors.Join(err, events.end(result))
			}
			if result.Dir != "" {
				var report bytes.Buffer
				printResult(&report, result)
				watcher.Summarize(&report, result.Line)
				printNext(&report, result, options)
				// The run must end even if nobody reads this. summary.json has it too.
				unread := outlet.New(out, nil)
				_, _ = report.WriteTo(unread) // An outlet never fails.
				unread.Flush()
			}
			return err
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&options.Out, "out", "", "the run's folder `DIR` (default: a new one under runs/)")
	cmd.Flags().BoolVar(&options.Resume, "resume", false, "continue the run in --out, or start it if there is none")
	cmd.Flags().Int64Var(&options.Until, "until", 0, "pause once the run has learned from `STEPS` in all; --resume goes on")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the folder, each line of metrics, each evaluation and the summary, as a line of JSON each")
	return cmd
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
