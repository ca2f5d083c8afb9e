package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/envkit/video"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/eval"
	"github.com/impala/impala/internal/run/saved"
)

const maxEpisodes = 10_000_000

func evalCommand() *cobra.Command {
	var options eval.Options
	var best, asJSON, episodesGiven bool
	cmd := &cobra.Command{
		Use:   "eval DIR|CHECKPOINT",
		Short: "Play whole episodes with a trained policy, and record them as a GIF or an MP4",
		Example: "  impala eval runs/pong --episodes 100 --set env.sticky_actions=0.25\n" +
			"  impala eval runs/pong --best --gif pong.gif\n" +
			"  impala eval runs/tictactoe --opponent random --episodes 1000",
		Args: cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			episodesGiven = cmd.Flags().Changed("episodes")
			switch changed := cmd.Flags().Changed; {
			case options.Episodes < 1 || options.Episodes > maxEpisodes:
				return fmt.Errorf("--episodes must be from 1 to %d, not %d", maxEpisodes, options.Episodes)
			case changed("cpus") && options.CPUs < 1:
				return fmt.Errorf("--cpus must be at least 1, not %d", options.CPUs)
			case changed("opponent") && options.Opponent == "":
				return fmt.Errorf("--opponent must be %q, or name a run", eval.Random)
			}
			if err := checkRecording(cmd, "gif", &options.GIF, options.Episodes); err != nil {
				return err
			}
			if err := checkRecording(cmd, "mp4", &options.MP4, options.Episodes); err != nil {
				return err
			}
			return checkFFmpeg(options.MP4)
		},
		RunE: action(func(ctx context.Context, out io.Writer, args []string) error {
			if !episodesGiven {
				options.Episodes = 0
			}
			e, err := eval.Evaluate(ctx, saved.Choice{Path: args[0], Best: best}, options)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(out, e)
			}
			_, err = io.WriteString(out, describeEvaluation(e))
			return err
		}),
	}
	cmd.Flags().IntVar(&options.Episodes, "episodes", eval.DefaultEpisodes, "play `N` episodes in all; if it is left out, so many of each task")
	cmd.Flags().StringVar(&options.Task, "task", "", "play only the task `NAME`")
	cmd.Flags().StringVar(&options.Opponent, "opponent", "", "take each seat of a game in turn, against `random|DIR`")
	cmd.Flags().BoolVar(&options.HeldOut, "held-out", false, "play in the env of the run's evaluation block")
	cmd.Flags().BoolVar(&options.Greedy, "greedy", false, "take the likeliest action instead of sampling")
	cmd.Flags().StringVar(&options.GIF.Path, "gif", "", "record the first episode into `FILE`")
	cmd.Flags().IntVar(&options.GIF.Episodes, "gif-episodes", 1, "record the first `N` episodes")
	cmd.Flags().StringVar(&options.MP4.Path, "mp4", "", "record the first episode into `FILE`, with ffmpeg")
	cmd.Flags().IntVar(&options.MP4.Episodes, "mp4-episodes", 1, "record the first `N` episodes into the MP4")
	cmd.Flags().IntVar(&options.CPUs, "cpus", 0, "play on `N` CPUs, with the same result (default: all that are usable)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	registerBest(cmd, &best)
	registerOverrides(cmd, &options.Overrides)
	return cmd
}

func registerBest(cmd *cobra.Command, best *bool) {
	cmd.Flags().BoolVar(best, "best", false, "take the run's best checkpoint, by its training return or by evaluation.best, instead of the newest")
}

// checkRecording checks the two flags of a format of video, and expands a ~ in its path.
func checkRecording(cmd *cobra.Command, format string, r *eval.Recording, episodes int) error {
	if !cmd.Flags().Changed(format) {
		if cmd.Flags().Changed(format + "-episodes") {
			return fmt.Errorf("--%s-episodes needs --%[1]s FILE", format)
		}
		return nil
	}
	r.Path = python.ExpandHome(r.Path)
	info, err := os.Stat(r.Path)
	isFile := r.Path != "" && !os.IsPathSeparator(r.Path[len(r.Path)-1]) && (err != nil || info.Mode().IsRegular())
	if extension := filepath.Ext(r.Path); !isFile || extension != "" && !strings.EqualFold(extension, "."+format) {
		return fmt.Errorf("--%s must name a file such as episode.%[1]s, not %q", format, r.Path)
	}
	if limit := min(episodes, run.EvaluationEnvs); r.Episodes < 1 || r.Episodes > limit {
		return fmt.Errorf("--%s-episodes must be from 1 to %d, and no more than the %d of --episodes, not %d", format, run.EvaluationEnvs, episodes, r.Episodes)
	}
	return nil
}

func checkFFmpeg(mp4 eval.Recording) error {
	if mp4.Path == "" {
		return nil
	}
	if _, err := exec.LookPath(video.FFmpeg); err != nil {
		return fmt.Errorf("--mp4 needs ffmpeg: %w; install it, as with `apt install ffmpeg` or `conda install -c conda-forge ffmpeg`, or record with --gif", errors.Unwrap(err))
	}
	return nil
}

func describeEvaluation(e eval.Result) string {
	episodes, interval := "1 episode", "none from one episode"
	if e.Interval != nil {
		episodes = fmt.Sprint(e.Episodes, " episodes")
		interval = fmt.Sprintf("%.2f to %.2f", e.Interval[0], e.Interval[1])
	}
	text := fmt.Sprintf("mean return %.2f (from %.6g to %.6g) and mean length %.1f over %s\n",
		e.ReturnMean, slices.Min(e.Returns), slices.Max(e.Returns), e.LengthMean, episodes)
	text += fmt.Sprintf("95%% confidence interval of the mean: %s\ncheckpoint: %s, after %d steps\n", interval, e.Checkpoint, e.Steps)
	return text + describeInfo(e.Info) + describeTasks(e.Suite) + describeMatches(e) + describeVideo("gif", e.GIF) + describeVideo("mp4", e.MP4)
}

func describeInfo(info metrics.Info) (text string) {
	for _, name := range slices.Sorted(maps.Keys(info)) {
		mean := "no episode has a value"
		if info[name] != nil {
			mean = fmt.Sprintf("%.4g", *info[name])
		}
		text += fmt.Sprintf("mean of %s: %s\n", name, mean)
	}
	return text
}

func describeVideo(format string, v *eval.Video) string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf("%s: %s, %.1f s long, with the returns %.6g\n", format, v.Path, v.Seconds, v.Returns)
}

func describeTasks(s metrics.Suite) (text string) {
	for _, name := range slices.Sorted(maps.Keys(s.Tasks)) {
		task := s.Tasks[name]
		text += fmt.Sprintf("task %s: mean return %.2f over %s", name, *task.ReturnMean, english.Plural(int(task.Episodes), "episode", ""))
		if task.HumanNormalized != nil {
			text += fmt.Sprintf(", %.1f%% human-normalised", *task.HumanNormalized)
		}
		text += "\n"
	}
	if s.HumanNormalizedMean != nil {
		text += fmt.Sprintf("human-normalised score: mean %.1f%%, median %.1f%%\n", *s.HumanNormalizedMean, *s.HumanNormalizedMedian)
	}
	return text
}

func describeMatches(e eval.Result) string {
	if e.Record == nil {
		return ""
	}
	describe := func(r eval.Record) string { return fmt.Sprintf("%d won, %d drawn, %d lost", r.Wins, r.Draws, r.Losses) }
	text := fmt.Sprintf("against %s: %s\n", e.Opponent, describe(*e.Record))
	for _, name := range slices.Sorted(maps.Keys(e.Seats)) {
		text += fmt.Sprintf("as %s: mean return %.2f, %s\n", name, e.Seats[name].ReturnMean, describe(e.Seats[name].Record))
	}
	return text
}
