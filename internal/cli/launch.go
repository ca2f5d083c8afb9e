package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/cli/launch"
	"github.com/impala/impala/internal/config/hclbind"
)

func launchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "launch slurm|kubernetes",
		Short: "Train on a cluster, through its scheduler",
		Example: `  impala launch slurm -c atari-throughput.hcl --actor-nodes 4 --time 8h
  impala launch kubernetes -c atari-throughput.hcl --image IMAGE | kubectl apply -f -`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a scheduler: slurm or kubernetes")
			}
			return fmt.Errorf("unknown scheduler %q; %s", args[0], suggest.Hint(args[0], []string{"slurm", "kubernetes"}))
		},
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}, // the scheduler's name is the first mistake
	}
	cmd.AddCommand(slurmCommand(), kubernetesCommand())
	return cmd
}

func slurmCommand() *cobra.Command {
	var flags configFlags
	var s launch.Slurm
	cmd := &cobra.Command{
		Use:   "slurm -c FILE",
		Short: "Write an sbatch script for a learner and its actor nodes, and submit it",
		Example: `  impala launch slurm -c atari-throughput.hcl --actor-nodes 4 --cpus 16 --time 8h --dry-run
  impala launch slurm -c atari-throughput.hcl --gpus 1 --partition gpu --actor-partition cpu --seeds 1,2,3`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			return errors.Join(checkResume(s.Resume, s.Out), checkWheels(s.Wheels))
		},
		RunE: action(func(ctx context.Context, out io.Writer, _ []string) (err error) {
			s.Overrides = flags.overrides
			s.Source, err = flags.source(ctx)
			if err != nil {
				return err
			}
			return s.Launch(ctx, out)
		}),
	}
	flags.register(cmd)
	registerRequest(cmd, &s.Request)
	registerSlurm(cmd, &s)
	f := cmd.Flags()
	f.StringVar(&s.Out, "out", "", "the run's folder `DIR`, which every node must see (default: a new one under runs/)")
	f.BoolVar(&s.Resume, "resume", false, "continue the run in --out, or start it if there is none")
	f.StringVar(&s.ActorPartition, "actor-partition", "", "another `PARTITION` for the actor nodes")
	f.StringArrayVar(&s.LearnerDirectives, "learner-directive", nil, "an `OPTION` for the learner's node alone")
	f.StringArrayVar(&s.ActorDirectives, "actor-directive", nil, "an `OPTION` for the actor nodes alone")
	return cmd
}

// registerSlurm adds the flags that a run and a sweep both have.
func registerSlurm(cmd *cobra.Command, s *launch.Slurm) {
	registerAllowances(cmd, &s.Request)
	f := cmd.Flags()
	f.Func("gpus", "ask for `[TYPE:]N` GPUs for each learner, such as 1 or a100:1", func(text string) (err error) {
		colon := strings.LastIndex(text, ":")
		s.GPUs, err = strconv.Atoi(text[colon+1:])
		if err != nil {
			return errors.New("must be a number, or a type and a number such as a100:1")
		}
		s.GPUType = text[:max(colon, 0)]
		return nil
	})
	f.BoolVar(&s.DryRun, "dry-run", false, "print the script, and submit nothing")
	f.StringVar(&s.Name, "name", "", "the job's `NAME` (default: impala and the env)")
	f.StringVar(&s.Partition, "partition", "", "the job's `PARTITION`")
	f.StringVar(&s.Account, "account", "", "the `ACCOUNT` to charge")
	f.StringVar(&s.Time, "time", "", "the `LIMIT` of each start, such as 8h or 1-00:00:00; the job is requeued until the run is done")
	f.StringArrayVar(&s.Directives, "directive", nil, "a further `OPTION` of sbatch, such as --directive=--qos=high; may be repeated")
	f.StringVar(&s.Binary, "binary", "", "the `PATH` of the impala that the job runs (default: this one)")
	f.StringVar(&s.Wheels, "wheels", "", "set up the env from the wheels in `DIR`, not from the network")
}

func kubernetesCommand() *cobra.Command {
	var flags configFlags
	var k launch.Kubernetes
	cmd := &cobra.Command{
		Use:     "kubernetes -c FILE",
		Short:   "Print manifests for a learner and its actor pods",
		Example: "  impala launch kubernetes -c atari-throughput.hcl --image registry.example.com/impala:v1 --actor-nodes 4 | kubectl apply -f -",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = action(func(ctx context.Context, out io.Writer, _ []string) (err error) {
		k.Overrides = flags.overrides
		k.Source, err = flags.source(ctx)
		if err != nil {
			return err
		}
		warnOfDefaultImage(ctx, cmd, k.Image)
		return k.Print(ctx, out)
	})
	flags.register(cmd)
	registerRequest(cmd, &k.Request)
	registerKubernetes(cmd, &k)
	return cmd
}

func warnOfDefaultImage(ctx context.Context, cmd *cobra.Command, image string) {
	if !cmd.Flags().Changed("image") {
		hclog.FromContext(ctx).Warn("without --image, the cluster's nodes must already have this one", "image", image)
	}
}

// registerKubernetes adds the flags that a run and a sweep both have.
func registerKubernetes(cmd *cobra.Command, k *launch.Kubernetes) {
	registerAllowances(cmd, &k.Request)
	f := cmd.Flags()
	f.IntVar(&k.GPUs, "gpus", 0, "ask for `N` NVIDIA GPUs for each learner's pod")
	f.StringVar(&k.Image, "image", "impala:dev", "the `IMAGE`, as the Dockerfile builds it")
	f.StringVar(&k.Name, "name", "", "the `NAME` of its objects; one whose volume is there is resumed (default: impala, the env and the time)")
	f.StringVar(&k.Namespace, "namespace", "", "the `NAMESPACE` (default: kubectl's)")
	f.StringVar(&k.StorageClass, "storage-class", "", "the volume's `CLASS` (default: the cluster's)")
	f.Func("storage", "the volume's `SIZE` (default: enough for the checkpoints and the metrics)", sizeInto(&k.Storage))
}

func registerRequest(cmd *cobra.Command, r *launch.Request) {
	f := cmd.Flags()
	f.IntVar(&r.ActorNodes, "actor-nodes", 1, "run actors on `N` nodes besides the learners'")
	f.IntVar(&r.CPUs, "cpus", launch.DefaultCPUs, "ask for `N` CPUs on each node")
	f.IntVar(&r.ActorCPUs, "actor-cpus", 0, "ask for `N` CPUs on each actor node (default: --cpus)")
	f.Int64SliceVar(&r.Seeds, "seeds", nil, "make a run for each seed in `LIST`, such as 1,2,3")
}

func registerAllowances(cmd *cobra.Command, r *launch.Request) {
	f := cmd.Flags()
	f.Func("extra-memory", "ask for this `SIZE` on each node beyond its plan and the headroom, such as 2GiB", sizeInto(&r.ExtraMemory))
	f.DurationVar(&r.Grace, "grace", 2*time.Minute, "the `TIME` that a run gets to save before it is stopped")
}

// sizeInto parses a flag's size as a config's is parsed.
func sizeInto(bytes *int) func(string) error {
	return func(text string) error {
		n, err := hclbind.ParseBytes(text)
		if err != nil || n < 0 || n >= arena.Huge {
			return errors.New("must be a size such as 512MiB or 2GB")
		}
		*bytes = int(n)
		return nil
	}
}
