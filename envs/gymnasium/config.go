// Package gymnasium runs envs that are written in Python, with the API of Gymnasium, of the old gym or of PettingZoo.
//
// They run in workers beside each actor, which write into shared memory and are woken once for a
// step of all their instances. internal/envkit/spaces maps their spaces to fields and actions.
package gymnasium

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/pathlist"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
)

func init() {
	envs.Register("gymnasium", func() envs.Config { return &config{Workers: 1, Channels: "auto", ActionMask: true} })
	envs.Register("pettingzoo", func() envs.Config {
		return &config{Workers: 1, Channels: "auto", ActionMask: true, AgentID: true, isGame: true}
	})
}

// config is the env block.
type config struct {
	ID         string         `hcl:"id" none:"true" identity:"true"`
	Factory    string         `hcl:"factory" none:"true" identity:"true"`
	Python     string         `hcl:"python" relative:"file" none:"true" incidental:"true"`
	Path       string         `hcl:"path" relative:"file" none:"true" incidental:"true"` // a list, as PYTHONPATH is
	Kwargs     map[string]any `hcl:"kwargs"`
	Wrappers   []any          `hcl:"wrappers"`
	Workers    int            `hcl:"workers" range:"[0,65536]" incidental:"true"` // 0: one for each instance
	Channels   string         `hcl:"channels" oneof:"auto,first,last"`
	ActionMask bool           `hcl:"action_mask"`
	Vector     bool           `hcl:"vector" kind:"gymnasium" feature:"env.vector" omitzero:"true"`
	IndexKwarg string         `hcl:"index_kwarg" feature:"env.index_kwarg" omitzero:"true" none:"true" incidental:"true"`
	TextTokens int            `hcl:"text_tokens" range:"[0,65536]" feature:"env.text_tokens" omitzero:"true"` // 0: defaultTextTokens
	Readings   []string       `hcl:"readings" feature:"env.readings"`
	Metrics    []string       `hcl:"metrics" feature:"env.metrics" omitzero:"true" none:"true" incidental:"true"` // keys of info
	AgentID    bool           `hcl:"agent_id" kind:"pettingzoo"`

	isGame   bool     // it is PettingZoo's
	agents   []string // of the latest probe
	around   family.Surroundings
	detects  bool     // the next probe chooses the Readings
	notes    []string // of the latest probe
	warnings []string // of the latest probe
	resident cost     // of the latest probe
}

const defaultTextTokens = 32

// settings is what a worker needs of a config, checked.
type settings struct {
	ID         string         `json:"id"`
	Factory    string         `json:"factory"`
	Kwargs     map[string]any `json:"kwargs"`
	Wrappers   []wrapper      `json:"wrappers"`
	Channels   string         `json:"channels"`
	ActionMask bool           `json:"action_mask"`
	Vector     bool           `json:"vector"`
	IsGame     bool           `json:"is_game"`
	AgentID    bool           `json:"agent_id"`
	IndexKwarg string         `json:"index_kwarg"`
	TextTokens int            `json:"text_tokens"`
	Readings   []string       `json:"readings"`
	Metrics    []string       `json:"metrics"`
	Drop       []string       `json:"drop"`
	// RestartsEarly is the option, if any, that restarts an instance in the middle of an episode.
	RestartsEarly string `json:"restarts_early"`
}

type wrapper struct {
	Name   string         `json:"name"`
	Kwargs map[string]any `json:"kwargs"`
}

func settingError(attribute, format string, args ...any) error {
	return &envs.SettingError{Attribute: attribute, Problem: fmt.Sprintf(format, args...)}
}

func (c *config) name() string { return cmp.Or(c.ID, c.Factory) }

func (c *config) settings() (settings, error) {
	s := settings{
		ID: c.ID, Factory: c.Factory, Kwargs: map[string]any{}, Wrappers: []wrapper{}, Channels: c.Channels, ActionMask: c.ActionMask,
		Vector: c.Vector, IsGame: c.isGame, AgentID: c.AgentID, IndexKwarg: c.IndexKwarg, TextTokens: cmp.Or(c.TextTokens, defaultTextTokens),
		Readings: c.allowedReadings(), Drop: append([]string{}, c.around.Drop...), RestartsEarly: c.around.RestartsEarly,
		Metrics: append([]string{}, c.Metrics...),
	}
	maps.Copy(s.Kwargs, c.Kwargs)
	switch {
	case c.isGame && c.name() == "":
		return s, settingError("factory", `give one such as "pettingzoo.classic.tictactoe_v3:env" or "my_module:make", or env.id`)
	case c.isGame && s.RestartsEarly != "":
		return s, settingError(s.RestartsEarly, "it would restart one agent in the middle of a game; leave it out, and use the env's own option, such as max_cycles in env.kwargs, or a wrapper")
	case c.name() == "":
		return s, settingError("id", `give an id such as "CartPole-v1" or "my_module:MyEnv-v0", or env.factory such as "my_module:make"`)
	case c.ID != "" && c.Factory != "":
		return s, settingError("factory", `cannot be given with env.id; set one of them to ""`)
	case c.Factory != "" && !isQualified(c.Factory):
		return s, settingError("factory", `must be "module:function" or "module:Class", with the module's folder in env.path, not %q`, c.Factory)
	case strings.Contains(c.ID, ":") && !isQualified(c.ID):
		return s, settingError("id", `must be "Id" or "module:Id", with the module's folder in env.path, not %q`, c.ID)
	case c.IndexKwarg != "" && c.Kwargs[c.IndexKwarg] != nil:
		return s, settingError("index_kwarg", "env.kwargs has %q too; take it out there", c.IndexKwarg)
	case c.IndexKwarg != "" && c.Vector && c.ID != "":
		return s, settingError("index_kwarg", "make_vec would give all its instances the same number; leave out env.vector, or give env.factory")
	case c.Vector && (c.Kwargs["num_envs"] != nil || c.Kwargs["n_envs"] != nil):
		return s, settingError("kwargs", "actors.envs decides the number of instances in a vector env; give it there")
	}
	if err := c.checkReadings(); err != nil {
		return s, err
	}
	for i, item := range c.Wrappers {
		w, ok := wrapperOf(item)
		if !ok {
			return s, settingError("wrappers", `item %d must be a name such as "FlattenObservation" or "my_module:MyWrapper", `+
				`or a map such as {name = "TimeLimit", kwargs = {max_episode_steps = 100}}`, i+1)
		}
		s.Wrappers = append(s.Wrappers, w)
	}
	return s, nil
}

// isQualified reports whether a name has the form module:name, where the module is not a file.
func isQualified(name string) bool {
	module, rest, _ := strings.Cut(name, ":")
	return module != "" && rest != "" && module[0] != '.' && !strings.Contains(module, "/") && !strings.HasSuffix(module, ".py")
}

func wrapperOf(item any) (w wrapper, ok bool) {
	members, isMap := item.(map[string]any)
	if !isMap {
		members = map[string]any{"name": item}
	}
	w.Kwargs = map[string]any{}
	for key, value := range members {
		switch key {
		case "name":
			w.Name, ok = value.(string)
		case "kwargs":
			w.Kwargs, ok = value.(map[string]any)
		default:
			ok = false
		}
		if !ok {
			return w, false
		}
	}
	return w, w.Name != "" && w.Name[0] != '.' && (!strings.Contains(w.Name, ":") || isQualified(w.Name))
}

// modules returns the modules that the id, the factory and the wrappers name, except for Gymnasium's.
func (s settings) modules() (modules []string) {
	names := []string{s.ID, s.Factory}
	for _, w := range s.Wrappers {
		names = append(names, w.qualifiedName())
	}
	for _, name := range names {
		module, _, qualified := strings.Cut(name, ":")
		if qualified && !isWithin(module, basicSuite.Module) {
			modules = append(modules, module)
		}
	}
	return modules
}

// qualifiedName writes "module.Name" as "module:Name".
func (w wrapper) qualifiedName() string {
	dot := strings.LastIndex(w.Name, ".")
	if dot < 0 || strings.Contains(w.Name, ":") {
		return w.Name
	}
	return w.Name[:dot] + ":" + w.Name[dot+1:]
}

// folders returns where the user's modules are looked for: in path, and then in the working folder.
// One that is missing is no error yet, since another host may keep the modules elsewhere.
func (c *config) folders() ([]string, error) {
	folders := append(pathlist.Split(c.Path), ".")
	for i, folder := range folders {
		absolute, err := filepath.Abs(python.ExpandHome(folder))
		if err != nil {
			return nil, err
		}
		folders[i] = absolute
	}
	return slices.Compact(folders), nil
}

// makePathsAbsolute rewrites the paths that depend on the working folder, so that the config which a run
// saves also works from another. used are the folders in which modules were found.
func (c *config) makePathsAbsolute(used []string) (err error) {
	var folders []string
	for _, folder := range append(pathlist.Split(c.Path), used...) {
		folder, err = filepath.Abs(python.ExpandHome(folder))
		if err != nil {
			return err
		}
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	c.Path = strings.Join(folders, string(filepath.ListSeparator))
	if _, missing := os.Stat(c.Python); missing == nil {
		c.Python, err = filepath.Abs(c.Python)
	}
	return err
}
