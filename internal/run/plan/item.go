package plan

import (
	"encoding/json"
	"strings"

	"github.com/impala/impala/internal/base/arena"
)

// Item is one line of a plan.
type Item struct {
	Role     Role
	Label    arena.Label
	Bytes    int
	Estimate bool // the memory is not the framework's own
	Settings Settings
}

// Name returns what a plan calls the item, such as "learner: activations".
func (i Item) Name() string {
	if i.Role == GPU {
		return string(i.Label) // the GPU's items are a list of their own
	}
	return string(i.Role) + ": " + string(i.Label)
}

// MarshalJSON writes the item as it is printed.
func (i Item) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Name     string `json:"name"`
		Bytes    int    `json:"bytes"`
		Estimate bool   `json:"estimate"`
		Settings string `json:"settings"`
	}{Name: i.Name(), Bytes: i.Bytes, Estimate: i.Estimate, Settings: i.Settings.String()})
}

// Role says who holds an item's memory.
type Role string

// These are the roles.
const (
	Shared  Role = "shared"
	Learner Role = "learner"
	Node    Role = "node"
	Server  Role = "inference server"
	Actors  Role = "actors"
	Workers Role = "env workers"
	GPU     Role = "GPU"
)

// Setting is a key or a block of the config, or a flag.
type Setting string

// Settings are the settings that an item's size depends on.
type Settings []Setting

func (s Settings) String() string {
	names := make([]string, len(s))
	for i, setting := range s {
		names[i] = string(setting)
	}
	return strings.Join(names, ", ")
}

// modelBlock stands for every setting of the model. The plan tells by it what a smaller model would save.
const modelBlock Setting = "model"

// ownerSettings returns the settings that size an item of the process that owns the ring, which is the learner's or
// the node's. A label that is not listed here, such as a new layer's, depends on the model alone.
func ownerSettings(label arena.Label) Settings {
	switch label {
	case arena.Activations:
		return Settings{"learner.microbatch", "learner.unroll", modelBlock}
	case arena.KernelScratch:
		return Settings{"learner.microbatch", modelBlock}
	case arena.PinnedStaging, arena.StagedTrajectories:
		return Settings{"learner.microbatch", "learner.unroll"}
	case arena.MessageBuffers:
		return Settings{"cluster.max_nodes"}
	case arena.OptimizerState:
		return Settings{"optimizer", modelBlock}
	case arena.IndexQueues:
		return Settings{"learner.queue", "learner.batch"}
	case arena.PPOTargets, arena.Reports:
		return Settings{"learner.batch", "learner.unroll"}
	case arena.LifetimeCounts:
		return Settings{"exploration.lifetime_entries"}
	}
	return Settings{modelBlock}
}

// actorSettings returns the settings that size an item of the actors' arenas.
func actorSettings(label arena.Label) Settings {
	switch label {
	case arena.Activations:
		return perEnv(modelBlock)
	case arena.Int8Weights:
		return Settings{"actors.count", "actors.precision", modelBlock}
	case arena.EpisodicCounts:
		return perEnv("exploration.episodic_entries")
	}
	return perEnv()
}

// serverSettings returns the settings that size an item of the inference server.
func serverSettings(label arena.Label) Settings {
	if label == arena.Weights || label == arena.Int8Weights {
		return Settings{"actors.inference", modelBlock}
	}
	return perEnv("actors.inference", modelBlock)
}

// perEnv returns the settings of something that each env has, and that may follow more settings.
func perEnv(more ...Setting) Settings {
	return append(Settings{"actors.count", "actors.envs"}, more...)
}
