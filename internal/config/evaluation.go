package config

import (
	"maps"
	"time"

	"github.com/impala/impala/internal/config/hclbind"
)

// Evaluation is the evaluation block. With 0 Episodes, as in a config without the block, nothing is evaluated in training.
type Evaluation struct {
	Every    Period         `hcl:"every" role:"learner" omitzero:"true"`
	Episodes int            `hcl:"episodes" role:"learner" omitzero:"true" range:"[0,10000]"` // a line of evaluations.jsonl has each return
	Env      map[string]any `hcl:"env" role:"learner" omitzero:"true" none:"true"`            // the attributes of the env block that it overrides
	Greedy   bool           `hcl:"greedy" role:"learner" omitzero:"true"`
	Opponent string         `hcl:"opponent" role:"learner" omitzero:"true" none:"true" oneof:"random"`
	Best     string         `hcl:"best" role:"learner" omitzero:"true" none:"true"` // the figure by which the best checkpoint is chosen
	Threads  int            `hcl:"threads" role:"learner" omitzero:"true" range:"[1,128]"`
	Timeout  time.Duration  `hcl:"timeout" role:"learner" omitzero:"true" range:"(0,]"`

	present bool
}

// IsOn reports whether the run is evaluated in training.
func (e Evaluation) IsOn() bool { return e.Episodes > 0 }

// ChoosesBest reports whether the best checkpoint follows the evaluations.
func (e Evaluation) ChoosesBest() bool { return e.IsOn() && e.Best != "" }

func (c *Config) setEvaluationDefaults() {
	const evaluations, episodes, timeout = 20, 20, time.Hour
	e := &c.Evaluation
	if !e.present {
		return
	}
	if !c.Given("evaluation.episodes") {
		env, _ := c.evaluatedEnv() // checkEvaluation has found no problem
		e.Episodes = min(episodes*len(env.Tasks()), 10000)
	}
	if !c.Given("evaluation.every") {
		e.Every = Period{Steps: max(1, c.Steps/evaluations)}
	}
	if !c.Given("evaluation.threads") {
		e.Threads = 1
	}
	if !c.Given("evaluation.timeout") {
		e.Timeout = timeout
	}
}

func (c *Config) checkEvaluation(refuse refuseFunc) {
	if c.Env.Settings == nil { // The env block has been refused.
		return
	}
	_, problems := c.evaluatedEnv()
	for _, problem := range problems {
		refuse("evaluation.env", problem)
	}
}

// evaluatedEnv lays evaluation.env over the env block, as a task's attributes are, and over each task's own. Its tasks
// take the place of the block's.
func (c *Config) evaluatedEnv() (_ Env, problems []string) {
	members := c.Evaluation.Env
	if len(members) == 0 {
		return c.Env, nil
	}
	base, tasksKey := c.Env, "env.tasks"
	if _, replaces := members["tasks"]; replaces {
		base.suite.Tasks, tasksKey = nil, "evaluation.env.tasks"
	}
	varied := *c
	varied.Env = Env{}
	problems = c.vary(&varied.Env, &base, members, "evaluation", "env")
	if varied.Env.Normalize != c.Env.Normalize {
		problems = append(problems, "normalize is a part of the network, which an evaluation cannot change")
	}
	varied.Env.suite.Tasks = maps.Clone(varied.Env.suite.Tasks)
	for name, entry := range base.suite.Tasks {
		if own, isMap := entry.(map[string]any); isMap {
			varied.Env.suite.Tasks[name] = without(own, members)
		}
	}
	varied.decodeTasksFrom(tasksKey, func(_, problem string) { problems = append(problems, "tasks: "+problem) })
	return varied.Env, problems
}

// without returns a task's attributes, less those that others override. Two maps override key by key.
func without(attributes, others map[string]any) map[string]any {
	kept := maps.Clone(attributes)
	for name, other := range others {
		own, ownIsMap := kept[name].(map[string]any)
		if keys, isMap := other.(map[string]any); isMap && ownIsMap {
			own = maps.Clone(own)
			maps.DeleteFunc(own, func(key string, _ any) bool { _, overridden := keys[key]; return overridden })
			kept[name] = own
		} else {
			delete(kept, name)
		}
	}
	return kept
}

// SettleEvaluation follows the probing of what Evaluated has returned. It carries over the paths, which a family makes absolute.
func (c *Config) SettleEvaluation(probed *Config) {
	for _, s := range probed.Env.block().List() {
		if _, given := c.Evaluation.Env[s.Name]; given && (s.Tag.Get("relative") != "" || s.Name == "tasks" && !s.Value.IsNil()) {
			c.Evaluation.Env[s.Name] = s.Value.Interface()
		}
	}
}

// Evaluated returns the config under which a complete one's policy plays in the env of its evaluation block.
func (c *Config) Evaluated() (*Config, error) {
	varied := *c
	varied.Env, _ = c.evaluatedEnv() // checkEvaluation has found no problem
	text, err := varied.render(func(s hclbind.Setting) bool { return s.Block != "evaluation" })
	if err != nil {
		return nil, err
	}
	source := Source{Name: "evaluation.env", Text: []byte(text)}
	return origin{source: source, overrides: PlayingOverrides(), stored: true}.load()
}

// PlayingOverrides are for a config with which nothing is learned, so that the number of envs need not suit the batch.
func PlayingOverrides() []string {
	return []string{"learner.schedule=async", "learner.lag=0", "learner.count=1", "actors.inference=local", "evaluation.episodes=0"}
}
