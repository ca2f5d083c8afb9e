package export_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/testkit"
)

// latch is a door that opens once both of its handles have been tried. They look the same, so a greedy policy tries only one.
type latch struct {
	Reward float32 `hcl:"reward"` // for opening it
	Fault  string  `hcl:"fault"`
	tried  [2]bool
}

func (*latch) Spec(context.Context) (envs.Spec, error) { return testkit.FlatSpec(1, 2), nil }

func (l *latch) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	if l.Fault == "absent" {
		return nil, errors.New("there is no door here")
	}
	return envs.Vectorize(seeds, func(*rand.Rand) (envs.Single, error) { return &latch{Reward: l.Reward, Fault: l.Fault}, nil })
}

func (l *latch) Reset(obs envs.Observation) error {
	clear(obs[0])
	l.tried = [2]bool{}
	return nil
}

func (l *latch) Step(a envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	if l.Fault == "slow" {
		time.Sleep(time.Hour)
	}
	clear(obs[0])
	l.tried[a.Choices[0]] = true
	if l.tried[0] && l.tried[1] {
		return l.Reward, envs.Terminated, nil
	}
	return 0, envs.Continue, nil
}

func TestAnExportScoresBothModes(t *testing.T) {
	t.Parallel()
	r := train(t, filepath.Join(t.TempDir(), "latch"), "latch", "env.reward=1", "env.time_limit=30")
	const exported, greedy, sampled = `\Aexported .*onnxruntime\n`, `greedy, as Policy\(\) acts: `, `sampled, as Policy\(greedy=False\) acts: `
	const unscored = exported + greedy + "not scored\n" + sampled + "not scored\n"
	for name, c := range map[string]struct {
		args        []string
		stdout, log string
	}{
		"greedy fails": {nil, exported + greedy + "mean return 0 over 20 episodes.*\n" + sampled + "mean return 1 over 20", `WARN.*far below.*greedy=0 sampled=1 .*greedy=False`},
		"tiny costs":   {[]string{"--set=env.reward=-1e-9"}, sampled + "mean return -1e-09", "WARN.*far above"},
		"both alike":   {[]string{"--set=env.reward=0", "--episodes=7"}, sampled + "mean return 0 over 7", `\A\z`},
		"one task":     {[]string{"--set=env.tasks={a={reward=0}, b={}}"}, "task a, " + sampled + "mean return 0 .*\ntask b, greedy", `\A.*WARN.*far below.*task=b.*\n\z`},
		"skipped":      {[]string{"--episodes=0", "--set=env.fault=absent"}, exported + `\z`, `\A\z`},
		"stuck":        {[]string{"--set=env.time_limit=0", "--timeout=2s"}, greedy + "not scored\n" + sampled + "mean return 1", "WARN.*may be stuck"},
		"slow":         {[]string{"--set=env.fault=slow", "--timeout=300ms"}, unscored, `\A.*INFO.*has run out.*raise --timeout.*\n\z`},
		"absent":       {[]string{"--set=env.fault=absent"}, unscored, "WARN.*could not be played.*no door here"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var log bytes.Buffer
			cmd := exec.CommandContext(t.Context(), "impala", append([]string{"export", r.dir, "-o", t.TempDir()}, c.args...)...)
			cmd.Stderr = &log
			stdout, err := cmd.Output()
			if err != nil || !regexp.MustCompile(c.stdout).Match(stdout) || !regexp.MustCompile(c.log).Match(log.Bytes()) {
				t.Errorf("got %v, with\n%s\n%s", err, stdout, &log)
			}
		})
	}
}
