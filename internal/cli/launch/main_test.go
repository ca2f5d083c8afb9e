package launch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/impala/impala"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/testkit"
)

// awkward has what bash, sbatch, HCL or YAML would take for its own.
const awkward = `it's "a" $(touch oops) ${x} %j #1; é`

// TestMain puts this binary on PATH as impala, with one more env.
func TestMain(m *testing.M) {
	envs.Register("gate", func() envs.Config { return &gate{} })
	testscript.Main(m, map[string]func(){"impala": impala.Main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testkit.Scripts(func(*testscript.Env) {}))
}

// gate is an env that lets a test say when a run ends. It pays 0 until its file says "open", and
// then 1. It fails if that says "broken".
type gate struct {
	File   string `hcl:"file"`
	Claims int    `hcl:"claims"` // bytes for the plan, which it never takes
}

// gateConfig trains slowly, and on remote actors only.
const gateConfig = `
target_return = 1
env "gate" {}
model { hidden = [4] }
actors { count = 0 }
learner {
  unroll = 10
  batch  = 2
}
cluster { listen = "127.0.0.1:0" }
metrics { every = "200ms" }
`

func (g *gate) Spec(context.Context) (envs.Spec, error) {
	spec := testkit.FlatSpec(1, 2)
	spec.BaseBytes = g.Claims
	return spec, nil
}

func (g *gate) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	return envs.Vectorize(seeds, func(*rand.Rand) (envs.Single, error) { return g, nil })
}

func (*gate) Reset(envs.Observation) error { return nil }

func (g *gate) Step(envs.Action, envs.Observation) (float32, envs.Outcome, error) {
	time.Sleep(10 * time.Millisecond)
	switch read(g.File) {
	case "open":
		return 1, envs.Terminated, nil
	case "broken":
		return 0, envs.Terminated, errors.New("the gate is broken")
	}
	return 0, envs.Terminated, nil
}

// read returns nothing for a file that is not there yet.
func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

// figures are from summary.json, or from the last line of metrics.jsonl.
type figures struct {
	Status   string
	Steps    int64
	Learners int
}

func summary(dir string) (f figures) {
	_ = json.Unmarshal([]byte(read(dir, "summary.json")), &f) // there may be none yet
	return f
}

func steps(dir string) int64 {
	var f figures
	for line := range strings.Lines(read(dir, "metrics.jsonl")) {
		_ = json.Unmarshal([]byte(line), &f) // the last may be half written
	}
	return f.Steps
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(60 * time.Second); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

var portsTaken sync.Map

// freePort returns a port that will still be free when a server opens it. It never returns one
// twice, and stays below those that the kernel hands out.
func freePort(t *testing.T) int {
	for range 100 {
		port := 20000 + rand.N(12000)
		if _, taken := portsTaken.LoadOrStore(port, true); taken {
			continue
		}
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			testkit.Must(t, l.Close())
			return port
		}
	}
	t.Fatal("found no free port on loopback")
	return 0
}

// site is a folder and an environment in which to run programs.
type site struct {
	t   *testing.T
	dir string
	env []string
}

// newSite keeps any real cluster that this machine belongs to out of reach.
func newSite(t *testing.T) *site {
	dir, err := os.MkdirTemp("", "site") //nolint:usetesting // t.TempDir is too long for a socket's path
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	return &site{t: t, dir: dir, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// try returns a program's standard output. The error has its standard error.
func (s *site) try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second) // it serves clean-ups too
	defer cancel()
	output, err := s.command(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s %q: %w: %s", program, args, err, exit.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

func (s *site) run(program string, args ...string) string {
	s.t.Helper()
	output, err := s.try(program, args...)
	testkit.Must(s.t, err)
	return output
}

func (s *site) refuses(because, program string, args ...string) {
	s.t.Helper()
	if _, err := s.try(program, args...); err == nil || !strings.Contains(err.Error(), because) {
		s.t.Fatalf("got the error %v, want one with %q", err, because)
	}
}

// serve runs a program until the test ends, and shows what it printed if the test fails.
func (s *site) serve(program string, args ...string) *child.Process {
	var printed strings.Builder
	p, err := child.Start(s.command(context.Background(), program, args...), child.Options{
		Group: true, Line: func(line string) { printed.WriteString(line + "\n") },
	})
	testkit.Must(s.t, err)
	s.t.Cleanup(func() {
		select {
		case <-p.Exited():
		default:
			_ = syscall.Kill(p.PID(), syscall.SIGTERM) // it may end at this moment
		}
		_ = p.Stop(2 * time.Second) // it says only how it was stopped
		if text := printed.String(); s.t.Failed() {
			s.t.Logf("%s printed:\n%s", program, text[max(0, len(text)-3000):])
		}
	})
	return p
}
