package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/cli/launch"
	"github.com/impala/impala/internal/cli/progress"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/sweep"
)

func slurmSweepCommand() *cobra.Command {
	var flags gridFlags
	var s launch.Slurm
	cmd := &cobra.Command{
		Use:     "slurm -c FILE --out DIR",
		Short:   "Submit a sweep as a job array, with a task for each run",
		Example: "  impala sweep slurm -c atari.hcl --vary env.game=pong,breakout --seeds 3 --cpus 16 --time 8h --out runs/games",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return errors.Join(checkOut(s.Out), checkWheels(s.Wheels)) },
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) error {
			request, err := flags.read(ctx)
			if err != nil {
				return err
			}
			return s.LaunchSweep(ctx, launch.Sweep{Request: request, AtOnce: flags.atOnce}, out)
		}),
	}
	flags.register(cmd, fmt.Sprint(launch.DefaultCPUs))
	registerSweepFolder(cmd, &s.Out, &s.Resume)
	registerSlurm(cmd, &s)
	return cmd
}

func kubernetesSweepCommand() *cobra.Command {
	var flags gridFlags
	var k launch.Kubernetes
	cmd := &cobra.Command{
		Use:     "kubernetes -c FILE",
		Short:   "Print manifests for a sweep, with a pod for each run",
		Example: "  impala sweep kubernetes -c atari.hcl --vary env.game=pong,breakout --seeds 3 --image IMAGE --name games | kubectl apply -f -",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = action(func(ctx context.Context, out io.Writer, _ []string) error {
		request, err := flags.read(ctx)
		if err != nil {
			return err
		}
		warnOfDefaultImage(ctx, cmd, k.Image)
		return k.PrintSweep(ctx, launch.Sweep{Request: request, AtOnce: flags.atOnce}, out)
	})
	flags.register(cmd, fmt.Sprint(launch.DefaultCPUs))
	registerKubernetes(cmd, &k)
	return cmd
}

// sweepTaskCommand is what a scheduler runs for each of a sweep's runs.
func sweepTaskCommand(display *progress.Display) *cobra.Command {
	var file, dir string
	var number int
	cmd := &cobra.Command{
		Use:     "task",
		Hidden:  true,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return checkOut(dir) },
		RunE: action(func(ctx context.Context, _ io.Writer, _ []string) error {
			grid, err := readTaskGrid(file)
			if err != nil {
				return err
			}
			if number < 0 || number >= grid.Len() {
				return config.Problems{{Place: "--index", Message: fmt.Sprintf("must be from 0 to %d, not %d", grid.Len()-1, number)}}
			}
			return runTask(ctx, display, grid, dir, number)
		}),
	}
	cmd.Flags().StringVar(&file, "request", "", "the `FILE` that has the sweep (default: standard input)")
	cmd.Flags().StringVar(&dir, "out", "", "the sweep's folder `DIR`")
	cmd.Flags().IntVar(&number, "index", 0, "the run's number `N`")
	return cmd
}

func readTaskGrid(path string) (_ *sweep.Grid, err error) {
	file := os.Stdin
	if path != "" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	var request sweep.Request
	if err := json.NewDecoder(file).Decode(&request); err != nil {
		return nil, config.Problems{{Place: file.Name(), Message: "it is not a sweep's request: " + err.Error()}}
	}
	return request.Expand()
}

func runTask(ctx context.Context, display *progress.Display, grid *sweep.Grid, dir string, number int) error {
	s, err := sweep.OpenAsTask(dir, grid)
	if err != nil {
		return err
	}
	defer s.Close()
	log, numbers := hclog.FromContext(ctx), []int{number}
	if r := s.Result(number); r.Finished() {
		log.Info("the run has finished already", "run", r.Folder)
		return nil
	}
	h := run.LocalHost()
	h.CPUs = max(grid.CPUs, 1) // A node may show more than it has given.
	p, err := grid.NewPlan(ctx, numbers, driver.Options{Host: h, CPUs: h.CPUs})
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, s.Refuse(number, err))
	} else if err != nil {
		return err
	}
	log.Info("resources", p.LogValues()...)
	err = trainSweep(ctx, display, s, p)
	return errors.Join(err, whyUnfinished(ctx, s, numbers))
}
