package family

import (
	"time"

	"github.com/impala/impala/envs"
)

// DefaultCloseTimeout lets a job that has been killed be gone within ten seconds.
const DefaultCloseTimeout = 8 * time.Second

// Surroundings are what a family may need to know of the config around its block.
type Surroundings struct {
	Drop []string // the fields that nothing reads
	// RestartsEarly is the attribute, if any, whose option restarts an instance in the middle of an episode.
	RestartsEarly string
	// Earlier is the family of the run whose weights this one starts from, or nil.
	Earlier envs.Config
	// IsNew says that the config was not stored by a run, and does not ask for the fixed defaults.
	IsNew bool
	// OnlyPlays says that the config is a checkpoint's, for an evaluation or an export. Its env may record every step.
	OnlyPlays bool
	// CloseTimeout is how long a worker may take to close its instances.
	CloseTimeout time.Duration
	// EnvsEach and MemoryLimit are actors.envs and memory.limit, or 0 if they are left to the host.
	EnvsEach, MemoryLimit int
}

// Situated is an envs.Config that is told its Surroundings, once its block has been decoded.
type Situated interface{ Situate(s Surroundings) }

// Normalizer is an envs.Config that leaves it to the learner to normalise what its env would have. It knows after Spec.
type Normalizer interface {
	Normalizes() (observations, rewards bool)
}

// Adviser is an envs.Config with something to tell the user after Spec: how it reads the env, and what looks wrong.
// A warning has the form "problem; remedy".
type Adviser interface {
	Advice() (notes, warnings []string)
}

// Multiprocess is an envs.Config with several processes for one vector of so many instances.
type Multiprocess interface {
	// ResidentBytes returns the sum of their resident sets, in which a page counts once for each process that maps it.
	// It knows after Spec.
	ResidentBytes(instances int) int
	// Threads returns the least that they have.
	Threads(instances int) int
}

// Multiagent is an envs.Config of games. Open starts a game for each seed, and its Env has an instance for each agent of
// each game, with the outcomes of package autoreset. The InstanceBytes of its spec are an agent's share.
type Multiagent interface {
	// Agents returns their names, or none if the env is no game. It knows after Spec.
	Agents() []string
}

// Reference is the returns that stand for 0% and for 100% of a human-normalised score.
type Reference struct{ Random, Human float64 }

// Percent returns the human-normalised score of a return.
func (r Reference) Percent(episodeReturn float64) float64 {
	return 100 * (episodeReturn - r.Random) / (r.Human - r.Random)
}

// Referenced is an envs.Config that may have a Reference. It knows after Spec.
type Referenced interface{ Reference() *Reference }
