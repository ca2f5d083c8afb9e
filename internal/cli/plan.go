package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/population"
)

func planCommand() *cobra.Command {
	var flags configFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "plan -c FILE",
		Short:   "Show the memory that a run will take, without starting it",
		Example: "  impala plan -c atari-throughput.hcl --set actors.count=16",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) error {
			c, err := flags.load(ctx)
			if err != nil {
				return err
			}
			if c.Population.Size > 0 {
				return showPopulationPlan(ctx, out, c, asJSON)
			}
			spec, err := resolve(ctx, c, "")
			if err != nil {
				return err
			}
			p, err := plan.New(spec)
			if err != nil {
				return err
			}
			overLimit := p.Check()
			if asJSON {
				err = printJSON(out, p)
			} else {
				err = printPlan(out, p, nil)
			}
			if err != nil {
				return err
			}
			for _, warning := range p.Warnings() {
				hclog.FromContext(ctx).Warn(warning)
			}
			return overLimit
		}),
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// printPlan prints the plan of a run, which is a member if all is not nil.
func printPlan(out io.Writer, p *plan.Plan, all *population.Plan) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name, size, note string) { fmt.Fprintf(table, "%s\t%10s\t%s\n", name, size, note) }
	list := func(heading string, items []plan.Item) {
		row(heading, "size", "follows")
		for _, item := range items {
			size := arena.Size(item.Bytes)
			if item.Estimate {
				size = "~" + size
			}
			row(item.Name(), size, item.Settings.String())
		}
	}
	list("part", p.Items)
	total, limit, limitSource := p.HostBytes, p.LimitBytes, p.LimitSource
	if all != nil {
		total, limit, limitSource = all.HostBytes, all.LimitBytes, all.LimitSource
		row("one member", arena.Size(p.HostBytes), "")
		row(fmt.Sprintf("%d of %d members at once", all.AtOnce, all.Size()), arena.Size(all.AtOnce*p.HostBytes), "the CPUs, memory.limit, population.size")
		row("what drives them", "~"+arena.Size(all.DriverBytes), "")
	}
	row("total", arena.Size(total), "~ is an estimate; the rest is exact")
	row("limit", arena.Size(limit), limitSource)
	if p.DeviceBytes > 0 {
		fmt.Fprintln(table, "\t\t")
		list("on the GPU", p.DeviceItems)
		row("total on the GPU", arena.Size(p.DeviceBytes), "")
		row("CUDA context", "~"+arena.Size(p.ContextBytes), "the driver's own, on top of the total")
	}
	fmt.Fprintf(table, "\n%s parameters, %s bytes a step in a slot, a microbatch of %d steps, a policy lag of about %.1f updates\n",
		humanize.Comma(int64(p.Parameters)), humanize.CommafWithDigits(p.BytesPerStep, 0), p.MicrobatchSteps, p.PolicyLag)
	fmt.Fprintf(table, "Slots hold the observation as it is: %s\n", p.Observation)
	if p.Learners > 1 {
		fmt.Fprintf(table, "The host's total is for all %d learners. Whatever is on a GPU is for each.\n", p.Learners)
	}
	if all != nil && p.DeviceBytes > 0 {
		fmt.Fprintln(table, "Whatever is on a GPU is for each member that is training.")
	}
	if p.NodesAddLag() {
		fmt.Fprintln(table, "Each node adds to the lag: one update for each batch of its envs and spare slots.")
	}
	if err := table.Flush(); err != nil {
		return err
	}
	printChoices(out, p.Choices)
	return nil
}

func printChoices(out io.Writer, choices []config.Choice) {
	if len(choices) > 0 {
		fmt.Fprintln(out, "\nThese defaults were chosen, and any of them can be set:")
	}
	for _, choice := range choices {
		fmt.Fprintf(out, "  %s\n", choice.Reason)
		for _, key := range choice.Values.Keys() {
			fmt.Fprintf(out, "    %s = %s\n", key, choice.Values.Text(key))
		}
	}
}
