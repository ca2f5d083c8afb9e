package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/testkit"
)

type maze struct {
	envs.Config
	Name    string             `hcl:"name"`
	Size    int                `hcl:"size" range:"[2,64]"`
	Rewards map[string]float32 `hcl:"rewards"`
}

type room struct {
	envs.Config
	Size int `hcl:"size"`
}

func init() {
	envs.Register("maze", func() envs.Config { return &maze{Size: 8} })
	envs.Register("room", func() envs.Config { return &room{} })
}

const minimal = "env \"maze\" {}\n"

func load(text string, overrides ...string) (*Config, error) {
	return Load(Source{Name: "run.hcl", Text: []byte(text)}, overrides)
}

func mustLoad(t *testing.T, text string, overrides ...string) *Config {
	t.Helper()
	c, err := load(text, overrides...)
	testkit.Must(t, err)
	return c
}

func rendered(t *testing.T, c *Config) string {
	text, err := c.Render()
	testkit.Must(t, err)
	return text
}

func TestEveryMistakeIsReportedAtOnceInOrder(t *testing.T) {
	_, err := load(`stepz = 5
env "maze" {
  size = 1
  name = pong
}
learner {
  batch    = 2.5
  discount = 0.9
}
optimiser "adam" {}
model { torso = "natur" }
memory { limit = 5 }
`, "learner.unroll=0")
	want := `there are 9 mistakes:
  run.hcl:1: unknown setting "stepz"; did you mean "steps"?
  run.hcl:3: env.size must be at least 2 and at most 64, not 1
  run.hcl:4: env.name must be a string, not the bare word pong; write "pong", with the quotes
  run.hcl:7: learner.batch must be a whole number, not 2.5
  run.hcl:8: unknown setting "learner.discount"; did you mean "algorithm.discount"?
  run.hcl:10: unknown block "optimiser"; did you mean "optimizer"?
  run.hcl:11: model.torso: there is no torso "natur"; did you mean "nature"? (a gorgonia model needs the program that registers it)
  run.hcl:12: memory.limit must be a size such as "512MiB" or "2GB", not 5
  --set learner.unroll=0: learner.unroll must be at least 1 and at most 1048576, not 0`
	if fmt.Sprint(err) != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestMistakesInAFile(t *testing.T) {
	for text, want := range map[string]string{
		"":                                              `run.hcl: there must be a block env "KIND" {}`,
		`env "mase" {}`:                                 `did you mean "maze"?`,
		"env \"maze\" {\n":                              "run.hcl:1: Unclosed configuration block",
		minimal + minimal:                               "run.hcl:2: a second env block; the first is at run.hcl:1",
		minimal + `learner "fast" {}`:                   "takes no label",
		minimal + "learner {\n  model {}\n}":            "blocks do not nest",
		minimal + "learner { seed = 1 }":                "outside all blocks",
		minimal + "learner = 1":                         "it is a block",
		minimal + "steps = null":                        "must be a whole number, not null",
		minimal + "steps = 1e999":                       "steps cannot be as large as",
		minimal + "target_return = 1/0":                 "must be a number",
		minimal + "steps = max(1, 2)":                   "must be a plain value",
		minimal + `optimizer "rmsprop" { beta1 = 0.5 }`: `unknown setting "optimizer.beta1"`,
		minimal + "model { hidden = [4, 0] }":           "is a list whose items must be at least 1",
		minimal + "model { hidden = [4, null] }":        "must be a list",
	} {
		if _, err := load(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestMistakesInAnOverride(t *testing.T) {
	for override, want := range map[string]string{
		"steps":                  "write KEY=VALUE",
		"steps=":                 `must be a whole number, not ""`,
		"steps=lots":             `must be a whole number, not "lots"`,
		"target_return=NaN":      "must be a number",
		"target_return=Inf":      "must be a number",
		"model.hidden={a=1}":     "not a map",
		"lerner.batch=1":         `did you mean "learner"?`,
		"batch=4":                `did you mean "learner.batch"?`,
		"optimizer=sgd":          "choose from rmsprop, adam",
		"optimizer.decay=1":      "below 1",
		"memory.limit=1,5GB":     "must be a size",
		"memory.limit=2000":      "must be a size",
		"memory.limit=15EiB":     "must be a size",
		"duration=-1h":           "must be a duration",
		"checkpoint.every=0s":    "that is above 0",
		"learner.device=gpu":     `or one like "cuda:1", not "gpu"`,
		"learner.device=cuda:-1": `not "cuda:-1"`,
		"learner.precision=fp16": "float32, bf16",
		"model.lstm=-1":          "at least 0",
	} {
		if _, err := load(minimal, override); !strings.Contains(fmt.Sprint(err), want) || !strings.HasPrefix(err.Error(), "--set "+override) {
			t.Errorf("%s gives %v, want %q", override, err, want)
		}
	}
}

func TestOverridesNeedNoQuotesAndTheLastWins(t *testing.T) {
	c := mustLoad(t, minimal+"steps = 5", "steps=7", "steps = 1e6", "env.name=007", "duration=1h 30m",
		"memory.limit=2 GiB", "model.hidden=[3,4]", `learner.device="cpu"`, "optimizer.anneal=false", "target_return=-10")
	got := fmt.Sprint(c.Steps, c.Duration, c.Memory.Limit, c.Model.Hidden, c.Optimizer.Anneal, *c.TargetReturn, " ", c.Learner.Device, c.Env.Settings.(*maze).Name)
	if want := "1000000 1h30m0s 2147483648 [3 4] false -10 cpu007"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAListOfWordsNeedsNoQuotesInAnOverride(t *testing.T) {
	for text, want := range map[string]string{
		`[mission]`: `["mission"]`, `mission`: `["mission"]`, `[arm.0.grip, "a b",]`: `["arm.0.grip" "a b"]`,
		`['x', 'y']`: `["x" "y"]`, `[0,none]`: `["0" "none"]`, `["a,b"]`: `["a,b"]`, `[]`: `[]`,
	} {
		if got := fmt.Sprintf("%q", mustLoad(t, minimal, "env.drop="+text).Env.Drop); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestNoneTakesBackASetting(t *testing.T) {
	for _, key := range []string{"target_return=5", "duration=1h", "init_from=run", "metrics.listen=9100", "cluster.listen=:7100"} {
		name, _, _ := strings.Cut(key, "=")
		if got, want := rendered(t, mustLoad(t, minimal, key, name+"=none")), rendered(t, mustLoad(t, minimal)); got != want {
			t.Errorf("with %s=none the config is\n%s", name, got)
		}
	}
	if c := mustLoad(t, minimal+"target_return = none"); c.TargetReturn != nil {
		t.Errorf("in a file, it gives %v", *c.TargetReturn)
	}
}

func TestChangingALabelKeepsTheSharedAttributes(t *testing.T) {
	c := mustLoad(t, "env \"maze\" {\n size = 5\n name = \"x\"\n}\noptimizer {\n learning_rate = 0.1\n decay = 0.5\n}", "optimizer=adam", "env=room")
	if o := c.Optimizer; o.Kind != Adam || o.LearningRate != 0.1 || o.Epsilon != 1e-8 || c.Env.Settings.(*room).Size != 5 {
		t.Errorf("got %+v and %+v", o, c.Env.Settings)
	}
}

func TestARenderedConfigLoadsAsItself(t *testing.T) {
	hostile := "a\"b\\c ${x} %{y}\n} ☃"
	c := mustLoad(t, minimal, "optimizer=adam", "env.name="+hostile, `env.rewards={"a b" = 0.1}`, "memory.limit=1GB",
		"model.hidden=[]", "duration=90s", "seed=9007199254740993", "algorithm.discount=0.997")
	again, err := Load(Source{Name: "config.hcl", Text: []byte(rendered(t, c))}, nil)
	testkit.Must(t, err)
	again.origin, again.places = c.origin, c.places
	if !reflect.DeepEqual(c, again) || again.Env.Settings.(*maze).Name != hostile || again.Duration != 90*time.Second {
		t.Errorf("got\n%s\nwant\n%s", rendered(t, again), rendered(t, c))
	}
}
