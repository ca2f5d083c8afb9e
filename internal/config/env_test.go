package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/envkit/preprocess"
	"github.com/impala/impala/internal/testkit"
)

// arcade has a setting of its own with the name of an option.
type arcade struct {
	envs.Config
	FrameSkip int `hcl:"frame_skip"`
}

func init() { envs.Register("arcade", func() envs.Config { return &arcade{FrameSkip: 4} }) }

func TestOptionsReachEveryProcess(t *testing.T) {
	c := mustLoad(t, minimal, "env.time_limit=9", "env.frame_skip=2", `env.drop=["a.b"]`, "env.grey=true", "env.resize=[3,4]", "env.frame_stack=5", "env.normalize=true")
	want := preprocess.Options{TimeLimit: 9, FrameSkip: 2, Drop: []string{"a.b"}, Grey: true, Resize: []int{3, 4}, FrameStack: 5, Normalize: true}
	for _, render := range []func() (string, error){c.Render, c.RenderForCluster, c.RenderForNode, c.RenderEnv} {
		text, err := render()
		testkit.Must(t, err)
		if got := mustLoad(t, text).Env.Options; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v from\n%s", got, text)
		}
	}
}

func TestAFamilysOwnKeyWinsOverAnOption(t *testing.T) {
	c := mustLoad(t, rendered(t, mustLoad(t, `env "arcade" { frame_skip = 3 }`)))
	if own := c.Env.Settings.(*arcade).FrameSkip; own != 3 || c.Env.FrameSkip != 1 {
		t.Errorf("the family skips %d and the option %d", own, c.Env.FrameSkip)
	}
}

func TestAMisplacedOptionIsPointedToItsBlock(t *testing.T) {
	for override, want := range map[string]string{
		"env.reward_clip=1":    `"algorithm.reward_clip"`,
		"env.reward_scale=0.1": `"algorithm.reward_scale"`,
		"model.frame_stack=4":  `"env.frame_stack"`,
		"normalize=true":       `"env.normalize"`,
		"env.gray=true":        `"grey"`,
	} {
		if _, err := load(minimal, override); !strings.HasSuffix(fmt.Sprint(err), "did you mean "+want+"?") {
			t.Errorf("%s gives %v", override, err)
		}
	}
}

func TestATargetIsDroppedOnlyWithTheEnvThatItWasFor(t *testing.T) {
	const text = "target_return = 5\n" + minimal
	for overrides, kept := range map[string]bool{"": true, "env.size=9": true, "env=room": false, "env=room target_return=5": true} {
		c := mustLoad(t, text, strings.Fields(overrides)...)
		if (c.TargetReturn != nil) != kept || (c.Warnings() == nil) != kept {
			t.Errorf("with %q the target is %v, and the warnings are %q", overrides, c.TargetReturn, c.Warnings())
		}
	}
}

func TestAPeriodIsStepsOrTime(t *testing.T) {
	for text, want := range map[string]Period{
		"10m": {Time: 10 * time.Minute}, "10M": {Steps: 10e6}, "1e5": {Steps: 1e5}, "50k": {Steps: 50e3}, "1_000": {Steps: 1e3}, "2d": {Time: 48 * time.Hour},
	} {
		c := mustLoad(t, minimal, "checkpoint.every="+text)
		rendered, err := c.Render()
		testkit.Must(t, err)
		if again := mustLoad(t, rendered); c.Checkpoint.Every != want || again.Checkpoint.Every != want {
			t.Errorf("%s is %v, and then %v", text, c.Checkpoint.Every, again.Checkpoint.Every)
		}
	}
	for _, text := range []string{"0", "-5", "1.5", "1e30", "soon", "1,000"} {
		if _, err := Load(Source{Text: []byte(minimal)}, []string{"checkpoint.every=" + text}); err == nil || !strings.Contains(err.Error(), "checkpoint.every must be") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
