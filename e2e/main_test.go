package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/impala/impala"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/testkit"
)

// TestMain puts this binary on PATH as impala. Like a user's own, it has envs of its own.
func TestMain(m *testing.M) {
	envs.Register("faulty", func() envs.Config { return &faulty{Pause: 50 * time.Microsecond} })
	envs.Register("relay", func() envs.Config { return &relay{} })
	testscript.Main(m, map[string]func(){"impala": impala.Main})
}

// faulty is an env that goes wrong at its step After, or when it is opened if that is 0.
type faulty struct {
	Fault  string        `hcl:"fault" oneof:"error,panic,nan,infinite,huge,hang,spin,slow,print,leak,glut,daemon"`
	Pause  time.Duration `hcl:"pause"` // of a step that is slow, or that spins
	After  int           `hcl:"after"`
	Closed string        `hcl:"closed"` // a file to create on Close
	Cue    string        `hcl:"cue"`    // the file of a glut
	steps  int
}

var hoard [][]byte

func (*faulty) Spec(context.Context) (envs.Spec, error) { return testkit.FlatSpec(1, 2), nil }

func (f *faulty) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	return envs.Vectorize(seeds, func(*rand.Rand) (envs.Single, error) {
		instance := *f
		_, err := instance.misbehave()
		return &instance, err
	})
}

func (f *faulty) misbehave() (reward float32, err error) {
	if f.steps < f.After {
		return 0, nil
	}
	switch f.Fault {
	case "error":
		return 0, errors.New("the simulator has no licence")
	case "panic":
		panic("the simulator fell over")
	case "nan":
		return float32(math.NaN()), nil
	case "infinite":
		return float32(math.Inf(-1)), nil
	case "huge":
		return 1e30, nil
	case "hang":
		time.Sleep(time.Hour)
	case "spin":
		for start := time.Now(); time.Since(start) < f.Pause; {
			continue
		}
	case "slow":
		time.Sleep(f.Pause)
	case "leak":
		time.Sleep(5 * time.Millisecond)
		hoard = append(hoard, bytes.Repeat([]byte{1}, 128<<10))
	case "glut": // once the file is there, it starts with more than it has declared
		time.Sleep(f.Pause)
		if _, err := os.Stat(f.Cue); err == nil && f.steps == 0 {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 64<<20))
		}
	case "daemon": // it leaves a process in a session of its own
		time.Sleep(f.Pause)
		if f.steps == 0 {
			shell := exec.Command("sh", "-c", "sleep 300 &")
			shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			return 0, shell.Run()
		}
	case "print":
		fmt.Println("chatter from the env")
	}
	return 0, nil
}

func (*faulty) Reset(obs envs.Observation) error {
	envs.Values[float32](obs, 0)[0] = 1
	return nil
}

func (f *faulty) Step(_ envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	f.steps++
	reward, err := f.misbehave()
	return reward, envs.Continue, errors.Join(err, f.Reset(obs))
}

func (f *faulty) Close() error {
	if f.Closed == "" {
		return nil
	}
	return os.WriteFile(f.Closed, nil, 0o644)
}

// TestScripts gives the scripts the program in examples/go_env too, as corridor.
func TestScripts(t *testing.T) {
	tools, _ := testkit.Tools()
	examples, err := filepath.Abs("../examples")
	testkit.Must(t, err)
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", filepath.Join(bin, "corridor"), "../examples/go_env").CombinedOutput(); err != nil {
		t.Fatalf("build the example: %v\n%s", err, output)
	}
	testscript.Run(t, testkit.Scripts(func(env *testscript.Env) {
		env.Setenv("TOOLS", tools)
		env.Setenv("EXAMPLES", examples)
		env.Setenv("ENVS", filepath.Join(examples, "..", "e2e", "testdata", "envs"))
		env.Setenv("PATH", env.Getenv("PATH")+string(os.PathListSeparator)+bin)
	}))
}
