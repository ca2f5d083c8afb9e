package run

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/testkit"
)

func observing(fields ...envs.Field) envs.Spec {
	return envs.Spec{Observation: fields, Action: envs.Discrete(3)}
}

var (
	vector  = envs.Field{Name: "state", DType: envs.Float32, Shape: []int{8}}
	long    = envs.Field{Name: "scan", DType: envs.Float32, Shape: []int{20000}}
	classes = envs.Field{Name: "cell", DType: envs.Int32, Shape: []int{1}, Classes: 16}
	image   = envs.Field{Name: "camera", DType: envs.Uint8, Shape: []int{64, 64, 3}}
	spaces  = []envs.Spec{observing(vector), observing(long), observing(classes), observing(image), observing(image, vector), testkit.Atari}
)

func settingsOf(t *testing.T, s *Spec) map[string]string {
	settings, err := hclbind.Written(config.Source{Text: []byte(s.HCL)})
	testkit.Must(t, err)
	return settings
}

func TestDefaultsFollowTheSpacesAndTheBudget(t *testing.T) {
	for _, c := range []struct {
		env             envs.Spec
		overrides, want string
	}{
		{observing(vector), "steps=1e5", `env.normalize=true model.activation="tanh" model.separate=true algorithm.normalize_returns=true optimizer=adam
			learner.batch=16 learner.queue=2 replay.slots=512 replay.fraction=0.875 optimizer.learning_rate=0.0015 optimizer.warmup=9600`},
		{observing(vector), "steps=2e6", "learner.batch=32 replay.slots=1024 replay.fraction=0.75"},
		{observing(vector), "steps=1e7", "learner.batch=32 learner.unroll=20 replay.slots=0"},
		{observing(vector), "steps=1e5 actors.count=4 actors.envs=6", "learner.batch=32 learner.queue=8"},
		{observing(vector), "steps=1e5 learner.batch=8", "learner.unroll=20 replay.slots=0"},
		{observing(vector), "steps=1e5 replay.slots=0", "learner.batch=4"},
		{observing(vector), "steps=1e5 learner.schedule=lockstep", "learner.batch=32 replay.slots=0 model.separate=false"},
		{observing(vector), "steps=1e5 algorithm=ppo", "learner.batch=32 algorithm.normalize_returns=true optimizer.learning_rate=0.0003"},
		{observing(vector), "steps=1e5 cluster.listen=:0", `learner.batch=32 env.normalize=false model.activation="relu" model.separate=false`},
		{observing(vector), "model.hidden=[512]", "optimizer.learning_rate=0.00075"},
		{observing(vector), "model.gru=8", "model.separate=false"},
		{observing(vector), "algorithm.reward_scale=0.1", "algorithm.normalize_returns=false"},
		{observing(vector), "optimizer.decay=0.9", "optimizer=rmsprop optimizer.learning_rate=0.0006 optimizer.warmup=0"},
		{observing(vector), "steps=1e5 defaults=1", "optimizer=rmsprop learner.batch=32 env.normalize=false algorithm.normalize_returns=false"},
		{observing(long), "steps=1e5", "model.separate=false learner.batch=4 replay.slots=0"},
		{observing(classes), "", "env.normalize=false model.separate=true"},
		{observing(image), "", `env.normalize=false model.activation="relu" optimizer.learning_rate=0.0005 algorithm.entropy_cost=0.01`},
		{observing(image, vector), "", "env.normalize=true model.separate=false"},
	} {
		s, err := Resolve(load(t, c.overrides), []Task{{Raw: c.env}}, Host{CPUs: 2})
		testkit.Must(t, err)
		got := settingsOf(t, s)
		for _, setting := range strings.Fields(c.want) {
			if key, want, _ := strings.Cut(setting, "="); got[key] != want {
				t.Errorf("%v with %q: %s is %s, want %s", c.env.Observation, c.overrides, key, got[key], want)
			}
		}
	}
}

// randomOverrides draws settings that meet the chosen ones.
func randomOverrides(random *rand.Rand) (overrides []string) {
	for _, options := range [][]string{
		{"steps=1", "steps=1e5", "steps=3e6", "steps=1e16"},
		{"algorithm=ppo", "algorithm.reward_scale=2", "algorithm.lambda=1"},
		{"optimizer.decay=0.9", "optimizer=adam", "optimizer.epsilon=0.1"},
		{"learner.schedule=lockstep", "cluster.listen=:0", "learner.queue=3"},
		{"learner.batch=1", "learner.batch=48", "learner.unroll=7", "learner.unroll=4096"},
		{"actors.count=1", "actors.count=32"},
		{"actors.envs=1", "actors.envs=8"},
		{"replay.slots=0", "replay.slots=16"},
		{"model.lstm=4", "model.torso=mlp", "model.hidden=[]", "model.activation=elu", "env.normalize=false"},
	} {
		if i := random.IntN(2 * len(options)); i < len(options) {
			overrides = append(overrides, options[i])
		}
	}
	return overrides
}

func TestChosenDefaultsKeepTheirPromisesWithAnySettings(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	source := config.Source{Name: "run.hcl", Text: []byte(`env "cartpole" {}`)}
	for range 300 {
		overrides, env := randomOverrides(random), spaces[random.IntN(len(spaces))]
		fixed, err := config.Load(source, append([]string{"defaults=1"}, overrides...))
		if err == nil {
			_, err = Resolve(fixed, []Task{{Raw: env}}, Host{CPUs: 2})
		}
		if err != nil {
			continue
		}
		valid++
		t.Run(fmt.Sprint(overrides), func(t *testing.T) { checkPromises(t, load(t, strings.Join(overrides, " ")), env) })
	}
	if valid < 150 {
		t.Errorf("only %d configs were valid", valid)
	}
}

func checkPromises(t *testing.T, c *config.Config, env envs.Spec) {
	s, err := Resolve(c, []Task{{Raw: env}}, Host{CPUs: 2})
	testkit.Must(t, err)
	settings := settingsOf(t, s)
	for _, choice := range s.Config.Choices() {
		for key := range choice.Values {
			if c.Given(key) || !config.MayBeChosen(key) || strings.ReplaceAll(settings[key], " ", "") != choice.Values.Text(key) {
				t.Errorf("%s is said to be chosen as %s, and is %s", key, choice.Values.Text(key), settings[key])
			}
		}
	}
	if replayBytes := s.Ring.Kept * s.Ring.SlotBytes; replayBytes >= 16<<20 && !c.Given("replay.slots") {
		t.Errorf("replay takes %d bytes", replayBytes)
	}
	elsewhere, err := Resolve(c, []Task{{Raw: env}}, Host{CPUs: 64})
	testkit.Must(t, err)
	ofAnyHost := func(s *Spec) []config.Choice { // The actors' precision follows the host, as their number does.
		return slices.DeleteFunc(s.Config.Choices(), func(c config.Choice) bool { return c.Values["actors.precision"] != nil })
	}
	if !reflect.DeepEqual(ofAnyHost(elsewhere), ofAnyHost(s)) {
		t.Errorf("another host has %v, and not %v", elsewhere.Config.Choices(), s.Config.Choices())
	}

	// A resume with a far larger budget changes nothing else.
	stored, err := config.LoadStored(config.Source{Text: []byte(s.HCL)}, nil)
	testkit.Must(t, err)
	longer, err := c.With([]string{"steps=1e12"})
	testkit.Must(t, err)
	longer, err = longer.Resuming(stored)
	testkit.Must(t, err)
	resumed, err := Resolve(longer, []Task{{Raw: env}}, Host{CPUs: 2})
	testkit.Must(t, err)
	for key, value := range settingsOf(t, resumed) {
		if key != "steps" && value != settings[key] {
			t.Errorf("a resume changes %s from %s to %s", key, settings[key], value)
		}
	}
}
