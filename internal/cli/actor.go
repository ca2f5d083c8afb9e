package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/node"
	"github.com/impala/impala/internal/run/reconnect"
)

func actorCommand() *cobra.Command {
	var options node.Options
	var python, inference string
	cmd := &cobra.Command{
		Use:   "actor --join FILE",
		Short: "Act for a learner on another host, until its run has finished",
		Example: `  impala train -c atari-throughput.hcl --set cluster.listen=0.0.0.0:7100 --out runs/pong
  impala actor --join runs/pong/join.json   # on each other host`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("count") && options.Actors < 1 {
				return errors.New("--count must be at least 1")
			}
			if cmd.Flags().Changed("python") {
				options.Overrides = append(options.Overrides, `env.python="`+python+`"`)
			}
			if cmd.Flags().Changed("inference") {
				if !slices.Contains([]string{config.Local, config.Server, config.Auto}, inference) {
					return fmt.Errorf("--inference must be local, server or auto, not %q", inference)
				}
				options.Overrides = append(options.Overrides, "actors.inference="+inference)
			}
			return checkJoinFlags(cmd, &options.Options)
		},
		RunE: action(func(ctx context.Context, _ io.Writer, _ []string) error {
			return node.Join(ctx, options)
		}),
	}
	cmd.Flags().IntVar(&options.Actors, "count", 0, "start `N` actor processes (default: to fit the usable CPUs and the batch)")
	cmd.Flags().StringVar(&python, "python", "", "the env's Python on this host, as a `PATH`, in the place of the config's")
	cmd.Flags().StringVar(&inference, "inference", "", "run the policy in the `PLACE` local, server, or auto for a server if this host has a GPU (default: the config's)")
	registerJoinFlags(cmd, &options.Options)
	return cmd
}

func registerJoinFlags(cmd *cobra.Command, o *reconnect.Options) {
	cmd.Flags().StringVar(&o.File, "join", "", "the `FILE` join.json from the run's folder, or a copy of it")
	cobra.CheckErr(cmd.MarkFlagRequired("join"))
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 5*time.Minute, "give up after this long without a learner; if given, also wait this long for FILE to appear")
}

func checkJoinFlags(cmd *cobra.Command, o *reconnect.Options) error {
	if o.Timeout <= 0 {
		return errors.New("--timeout must be above 0")
	}
	o.FileTimeout = reconnect.DefaultFileTimeout
	if cmd.Flags().Changed("timeout") {
		o.FileTimeout = o.Timeout
	}
	return nil
}
