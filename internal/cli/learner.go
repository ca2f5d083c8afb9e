package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/reconnect"
	"github.com/impala/impala/internal/run/train"
)

func learnerCommand() *cobra.Command {
	var options reconnect.Options
	var overrides []string
	cmd := &cobra.Command{
		Use:   "learner --join FILE",
		Short: "Be a further learner of a run on another host, until it has finished",
		Example: `  impala train -c atari-throughput.hcl --set learner.count=2 --set cluster.listen=0.0.0.0:7100 --out runs/pong
  impala learner --join runs/pong/join.json   # on the other host`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			own := config.LearnersOwnKeys()
			for _, override := range overrides {
				if key, _, _ := strings.Cut(override, "="); !slices.Contains(own, strings.TrimSpace(key)) {
					return fmt.Errorf("--set %s: the first learner's config decides that; each learner may have its own %s", override, strings.Join(own, ", "))
				}
			}
			return checkJoinFlags(cmd, &options)
		},
		RunE: action(func(ctx context.Context, _ io.Writer, _ []string) error { return train.Join(ctx, options, overrides) }),
	}
	registerJoinFlags(cmd, &options)
	cmd.Flags().StringArrayVar(&overrides, "set", nil, "change a setting of this learner's host, as `KEY=VALUE`, such as learner.device=cuda:1; may be repeated")
	return cmd
}
