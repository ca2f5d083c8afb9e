package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/impala/impala/internal/base/arena"
)

// number writes three significant digits, or all the digits before the point.
func number(v float64) string {
	switch {
	case v >= 99.95:
		return humanize.Comma(int64(math.Round(v)))
	case v < 0.0005:
		return "0"
	}
	return strconv.FormatFloat(v, 'f', min(3, 2-int(math.Floor(math.Log10(v)))), 64)
}

func percent(v float64) string { return fmt.Sprintf("%.0f%%", 100*v) }
func micros(v float64) string  { return number(1e6 * v) }
func size(v float64) string    { return arena.Size(int(v)) }

// knownPercent writes a dash for the 0 of a share that this system or this config cannot give.
func knownPercent(v float64) string {
	if v == 0 {
		return "-"
	}
	return percent(v)
}

// spread returns the median and the range of a figure, as two cells.
func spread[T any](repeats []T, figure func(T) float64, format func(float64) string) string {
	values := each(repeats, figure)
	low, high := format(slices.Min(values)), format(slices.Max(values))
	if low == high {
		return fmt.Sprintf("%10s\t", low)
	}
	return fmt.Sprintf("%10s\t%s to %s", format(median(values)), low, high)
}

// conditions returns the line that says what was measured.
func (r *Report) conditions() string {
	learners := "a learner"
	if r.Learners > 1 {
		learners = fmt.Sprint(r.Learners, " learners")
	}
	return fmt.Sprintf("%d actors of %d envs, %s on %s with %d threads; %d CPUs with %s kernels; %d repeats",
		r.Actors, r.Envs, learners, r.Device, r.Threads, r.CPUs, r.Kernels, len(r.Repeats))
}

// Print writes the report as a table. It leaves out what this system or this config cannot give.
func (r *Report) Print(out io.Writer) error {
	fmt.Fprintln(out, r.conditions())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	heading := func(text string) { fmt.Fprintf(table, "\t\t\n%s\t%10s\trange\n", text, "median") }
	row := func(name string, format func(float64) string, figure func(Figures) float64) {
		fmt.Fprintf(table, "  %s\t%s\n", name, spread(r.Repeats, figure, format))
	}
	known := func(name string, format func(float64) string, figure func(Figures) float64) {
		if figure(r.Figures) > 0 {
			row(name, format, figure)
		}
	}

	heading("the whole run")
	row("steps a second", number, func(f Figures) float64 { return f.StepsPerSecond })
	row("frames a second", number, func(f Figures) float64 { return f.FramesPerSecond })
	known("ceiling, steps a second", number, func(f Figures) float64 { return f.CeilingStepsPerSecond })
	known("share of the ceiling", percent, func(f Figures) float64 { return f.CeilingShare })
	row("policy lag, updates", number, func(f Figures) float64 { return f.PolicyLag })
	known("peak memory, of "+arena.Size(r.PlannedBytes)+" planned", size, func(f Figures) float64 { return f.PeakMemoryBytes })

	heading("bytes a frame")
	row("in a slot", number, func(Figures) float64 { return r.SlotBytesPerFrame })
	row("on the wire, trajectories", number, func(f Figures) float64 { return f.WireUpBytesPerFrame })
	row("on the wire, weights", number, func(f Figures) float64 { return f.WireDownBytesPerFrame })
	row("allocated on the heap", number, func(f Figures) float64 { return f.HeapBytesPerFrame })

	heading("where the time goes")
	known("learner, CPU µs a step", micros, func(f Figures) float64 { return f.LearnerCPU })
	known("actors, CPU µs a step", micros, func(f Figures) float64 { return f.ActorsCPU })
	known("env workers, CPU µs a step", micros, func(f Figures) float64 { return f.WorkersCPU })
	known("the CPUs are busy", percent, func(f Figures) float64 { return f.CPU * f.StepsPerSecond / float64(r.CPUs) })
	row("the learner waits for a batch", percent, func(f Figures) float64 { return f.LearnerWaits })
	row("actors wait for slots", percent, func(f Figures) float64 { return f.ActorsWait })

	heading("the all-reduce of " + arena.Size(r.GradientBytes))
	known("share of the first learner's time", percent, func(f Figures) float64 { return f.AllReduceShare })
	known("bytes that it sends in an update", number, func(f Figures) float64 { return f.AllReduceBytes })
	row("two learners alone, µs", micros, func(f Figures) float64 { return f.PairSeconds })
	row("two learners alone, bytes from each", number, func(f Figures) float64 { return f.PairBytes })

	heading("each stage alone, µs a step")
	row("one actor's envs", micros, func(f Figures) float64 { return f.Envs })
	known("the bare emulator", micros, func(f Figures) float64 { return f.Emulator })
	row("one actor's inference", micros, func(f Figures) float64 { return f.Inference })
	row("shared memory", micros, func(f Figures) float64 { return f.SharedMemory })
	row("gRPC, both ends", micros, func(f Figures) float64 { return f.GRPC })
	row("the learner, all its threads", micros, func(f Figures) float64 { return f.Learner })
	if r.CeilingShare > 0 {
		row(humanize.SIWithDigits(r.FLOPPerStep, 1, "FLOP")+" at a core's peak of "+humanize.SIWithDigits(r.Peak, 0, "FLOP/s"), micros,
			func(f Figures) float64 { return r.FLOPPerStep / f.Peak })
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return printPredictions(out, r.Cluster)
}

func printPredictions(out io.Writer, all []Prediction) error {
	if len(all) == 0 {
		return nil
	}
	fmt.Fprint(out, "\npredicted from the stages, for hosts like this one, with this batch for each learner\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "learners\tsteps/s\tframes/s\tin the all-reduce\tactor cores needed\t\n")
	for _, p := range all {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t\n", p.Learners, number(p.StepsPerSecond), number(p.FramesPerSecond), percent(p.AllReduceShare), number(p.ActorCores))
	}
	return table.Flush()
}

// Print writes the suite as a table of its games, and then the headline.
func (s *Suite) Print(out io.Writer) error {
	fmt.Fprintf(out, "%s\n\n", s.Games[0].conditions())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "game\t%10s\trange\t%10s\trange\tCPU µs a step: learner, actors, env workers\n", "steps/s", "of ceiling")
	for _, g := range s.Games {
		rate := spread(g.Repeats, func(f Figures) float64 { return f.StepsPerSecond }, number)
		share := spread(g.Repeats, func(f Figures) float64 { return f.CeilingShare }, knownPercent)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s, %s, %s\n", g.Name, rate, share, micros(g.LearnerCPU), micros(g.ActorsCPU), micros(g.WorkersCPU))
	}
	headline := func(name string, rate, share float64) {
		fmt.Fprintf(table, "%s\t%10s\t\t%10s\t\t\n", name, number(rate), knownPercent(share))
	}
	fmt.Fprint(table, "\t\t\t\t\t\n")
	headline("geometric mean", s.StepsPerSecond, s.CeilingShare)
	slowest := s.slowest()
	headline("slowest: "+slowest.Name, slowest.StepsPerSecond, slowest.CeilingShare)
	return table.Flush()
}

// Print writes the sweep as a table, and then the settings to take.
func (s *Sweep) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "actors\tenvs\t%10s\trange\tlag\tplan\t\n", "steps/s")
	for _, t := range s.Trials {
		rate := spread(t.Repeats, func(w Whole) float64 { return w.StepsPerSecond }, number)
		note := ""
		if t.Given {
			note = "as given"
		}
		fmt.Fprintf(table, "%d\t%d\t%s\t%.1f\t%s\t%s\n", t.Actors, t.Envs, rate, t.PolicyLag, arena.Size(t.PlannedBytes), note)
	}
	fmt.Fprintf(table, "\nBest on this machine: --set %s\n", strings.Join(s.Best, " --set "))
	return table.Flush()
}
