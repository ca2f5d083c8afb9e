package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/export"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/eval"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
)

type exportOptions struct {
	dir       string
	best      bool
	overrides []string
	episodes  int // of each task, in each mode
	timeout   time.Duration
}

func exportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:     "export DIR|CHECKPOINT -o DIR",
		Short:   "Write a trained policy as ONNX, with a policy.py that takes the env's raw observations",
		Example: "  impala export runs/pong -o pong_policy\n  impala export runs/pong --best -o pong_policy --episodes 0",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case o.dir == "":
				return errors.New("-o must name the folder to write")
			case o.episodes < 0 || o.episodes > maxEpisodes:
				return fmt.Errorf("--episodes must be from 0 to %d, not %d", maxEpisodes, o.episodes)
			case o.timeout <= 0:
				return fmt.Errorf("--timeout must be above 0, not %v; --episodes 0 plays nothing", o.timeout)
			}
			if err := export.CheckFolder(o.dir); err != nil {
				return fmt.Errorf("-o: %w", err)
			}
			return nil
		},
		RunE: action(func(ctx context.Context, out io.Writer, args []string) error { return o.export(ctx, out, args[0]) }),
	}
	cmd.Flags().StringVarP(&o.dir, "out", "o", "", "write into `DIR`, which is new, empty or an earlier export")
	cmd.Flags().IntVar(&o.episodes, "episodes", 20, "then score the greedy and the sampled policy over `N` episodes of each task; 0 skips that")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 15*time.Second, "give up those episodes after `DURATION` in all")
	registerBest(cmd, &o.best)
	registerOverrides(cmd, &o.overrides)
	return cmd
}

func (o exportOptions) export(ctx context.Context, out io.Writer, path string) error {
	f, err := saved.Choice{Path: path, Best: o.best}.Open(hclog.FromContext(ctx))
	if err != nil {
		return err
	}
	defer f.Close()
	origin, err := saved.OriginOf(f)
	if err != nil {
		return err
	}
	spec, err := saved.SpecOf(ctx, f, o.overrides)
	if err != nil {
		return err
	}
	if err := saved.Export(ctx, f, spec, o.dir); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "exported %s to %s, as it was after %d steps; its policy.py needs numpy and onnxruntime\n",
		origin.Checkpoint, o.dir, origin.Steps)
	if err != nil || o.episodes == 0 {
		return err
	}
	return o.score(ctx, out, spec, f)
}

// score reports both modes of the policy. The export is whole by now, so nothing that the env does makes the command fail.
func (o exportOptions) score(ctx context.Context, out io.Writer, spec *run.Spec, f *checkpoint.File) error {
	bounded, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	all, err := eval.CompareModes(bounded, spec, f, o.episodes)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	log := hclog.FromContext(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		log.Info("the export is whole, but the time to score it has run out", "timeout", o.timeout.String(), "remedy", "raise --timeout, or use impala eval, with and without --greedy")
	} else if err != nil {
		log.Warn("the export is whole, but its episodes could not be played", "error", err)
	}
	var text strings.Builder
	for _, m := range all {
		log, prefix := log, ""
		if m.Task != "" {
			log, prefix = log.With("task", m.Task), "task "+m.Task+", "
		}
		fmt.Fprintf(&text, "%sgreedy, as Policy() acts: %s\n", prefix, describeScore(m.Greedy))
		fmt.Fprintf(&text, "%ssampled, as Policy(greedy=False) acts: %s\n", prefix, describeScore(m.Sampled))
		warnOfModes(log, m)
	}
	_, err = io.WriteString(out, text.String())
	return err
}

func describeScore(r *eval.Result) string {
	if r == nil {
		return "not scored"
	}
	text := fmt.Sprintf("mean return %.4g over %s", r.ReturnMean, english.Plural(r.Episodes, "episode", ""))
	if r.Opponent != "" {
		text += " against " + r.Opponent
	}
	if r.Interval != nil {
		text += fmt.Sprintf(" (95%% confidence interval %.4g to %.4g)", r.Interval[0], r.Interval[1])
	}
	return text
}

func warnOfModes(log hclog.Logger, m eval.Modes) {
	const sample = "Policy() is greedy; Policy(greedy=False) samples, as training and impala eval do"
	switch {
	case m.Stuck:
		log.Warn("the greedy policy may be stuck: its episodes have not ended, long after the sampled policy's", "remedy", sample)
	case m.DifferWidely() && m.Greedy.ReturnMean < m.Sampled.ReturnMean:
		log.Warn("the greedy policy scores far below the sampled one", "greedy", m.Greedy.ReturnMean, "sampled", m.Sampled.ReturnMean, "remedy", sample)
	case m.DifferWidely():
		log.Warn("the greedy policy scores far above the sampled one", "greedy", m.Greedy.ReturnMean, "sampled", m.Sampled.ReturnMean,
			"remedy", "Policy() is greedy, so take its score from impala eval --greedy")
	}
}
