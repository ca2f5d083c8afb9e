package population

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/impala/impala/internal/base/rng"
)

// mutationChance is that of each setting in each round (Espeholt et al. 2018, appendix F).
const mutationChance = 1.0 / 3

// Settings are the values of population.mutate, by their keys.
type Settings map[string]float64

// rule is the paper's: exploit, and then explore.
type rule struct {
	seed            uint64
	factor          float64
	hyperparameters []hyperparameter
}

// candidate is a member at the end of a round.
type candidate struct {
	settings Settings
	fitness  *fitness // nil if it has none yet
	failed   bool
}

// decision is how a member goes on.
type decision struct {
	from     *int // the member whose weights it takes, or nil
	settings Settings
}

// decide is a pure function of the seed, the round and the members. Each copy is of a member as the round has left it, so
// their order does not matter. best is the member that replaces the failed ones.
func (r rule) decide(round int, members []candidate, best int) []decision {
	decisions := make([]decision, len(members))
	for i, m := range members {
		random := rng.New(rng.Derive(rng.Derive(r.seed, rng.Population, round), rng.Population, i))
		other := (i + 1 + random.IntN(len(members)-1)) % len(members)
		switch rival := members[other]; {
		case m.failed:
			decisions[i] = decision{from: &best, settings: r.mutate(members[best].settings, random)}
		case m.fitness == nil: // Mutation with no selection would be a random walk.
			decisions[i] = decision{settings: m.settings}
		case rival.fitness != nil && rival.fitness.clearlyBeats(*m.fitness):
			decisions[i] = decision{from: &other, settings: r.mutate(rival.settings, random)}
		default:
			decisions[i] = decision{settings: r.mutate(m.settings, random)}
		}
	}
	return decisions
}

func (r rule) mutate(settings Settings, random *rand.Rand) Settings {
	mutated := maps.Clone(settings)
	for _, h := range r.hyperparameters {
		factor := r.factor
		if random.IntN(2) == 0 {
			factor = 1 / factor
		}
		if random.Float64() < mutationChance {
			mutated[h.key] = h.scale(settings[h.key], factor)
		}
	}
	return mutated
}

// hyperparameter is one of population.mutate.
type hyperparameter struct {
	key    string
	whole  bool
	allows func(value float64) bool
}

// decayRates are near 1, and what matters of them is the distance from that: a discount's horizon is 1/(1 − discount).
var decayRates = []string{"algorithm.discount", "algorithm.lambda", "optimizer.decay", "optimizer.beta1", "optimizer.beta2"}

// fixedPoint returns the value that no factor changes.
func (h hyperparameter) fixedPoint() float64 {
	if slices.Contains(decayRates, h.key) {
		return 1
	}
	return 0
}

// scale multiplies a value's distance from the fixed point. The value stays if it would reach that, or leave its range.
func (h hyperparameter) scale(value, factor float64) float64 {
	origin := h.fixedPoint()
	scaled := origin + (value-origin)*factor
	switch {
	case h.whole && factor > 1:
		scaled = math.Ceil(scaled)
	case h.whole:
		scaled = math.Floor(scaled)
	default:
		scaled = significant(scaled, 8)
	}
	if scaled == origin || !h.allows(scaled) {
		return value
	}
	return scaled
}

// significant rounds a number to so many digits, for people to read.
func significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // It parses whatever that writes.
	return rounded
}
