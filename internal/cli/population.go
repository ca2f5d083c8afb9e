package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/population"
	"github.com/impala/impala/internal/run/train"
)

// showPopulationPlan is `impala plan` for a config with a population.
func showPopulationPlan(ctx context.Context, out io.Writer, c *config.Config, asJSON bool) error {
	p, err := population.NewPlan(ctx, c, run.LocalHost(), "")
	if err != nil {
		return err
	}
	for _, warning := range slices.Concat(p.Largest.Warnings(), p.Warnings()) {
		hclog.FromContext(ctx).Warn(warning)
	}
	if asJSON {
		return printJSON(out, p)
	}
	return printPlan(out, p.Largest, p)
}

// trainPopulation is `impala train` for a config with a population.
func trainPopulation(ctx context.Context, out io.Writer, c *config.Config, given train.Options, asJSON bool) error {
	p, err := population.NewPlan(ctx, c, run.LocalHost(), resumedDir(given))
	if err != nil {
		return err
	}
	run.LimitHeap(p.HeapBytes)
	options := population.Options{Out: given.Out, Resume: given.Resume, Until: given.Until}
	if asJSON {
		return streamPopulation(ctx, out, p, options)
	}
	result, err := population.Train(ctx, p, options)
	if result.Run.Dir != "" {
		var report bytes.Buffer
		printResult(&report, result.Run)
		printMembers(&report, result.Summary)
		printNext(&report, result.Run, given)
		printReport(out, &report)
	}
	return err
}

// streamPopulation prints the events of all members in one stream, between the population's folder and its summary.
func streamPopulation(ctx context.Context, out io.Writer, p *population.Plan, options population.Options) error {
	events := newEventStream(out)
	options.Begin = events.begin
	options.Watch = func(e population.Event) { _ = json.NewEncoder(events.outlet).Encode(e) } // An outlet never fails.
	result, err := population.Train(ctx, p, options)
	if result.Run.Dir == "" {
		return err
	}
	events.outlet.Drain(ctx)
	return errors.Join(err, json.NewEncoder(out).Encode(map[string]population.Summary{"summary": result.Summary}))
}

func printMembers(out *bytes.Buffer, s population.Summary) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  member\tfitness\tsettings")
	for _, m := range s.Members {
		name, fitness := fmt.Sprint(m.Member), "none"
		if m.Member == s.BestMember {
			name += " (best)"
		}
		switch {
		case m.Error != "":
			fitness = "failed"
		case m.Fitness != nil:
			fitness = fmt.Sprintf("%.2f", *m.Fitness)
		}
		fmt.Fprintln(table, strings.Join([]string{"  " + name, fitness, m.Settings.String()}, "\t"))
	}
	_ = table.Flush() // A buffer never fails.
}
