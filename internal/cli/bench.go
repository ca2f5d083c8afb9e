package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/impala/impala/bench"
	"github.com/impala/impala/internal/envkit/python"
)

// suiteGames range from a flat screen to a busy one. mk/peers.mk has the same.
var suiteGames = []string{"pong", "breakout", "seaquest", "ms_pacman", "beam_rider", "enduro"}

func benchCommand() *cobra.Command {
	var flags configFlags
	var options bench.SuiteOptions
	var gigabits float64
	var sweep, suite, asJSON bool
	cmd := &cobra.Command{
		Use:   "bench [-c FILE]",
		Short: "Measure a config's speed against this machine's ceiling",
		Example: `  impala bench -c atari.hcl
  impala bench -c atari.hcl --sweep   # finds the best actors.count and actors.envs
  impala bench --suite                # six Atari games, each with a trained policy`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if options.Repeats < 1 || options.Duration <= 0 {
				return errors.New("--repeats and --duration must be above 0")
			}
			if !(gigabits >= 1e-6 && gigabits <= 1e6) || options.Link.Delay <= 0 {
				return errors.New("--link-speed must be from 1e-6 to 1e6, and --link-delay above 0")
			}
			options.Link.BitsPerSecond = 1e9 * gigabits
			if suite {
				return errors.Join(checkSuite(options, flags.overrides), cmd.Flags().Set("config", cmp.Or(flags.path, "atari-throughput.hcl")))
			}
			return errors.Join(refuseSuiteFlags(cmd), cmd.Flags().Set("config", cmp.Or(flags.path, "cartpole.hcl")))
		},
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) error {
			c, err := flags.load(ctx)
			if err != nil {
				return err
			}
			var result interface{ Print(io.Writer) error }
			switch {
			case sweep:
				result, err = bench.Search(ctx, c, options.Options)
			case suite:
				options.Policies = python.ExpandHome(options.Policies)
				result, err = bench.MeasureSuite(ctx, c, options)
			default:
				result, err = bench.Measure(ctx, c, options.Options)
			}
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(out, result)
			}
			return result.Print(out)
		}),
	}
	flags.register(cmd)
	cmd.Flags().Lookup("config").DefValue = "cartpole.hcl"
	cmd.Flags().IntVar(&options.Repeats, "repeats", 3, "train afresh `N` times")
	cmd.Flags().DurationVar(&options.Duration, "duration", 5*time.Second, "how long to measure each repeat, after its warm-up")
	cmd.Flags().Float64Var(&gigabits, "link-speed", 10, "predict a cluster whose links carry so many `GBIT` a second")
	cmd.Flags().DurationVar(&options.Link.Delay, "link-delay", 100*time.Microsecond, "and have this `DELAY` in each direction")
	cmd.Flags().BoolVar(&sweep, "sweep", false, "try other numbers of actors and envs, and name the best")
	cmd.Flags().BoolVar(&suite, "suite", false, "measure several Atari games in turns, by default with atari-throughput.hcl")
	cmd.Flags().StringSliceVar(&options.Games, "games", suiteGames, "the suite's games, as `NAME,...`")
	cmd.Flags().Int64Var(&options.TrainSteps, "train-steps", 100_000, "train each game's policy for `N` steps before the suite measures it")
	cmd.Flags().StringVar(&options.Policies, "policies", "", "keep the suite's policies in `DIR`, and reuse those that are there")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("sweep", "suite")
	return cmd
}

// refuseSuiteFlags is for a bench that is not of the suite.
func refuseSuiteFlags(cmd *cobra.Command) error {
	for _, name := range []string{"games", "train-steps", "policies"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs --suite", name)
		}
	}
	return nil
}

func checkSuite(options bench.SuiteOptions, overrides []string) error {
	switch {
	case len(options.Games) == 0:
		return errors.New("--games must name a game")
	case options.TrainSteps < 0:
		return errors.New("--train-steps must be 0 or more")
	case slices.ContainsFunc(overrides, func(o string) bool { return strings.HasPrefix(o, "env.game=") }):
		return errors.New("the suite sets env.game itself, so name its games with --games")
	}
	return nil
}
