package plot

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/store/runfolder"
)

// readSettings returns the name of a run's env, and its other settings as one would type them after --set. It
// applies no schema, so it reads the runs of any build.
func readSettings(dir string) (env string, settings map[string]string, err error) {
	path := runfolder.RecordsOf(dir).Config
	text, err := os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	written, err := hclbind.Written(hclbind.Source{Name: path, Text: text})
	if err != nil || len(written) == 0 {
		return "", nil, err
	}
	settings = map[string]string{}
	for key, value := range written {
		addSetting(settings, key, value)
	}
	if given(settings["cluster.listen"]) {
		settings["cluster.listen"] = "on" // Each seed has an address of its own.
	}
	env = envName(settings, slices.Sorted(maps.Keys(membersOf(written["env.tasks"]))))
	for _, key := range []string{"env", "env.game", "env.id", "env.factory"} {
		delete(settings, key)
	}
	return env, settings, nil
}

// addSetting gives each member of a map a key of its own, such as env.kwargs.size.
func addSetting(settings map[string]string, key, value string) {
	if members := membersOf(value); members != nil {
		for name, member := range members {
			addSetting(settings, key+"."+name, member)
		}
		return
	}
	if plain, err := strconv.Unquote(value); err == nil && plain != "" {
		value = plain
	}
	settings[key] = value
}

// membersOf returns the text of each member of a map in HCL, or nil if the value is no map.
func membersOf(value string) map[string]string {
	expression, problems := hclsyntax.ParseExpression([]byte(value), "", hcl.InitialPos)
	object, isMap := expression.(*hclsyntax.ObjectConsExpr)
	if problems.HasErrors() || !isMap {
		return nil
	}
	members := map[string]string{}
	for _, item := range object.Items {
		name, problems := item.KeyExpr.Value(nil)
		if problems.HasErrors() || name.Type() != cty.String || name.IsNull() {
			return nil
		}
		members[name.AsString()] = string(item.ValueExpr.Range().SliceBytes([]byte(value)))
	}
	return members
}

func given(value string) bool { return value != "" && value != `""` }

// envName is what runs have in common if their returns can share an axis.
func envName(settings map[string]string, tasks []string) string {
	const maxTaskNames = 3
	kind := settings["env"]
	switch {
	case len(tasks) > maxTaskNames:
		return kind + " (" + english.Plural(len(tasks), "task", "") + ")"
	case len(tasks) > 0:
		return kind + " (" + strings.Join(tasks, ", ") + ")"
	case given(settings["env.game"]):
		return kind + " " + settings["env.game"]
	}
	names := slices.DeleteFunc([]string{settings["env.factory"], settings["env.id"]}, func(name string) bool { return !given(name) })
	return cmp.Or(strings.Join(names, " "), kind)
}

// bookkeepingKeys, and the blocks metrics and checkpoint, make no other experiment of a run.
var bookkeepingKeys = []string{
	"seed", "cluster.advertise", "cluster.secret", "env.metrics",
	"evaluation.every", "evaluation.episodes", "evaluation.best", "evaluation.threads", "evaluation.timeout",
}

func isBookkeeping(key string) bool {
	block, _, _ := strings.Cut(key, ".")
	return block == "metrics" || block == "checkpoint" || slices.Contains(bookkeepingKeys, key)
}

// hostKeys follow the host, unless somebody sets them. Each comes before those whose defaults follow it.
var hostKeys = []string{
	"learner.device", "learner.precision", "actors.count", "actors.envs", "actors.inference", "actors.precision", "learner.threads",
	"learner.microbatch", "learner.all_reduce", "cluster.weights", "memory.limit", "env.python",
}

// kindKeys choose the kind of a block, and with it the defaults of many settings.
var kindKeys = []string{"defaults", "algorithm", "model.torso", "optimizer", "population.size", "selfplay.pool"}

// dependentKeys have defaults that follow other settings. Each comes before those that follow it.
var dependentKeys = []string{
	"learner.batch", "learner.unroll", "replay.slots", "replay.fraction", "optimizer.learning_rate", "optimizer.warmup",
	"algorithm.minibatch", "learner.queue", "cluster.credits", "selfplay.fraction", "selfplay.every",
}

// mayFollow reports whether a setting may differ between two runs of one env although nobody has set it.
func mayFollow(key string) bool {
	return config.MayBeChosen(key) || slices.Contains(dependentKeys, key) || slices.Contains(hostKeys, key)
}

// causesFirst orders settings so that one whose default follows another comes after it.
func causesFirst(a, b string) int {
	rank := func(key string) int {
		if i := slices.Index(kindKeys, key); i >= 0 {
			return i - len(kindKeys)
		}
		if !mayFollow(key) {
			return 0
		}
		return 2 + slices.Index(slices.Concat(dependentKeys, hostKeys), key) // The model's and the loss's are in neither.
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
