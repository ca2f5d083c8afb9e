package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/run/version"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show this build's version and features",
		Example: `  impala version
  impala version --json`,
		Args: cobra.NoArgs,
		RunE: action(func(_ context.Context, out io.Writer, _ []string) error {
			if asJSON {
				return printJSON(out, version.Current())
			}
			return printBuild(out, version.Current())
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printBuild(out io.Writer, b version.Build) error {
	gpu := "no; docs/install.md has the GPU build"
	if b.GPU {
		gpu = "CUDA; `impala doctor` looks for a device"
	}
	text := "impala " + b.Version + "\n"
	for _, row := range [][2]string{
		{"commit", b.Commit},
		{"Go", b.Go},
		{"platform", b.Platform},
		{"CPU kernels", b.Kernels},
		{"GPU", gpu},
		{"checkpoints", fmt.Sprint("format ", b.Checkpoint)},
		{"protocol", b.Protocol},
		{"envs", strings.Join(b.Envs, ", ")},
	} {
		if row[1] != "" {
			text += fmt.Sprintf("%-13s%s\n", row[0], row[1])
		}
	}
	_, err := io.WriteString(out, text)
	return err
}
