package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/configs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/saved"
)

// maxConfigBytes keeps a wrong path, such as a checkpoint's, from being parsed.
const maxConfigBytes = 1 << 20

// maxConfigTokens bounds the parser's memory, which is a few hundred bytes for each.
const maxConfigTokens = 120_000

var tokenPattern = regexp.MustCompile(`[\w.]+|[^ \t\r\x00]`)

// configFlags are -c and --set.
type configFlags struct {
	path      string
	overrides []string
}

func (f *configFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "config", "c", "", "the config `FILE`, or the name of a shipped one, such as atari.hcl")
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
	registerOverrides(cmd, &f.overrides)
}

func registerOverrides(cmd *cobra.Command, overrides *[]string) {
	cmd.Flags().StringArrayVar(overrides, "set", nil, "change a setting, as `KEY=VALUE`, such as learner.batch=16; may be repeated")
}

// source reads the config's text.
func (f *configFlags) source(ctx context.Context) (config.Source, error) {
	assignment, err := driver.OwnAssignment()
	if err != nil {
		return config.Source{}, err
	}
	if assignment != nil {
		return assignment.Source, nil
	}
	f.path = python.ExpandHome(f.path) // a shell leaves --config=~/a.hcl as it is
	text, err := readConfig(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = fs.ReadFile(configs.FS, f.path)
		if err == nil {
			hclog.FromContext(ctx).Info("there is no such file here, so using the shipped config", "name", f.path)
		} else {
			err = fmt.Errorf("there is no such file or shipped config; %s", suggest.Hint(f.path, configs.Names()))
		}
	}
	if err != nil {
		return config.Source{}, config.Problems{{Place: f.path, Message: err.Error()}}
	}
	return config.Source{Name: f.path, Text: text}, nil
}

func (f *configFlags) load(ctx context.Context) (*config.Config, error) {
	source, err := f.source(ctx)
	if err != nil {
		return nil, err
	}
	return config.Load(source, f.overrides)
}

// spec loads the config and resolves it for this machine. resumed is the folder of the run to continue, if there is one.
func (f *configFlags) spec(ctx context.Context, resumed string) (*run.Spec, error) {
	c, err := f.load(ctx)
	if err != nil {
		return nil, err
	}
	return resolve(ctx, c, resumed)
}

func resolve(ctx context.Context, c *config.Config, resumed string) (*run.Spec, error) {
	c, err := saved.Inherit(c, resumed)
	if err != nil {
		return nil, err
	}
	spec, err := run.Probe(ctx, c, run.LocalHost())
	if err != nil {
		return nil, err
	}
	assignment, err := driver.OwnAssignment()
	return assignment.Shorten(plan.Fit(spec)), err
}

func readConfig(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if len(text) > maxConfigBytes {
		return nil, errors.New("the file is over 1 MiB, which is too large for a config")
	}
	if len(tokenPattern.FindAllIndex(text, maxConfigTokens+1)) > maxConfigTokens {
		return nil, fmt.Errorf("the file has over %d words, marks and lines, which is too many for a config", maxConfigTokens)
	}
	return text, err
}
