package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/envkit/python"
)

type (
	// Source is the text of a config, with the name by which errors call it.
	Source = hclbind.Source
	// Problems is the error for a config with mistakes.
	Problems = hclbind.Problems
	// Period is how often something is done, in steps or in time.
	Period = hclbind.Period
)

// Load reads a config and then the overrides, each of the form KEY=VALUE. The result is the same on every host.
// The error is a Problems, with every mistake and its place.
func Load(source Source, overrides []string) (*Config, error) {
	return origin{source: source, overrides: overrides}.load()
}

// LoadStored is Load for the complete config of a checkpoint. One that does not say which defaults it has is from
// before there was a choice.
func LoadStored(source Source, overrides []string) (*Config, error) {
	return origin{source: source, overrides: overrides, stored: true, played: true}.load()
}

// LoadLearner is Load for what RenderForLearner has written.
func LoadLearner(text string, overrides []string) (*Config, error) {
	source := Source{Name: "the first learner's config", Text: []byte(text)}
	return origin{source: source, overrides: overrides, stored: true}.load()
}

// LoadNode is Load for the part of a config that RenderForNode or RenderEnv has written. The learner has checked
// those settings against the others, and has chosen their defaults.
func LoadNode(text string, overrides []string) (*Config, error) {
	source := Source{Name: "the learner's config", Text: []byte(text)}
	return origin{source: source, overrides: overrides, stored: true}.decode()
}

// With loads the config again, with more overrides. Defaults follow them.
func (c *Config) With(overrides []string) (*Config, error) {
	o := c.origin
	o.overrides = slices.Concat(o.overrides, overrides)
	return o.load()
}

// origin is all that a config is loaded from.
type origin struct {
	source    Source
	overrides []string
	stored    bool    // a run has written the source
	played    bool    // it is a checkpoint's, with which nothing is trained
	resumed   *Config // of the run that it continues
	parent    *Config // of the run that init_from names
}

// load takes the earlier version of a shipped config with the fixed defaults, and for overrides that suit only that.
func (o origin) load() (*Config, error) {
	c, err := o.decodeAndCheck()
	source, changed := earlierVersion(o.source)
	if changed && (err != nil || c.Defaults == FixedDefaults) {
		earlier := o
		earlier.source = source
		if old, oldErr := earlier.decodeAndCheck(); oldErr == nil {
			old.origin = o
			old.choices = []Choice{{Reason: "for the earlier version of this shipped config", Values: Values{"defaults": old.Defaults}}}
			return old.inherit(), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return c.inherit(), nil
}

func (o origin) decodeAndCheck() (*Config, error) {
	c, err := o.decode()
	if err != nil {
		return nil, err
	}
	if problems := c.conflicts(); len(problems) > 0 {
		return nil, problems.Sorted()
	}
	return c, nil
}

// conflicts compares settings, so it waits until each is valid by itself. An invalid one keeps its default, which
// might otherwise be blamed.
func (c *Config) conflicts() Problems {
	return c.problemsOf(c.checkLearners, c.checkSchedule, c.checkPPO, c.checkReplay, c.checkWeights, c.checkExploration, c.checkPopulation)
}

func (o origin) decode() (*Config, error) {
	c := defaults()
	c.origin = o
	switch {
	case o.resumed != nil:
		c.Defaults = o.resumed.Defaults
	case o.stored:
		c.Defaults = FixedDefaults
	}
	places, problems := c.schema().Decode(o.source, o.overrides)
	if places == nil {
		return nil, problems
	}
	c.places = places
	problems = append(problems, c.problemsOf(c.decodeTasks, c.checkDevice, c.checkActors, c.checkModel, c.checkCluster, c.checkMetrics, c.checkEvaluation)...)
	if len(problems) > 0 {
		return nil, problems.Sorted()
	}
	// An env's own paths are left as they are, since it expands them on each host.
	c.InitFrom = python.ExpandHome(c.InitFrom)
	c.Cluster.Secret = python.ExpandHome(c.Cluster.Secret)
	c.dropStaleTarget()
	c.setDependentDefaults()
	c.situateEnv()
	return c, nil
}

// setDependentDefaults sets the defaults that follow other settings, and neither the env nor the host.
func (c *Config) setDependentDefaults() {
	c.Model.Normalize = c.Env.Normalize
	c.Model.Tasks = len(c.Env.tasks)
	c.setSelfPlayDefaults()
	c.setEvaluationDefaults()
	c.setPopulationDefaults()
	if !c.Given("learner.batch") {
		c.Learner.Batch = c.Schedule().DefaultBatch(c.ScheduleRequest())
	}
	if !c.Given("learner.queue") {
		c.Learner.Queue = c.Schedule().DefaultQueue(c.ScheduleRequest())
	}
	if !c.Given("algorithm.minibatch") {
		c.Algorithm.MinibatchSteps = min(c.Algorithm.MinibatchSteps, c.Learner.Batch*c.Learner.Unroll)
	}
	if !c.Given("cluster.credits") {
		c.Cluster.Credits = (c.FreshTrajectories() + 7) / 8
	}
}

// Problem returns the error for a key whose value turns out not to work.
func (c *Config) Problem(key, message string) Problems {
	place, given := c.places[key]
	if !given {
		place = c.origin.source.Name
	}
	return Problems{{Place: place, Message: key + ": " + message}}
}

// refuseFunc notes a problem with a key.
type refuseFunc func(key, message string)

// problemsOf runs some checks, which refuse what is well formed but cannot be run.
func (c *Config) problemsOf(checks ...func(refuseFunc)) (problems Problems) {
	for _, check := range checks {
		check(func(key, message string) { problems = append(problems, c.Problem(key, message)...) })
	}
	return problems
}

func (c *Config) checkDevice(refuse refuseFunc) {
	l := c.Learner
	if !l.OnGPU() && l.Device != Auto && l.Device != CPU {
		refuse("learner.device", fmt.Sprintf(`must be "auto", "cpu", "cuda" or one like "cuda:1", not %q`, l.Device))
	}
	if l.Device == CPU && l.Precision != Float32 {
		refuse("learner.precision", fmt.Sprintf(`%s needs a GPU, but learner.device is "cpu"; use "float32"`, l.Precision))
	}
	if l.Device == CPU && l.AllReduce == nccl {
		refuse("learner.all_reduce", `NCCL needs GPUs, but learner.device is "cpu"; use "auto"`)
	}
	if l.Timeout < 100*time.Millisecond {
		refuse("learner.timeout", "must be at least 100ms")
	}
}

func (c *Config) checkActors(refuse refuseFunc) {
	if t := c.Actors.Timeout; t > 0 && t < 100*time.Millisecond || t > 1000*time.Hour {
		refuse("actors.timeout", `must be from 100ms to 1000h, or "0s" for no watchdog`)
	}
	if t := c.Actors.CloseTimeout; t < 100*time.Millisecond || t > time.Hour {
		refuse("actors.close_timeout", "must be from 100ms to 1h")
	}
}

// maxLayers keeps the planning of a network's memory quick.
const maxLayers = 1000

func (c *Config) checkModel(refuse refuseFunc) {
	if n := len(c.Model.Hidden) + len(c.Model.Channels); n > maxLayers {
		refuse("model.hidden", fmt.Sprintf("a model may have at most %d layers, with those of model.channels, not %d", maxLayers, n))
		return
	}
	if err := c.Model.CheckTorso(); err != nil {
		refuse(err.Key, err.Problem)
	}
}
