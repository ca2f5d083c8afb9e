// Package runtest resolves the shipped configs for tests, on a host that is the same on every machine.
package runtest

import (
	"io/fs"
	"testing"

	"github.com/impala/impala/configs"
	_ "github.com/impala/impala/envs/atari" // the envs of the configs that tests use
	_ "github.com/impala/impala/envs/cartpole"
	_ "github.com/impala/impala/envs/catch"
	_ "github.com/impala/impala/envs/synthetic"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/testkit"
)

// Host returns a host with so many CPUs, plenty of memory and no GPU.
func Host(cpus int) run.Host {
	return run.Host{CPUs: cpus, Memory: host.Limit{Bytes: 64 << 30, Source: "the test"}}
}

// Config loads a shipped config.
func Config(t testing.TB, name string, overrides ...string) *config.Config {
	t.Helper()
	text, err := fs.ReadFile(configs.FS, name)
	testkit.Must(t, err)
	c, err := config.Load(config.Source{Name: name, Text: text}, overrides)
	testkit.Must(t, err)
	return c
}

// Spec resolves a shipped config, whose env is in Go, for two CPUs.
func Spec(t testing.TB, name string, overrides ...string) *run.Spec {
	t.Helper()
	spec, err := run.ProbeEnv(t.Context(), Config(t, name, overrides...), Host(2))
	testkit.Must(t, err)
	return spec
}

// Atari resolves atari-throughput.hcl for two CPUs, with no need of the emulator.
func Atari(t testing.TB, overrides ...string) *run.Spec {
	t.Helper()
	spec, err := run.Resolve(Config(t, "atari-throughput.hcl", overrides...), []run.Task{{Raw: testkit.Atari}}, Host(2))
	testkit.Must(t, err)
	return spec
}
