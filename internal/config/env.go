package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/preprocess"
)

// Env is the env block: a family's settings, and the options of every env. An option whose name the
// family has for a setting of its own keeps its default, which does nothing.
type Env struct {
	Kind     string
	Settings envs.Config
	preprocess.Options
	suite suite
	tasks []Task // decoded from the suite
}

func (e *Env) block() hclbind.Block {
	return hclbind.Block{
		Name:        "env",
		Settings:    func() any { return e.Settings },
		Kind:        &e.Kind,
		Kinds:       envs.Names(),
		SetDefaults: func() { e.Settings, _ = envs.Lookup(e.Kind) },
		Common:      []any{&e.Options, &e.suite},
		Hint:        envHint,
	}
}

// SkippedFrames returns env.frame_skip, be that the common option or the family's own setting.
func (e Env) SkippedFrames() int64 {
	for _, s := range e.block().List() {
		if s.Name == "frame_skip" && s.Value.CanInt() {
			return max(s.Value.Int(), 1)
		}
	}
	return 1
}

// envHint helps with an unknown label, which may be a game or a Gymnasium id.
func envHint(label string) string {
	asGame := fmt.Sprintf(`env "atari" { game = %q }`, label)
	if strings.HasPrefix(label, "ALE/") || strings.Contains(label, "NoFrameskip") {
		return "write " + asGame
	}
	if strings.Contains(label, "-v") {
		return fmt.Sprintf(`write env "gymnasium" { id = %q }`, label)
	}
	hint := suggest.Hint(label, envs.Names())
	if _, near := suggest.Nearest(label, envs.Names()); near {
		return hint
	}
	return hint + "; a game goes in the block, as in " + asGame
}

// situateEnv tells each task's family of the settings around its block, if it asks for that.
func (c *Config) situateEnv() {
	for _, task := range c.Env.Tasks() {
		if situated, ok := task.Settings.(family.Situated); ok {
			situated.Situate(c.surroundings(task))
		}
	}
}

func (c *Config) surroundings(task Task) family.Surroundings {
	s := family.Surroundings{
		Drop: task.Drop, IsNew: !c.origin.stored && c.Defaults != FixedDefaults, OnlyPlays: c.origin.played,
		CloseTimeout: c.Actors.CloseTimeout, EnvsEach: c.Actors.Envs, MemoryLimit: int(c.Memory.Limit),
	}
	if run := cmp.Or(c.origin.resumed, c.origin.parent); run != nil {
		s.Earlier = run.Env.Settings
		if i := slices.Index(run.Env.TaskNames(), task.Name); i >= 0 {
			s.Earlier = run.Env.tasks[i].Settings
		}
	}
	switch {
	case task.TimeLimit > 0:
		s.RestartsEarly = "time_limit"
	case task.FrameSkip > 1:
		s.RestartsEarly = "frame_skip"
	}
	return s
}
