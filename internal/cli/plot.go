package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"gonum.org/v1/plot/vg"

	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/cli/plot"
	"github.com/impala/impala/internal/run/sweep"
	"github.com/impala/impala/internal/store/runfolder"
)

var plotAxes = []string{string(plot.Steps), string(plot.Frames), string(plot.Seconds)}

// plotRequest is the flags of impala plot.
type plotRequest struct {
	plot.Options
	file, csvFile string
}

func plotCommand() *cobra.Command {
	var r plotRequest
	cmd := &cobra.Command{
		Use:   "plot DIR...",
		Short: "Draw the metrics of runs, sweeps and populations",
		Long: `Draw the runs in or below each DIR, with a panel for each env. They may be in progress.
Runs that differ only in their seed become their interquartile mean, with a 95% bootstrap interval.
Without --metric, the figure has the return, the throughput and the memory, or a population's lineage.`,
		Example: `  impala plot runs/pong
  impala plot runs/sweep -o sweep.svg --axis seconds
  impala plot runs/sweep --metric evaluation.info.is_success --ylabel "Success rate" --width 8.5cm -o figure.pdf --csv figure.csv`,
		Args:    cobra.MinimumNArgs(1),
		PreRunE: func(*cobra.Command, []string) error { return r.check() },
		// Signals are left alone, since there is nothing to save.
		RunE: func(cmd *cobra.Command, args []string) error {
			err := r.draw(cmd.Context(), cmd.OutOrStdout(), args)
			if _, isUsage := errors.AsType[plot.OptionError](err); err == nil || isUsage {
				return err
			}
			return actionError{err}
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&r.Metrics, "metric", nil, "draw a `KEY` of metrics.jsonl, such as info.is_success, or evaluation.KEY of evaluations.jsonl; may be repeated")
	flags.StringVarP(&r.file, "out", "o", "plot.png", "write `FILE`, as PNG, SVG or PDF by its extension")
	flags.StringVar(&r.csvFile, "csv", "", "also write the plotted numbers to `FILE`")
	flags.StringVar((*string)(&r.Axis), "axis", plotAxes[0], "the horizontal `AXIS`: "+strings.Join(plotAxes, ", "))
	flags.StringArrayVar(&r.By, "by", nil, "part the runs by a `SETTING` too, such as seed, and name it in the legend; may be repeated")
	flags.StringVar(&r.Title, "title", "", "the `TEXT` above the figure")
	flags.StringVar(&r.XLabel, "xlabel", "", "the `TEXT` of the horizontal axis")
	flags.StringArrayVar(&r.YLabels, "ylabel", nil, "the `TEXT` of the vertical axis; one for each --metric")
	flags.StringArrayVar(&r.Labels, "label", nil, "rename an entry of the legend, a setting or an env, as `OLD=NEW`; may be repeated")
	flags.Float64SliceVar(&r.YLimits, "ylim", nil, "the range of the vertical axis of --metric, as `LOW,HIGH`")
	flags.Lookup("ylim").DefValue = ""
	flags.Var(lengthFlag{&r.Width}, "width", "the figure's `LENGTH` across, such as 3.25in or 8.5cm")
	flags.Var(lengthFlag{&r.Height}, "height", "the figure's `LENGTH` from top to bottom")
	flags.IntVar(&r.Columns, "columns", 0, "put `N` panels in a row")
	flags.StringVar(&r.Font, "font", "sans", "the `FONT`: sans, serif or a .ttf file")
	flags.Float64Var((*float64)(&r.FontSize), "font-size", 9, "the size of the text in `POINTS`")
	flags.IntVar(&r.DPI, "dpi", 0, "`N` pixels to the inch in a PNG (default 192, or 300 with --metric)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("axis", cobra.FixedCompletions(plotAxes, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (r *plotRequest) format() plot.Format { return plot.Format(strings.ToLower(filepath.Ext(r.file))) }

func (r *plotRequest) check() error {
	limits := r.YLimits
	switch axis := string(r.Axis); {
	case !slices.Contains([]plot.Format{plot.PNG, plot.SVG, plot.PDF}, r.format()):
		return fmt.Errorf("-o must name a file that ends in .png, .svg or .pdf, not %q", r.file)
	case r.csvFile != "" && !strings.EqualFold(filepath.Ext(r.csvFile), ".csv"):
		return fmt.Errorf("--csv must name a file that ends in .csv, not %q", r.csvFile)
	case isRecord(r.csvFile):
		return fmt.Errorf("--csv would overwrite %s, which holds the results of training; choose another name", r.csvFile)
	case !slices.Contains(plotAxes, axis):
		return fmt.Errorf("--axis cannot be %q; %s", axis, suggest.Hint(axis, plotAxes))
	case len(r.YLabels) > len(r.Metrics):
		return errors.New("each --ylabel needs a --metric, such as return_mean")
	case limits != nil && len(r.Metrics) == 0:
		return errors.New("--ylim needs a --metric, such as return_mean")
	case limits != nil && (len(limits) != 2 || !isDrawableRange(limits[0], limits[1])):
		return errors.New("--ylim must be two numbers with the lower one first, such as 0,1")
	case r.Columns < 0 || r.Columns > 100:
		return fmt.Errorf("--columns must be from 1 to 100, not %d", r.Columns)
	case !(r.FontSize >= 2 && r.FontSize <= 100):
		return fmt.Errorf("--font-size must be from 2 to 100 points, not %v", r.FontSize)
	case r.DPI != 0 && r.DPI < 10:
		return fmt.Errorf("--dpi must be at least 10, not %d", r.DPI)
	}
	return nil
}

// isRecord reports whether a path is that of a run's or a sweep's own table.
func isRecord(path string) bool {
	_, err := os.Stat(path)
	isTable := slices.Contains([]string{"episodes.csv", sweep.ResultsFile}, filepath.Base(path))
	return err == nil && isTable && len(runfolder.Find(filepath.Dir(path), 2)) > 0
}

// isDrawableRange is false for a range that is reversed, infinite or too narrow to have distinct ticks.
func isDrawableRange(low, high float64) bool {
	magnitude := max(math.Abs(low), math.Abs(high), 1e-20)
	return magnitude <= math.MaxFloat32 && high-low > 1e-6*magnitude
}

func (r *plotRequest) draw(ctx context.Context, out io.Writer, paths []string) error {
	log := hclog.FromContext(ctx)
	figure, err := plot.NewFigure(log, paths, r.Options)
	if err != nil {
		return err
	}
	picture, err := figure.Render(log, r.format())
	if err != nil {
		return err
	}
	if err := writeOutput(r.file, picture); err != nil {
		return fmt.Errorf("write the plot (-o chooses another file): %w", err)
	}
	report := append(figure.Results(), "wrote "+r.file)
	if r.csvFile != "" {
		table, err := figure.CSV()
		if err != nil {
			return err
		}
		if err := writeOutput(r.csvFile, table); err != nil {
			return fmt.Errorf("write the numbers (--csv chooses another file): %w", err)
		}
		report = append(report, "wrote "+r.csvFile)
	}
	_, err = fmt.Fprintln(out, strings.Join(report, "\n"))
	return err
}

// writeOutput does not use atomicfile, whose only writer in a run's folder is the run.
func writeOutput(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

// lengthFlag is a length on paper. It insists on a unit, since a bare number could be inches, points or pixels.
type lengthFlag struct{ length *vg.Length }

func (f lengthFlag) Set(text string) error {
	const longest = 200 * vg.Inch // of a PDF's page
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	length, err := vg.ParseLength(text)
	hasUnit := strings.TrimRight(text, "0123456789.") == text
	if err != nil || !hasUnit || !(length > 0 && length <= longest) {
		return errors.New("it must be a length of up to 200in with its unit, such as 3.25in, 8.5cm, 85mm or 240pt")
	}
	*f.length = length
	return nil
}

func (f lengthFlag) String() string { return "" }

func (f lengthFlag) Type() string { return "length" }
