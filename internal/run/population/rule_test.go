package population

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/testkit"
)

const rateKey = "optimizer.learning_rate"

func rateRule(seed uint64) rule {
	return rule{seed: seed, factor: 1.2, hyperparameters: []hyperparameter{{key: rateKey, allows: func(float64) bool { return true }}}}
}

// randomMembers have a rate that names them, and returns that differ about as much as their noise.
func randomMembers(random *rand.Rand, scale, offset float64) []candidate {
	members := make([]candidate, 8)
	for i := range members {
		level, returns := random.NormFloat64(), make([]float64, 2+random.IntN(20))
		for e := range returns {
			returns[e] = scale*(level+random.NormFloat64()) + offset
		}
		members[i] = candidate{settings: Settings{rateKey: math.Pow(10, -float64(i))}, fitness: fitnessOf(returns)}
	}
	return members
}

func TestAMemberCopiesOnlyABetterOneAndThenMutatesAsInThePaper(t *testing.T) {
	const rounds = 1000
	factors, copies := map[float64]float64{}, 0
	for round := range rounds {
		members := randomMembers(rng.New(uint64(round)), 1, 0)
		for i, d := range rateRule(1).decide(round, members, 0) {
			parent := members[i]
			if d.from != nil {
				copies++
				if parent = members[*d.from]; parent.fitness.mean <= members[i].fitness.mean {
					t.Fatalf("in round %d, member %d copies %d, which is no better", round, i, *d.from)
				}
			}
			factors[significant(d.settings[rateKey]/parent.settings[rateKey], 3)] += 1.0 / (8 * rounds)
		}
	}
	if len(factors) != 3 || math.Abs(factors[1.2]-1.0/6) > 0.02 || math.Abs(factors[0.833]-1.0/6) > 0.02 || copies < rounds {
		t.Errorf("there are %d copies, and the factors have the shares %v", copies, factors)
	}
}

func TestDecisionsFollowTheSeedAndNotTheScaleOrTheSignOfRewards(t *testing.T) {
	for round := range 200 {
		decide := func(seed uint64, scale, offset float64) []decision {
			return rateRule(seed).decide(round, randomMembers(rng.New(uint64(round)), scale, offset), 0)
		}
		want := decide(1, 1, 0)
		if !reflect.DeepEqual(decide(1, 1e-6, 0), want) || !reflect.DeepEqual(decide(1, 1e4, -1e6), want) {
			t.Fatalf("round %d goes otherwise with other rewards", round)
		}
		if round < 10 && reflect.DeepEqual(decide(2, 1, 0), want) {
			t.Errorf("round %d goes the same with another seed", round)
		}
	}
}

func TestNoiseAloneIsSeldomClearlyBetter(t *testing.T) {
	const trials = 4000
	random, wins := rng.New(1), 0.0
	draw := func(episodes int, spread float64) fitness {
		returns := make([]float64, episodes)
		for e := range returns {
			returns[e] = spread * random.NormFloat64()
		}
		return *fitnessOf(returns)
	}
	for range trials {
		if draw(100, 1).clearlyBeats(draw(60, 3)) {
			wins++
		}
	}
	if share := wins / trials; math.Abs(share-0.024) > 0.008 { // Student's t with 68 degrees of freedom is above 2 so often.
		t.Errorf("one of two equal members wins %.3f of the time", share)
	}
	if !fitnessOf([]float64{-3, -3}).clearlyBeats(*fitnessOf([]float64{-4, -4})) {
		t.Error("with no noise, a higher return is not clearly better")
	}
}

func TestAFailedMemberCopiesTheBestAndOneWithNoFitnessWaits(t *testing.T) {
	for round := range 100 {
		members := randomMembers(rng.New(uint64(round)), 1, 0)
		members[0].failed, members[0].fitness, members[1].fitness = true, nil, nil
		decisions := rateRule(1).decide(round, members, 5)
		if from := decisions[0].from; from == nil || *from != 5 {
			t.Fatalf("the failed member copies %v", from)
		}
		if !reflect.DeepEqual(decisions[1], decision{settings: members[1].settings}) {
			t.Fatalf("the member with no fitness goes on with %+v", decisions[1])
		}
		for i, d := range decisions {
			if d.from != nil && *d.from < 2 {
				t.Fatalf("member %d copies %d", i, *d.from)
			}
		}
	}
}

func episodesOf(returns ...float64) (episodes []trajectory.Episode) {
	for _, r := range returns {
		episodes = append(episodes, trajectory.Episode{Return: r})
	}
	return episodes
}

func TestAnEvaluationIsJudgedByItsIntervalOrByTheSpreadOfAll(t *testing.T) {
	evaluation := func(mean, success float64) *metrics.Evaluation {
		return &metrics.Evaluation{ReturnMean: mean, Interval: &[2]float64{mean - 10, mean + 10}, Info: metrics.Info{"won": &success}}
	}
	evaluations := []*metrics.Evaluation{evaluation(-100, 0.9), evaluation(-86, 0.8), evaluation(-85, 0.1), nil, {}}

	// Two intervals of ±10 must be 10√2 apart.
	if f := evaluatedFitness(evaluations, ""); f[1].clearlyBeats(*f[0]) || !f[2].clearlyBeats(*f[0]) || f[3] != nil {
		t.Errorf("by the return, the fitness is %v, %v, %v and %v", f[0], f[1], f[2], f[3])
	}
	if f := evaluatedFitness(evaluations, "info.won"); f[0].clearlyBeats(*f[1]) || !f[1].clearlyBeats(*f[2]) || f[4] != nil {
		t.Errorf("by the metric, the fitness is %v, %v, %v and %v", f[0], f[1], f[2], f[4])
	}
}

func TestFitnessLeavesOutTheEpisodesBeforeAMark(t *testing.T) {
	alone := metrics.History{Episodes: 500, Recent: episodesOf(-100, -100, 1, 3)}
	tasks := metrics.History{Tasks: []metrics.TaskHistory{{Episodes: 5, Recent: episodesOf(-100, 1, 3)}, {Episodes: 4, Recent: episodesOf(10, 10, 10, 10)}}}
	for _, c := range []struct {
		history metrics.History
		since   []int64
		want    *fitness
	}{
		{history: alone, since: []int64{498}, want: &fitness{mean: 2, variance: 1}},
		{history: alone, since: []int64{499}},
		{history: alone, since: []int64{600}}, // after a damaged checkpoint
		{history: tasks, since: []int64{3, 0}, want: &fitness{mean: 6, variance: 0.25}},
		{history: tasks, since: []int64{0, 4}},
	} {
		if got := trainingFitness(c.history, mark{Episodes: c.since}); !reflect.DeepEqual(got, c.want) {
			t.Errorf("since %v, the fitness is %+v, want %+v", c.since, got, c.want)
		}
	}
}

// Each key is mutated in both directions, by a factor that may leave its range and then by one that does not.
func TestEveryMutationGivesAValidConfigWithTheSameMemory(t *testing.T) {
	for name, starts := range map[string][]string{
		"cartpole.hcl":     {"optimizer=rmsprop", "algorithm.ratio_clip=0.5", "algorithm.lambda=0.9", "exploration.episodic=0.1", "exploration.lifetime=0.1"},
		"cartpole-ppo.hcl": {"algorithm.target_kl=0.1", "algorithm.value_clip=1", "optimizer.warmup=100"},
	} {
		starts = append(starts, "population.size=2")
		keys := config.Values{"mutate": runtest.Config(t, name, starts...).MutableKeys()}.Text("mutate")
		starts = append(starts, "population.mutate="+keys)
		p := &Plan{spec: runtest.Spec(t, name, starts...)}
		bytesWith := func(overrides []string) int {
			planned, err := plan.New(runtest.Spec(t, name, overrides...))
			testkit.Must(t, err)
			return planned.HostBytes
		}
		for _, factor := range []float64{1.2, 1 / 1.2} {
			settings := p.startingSettings()
			for _, h := range p.rule().hyperparameters {
				start := settings[h.key]
				settings[h.key] = h.scale(h.scale(start, math.Pow(factor, 200)), factor)
				if (settings[h.key] == h.fixedPoint()) != (start == h.fixedPoint()) {
					t.Errorf("%s has gone from %v to %v", h.key, start, settings[h.key])
				}
			}
			if got, want := bytesWith(append(starts, p.job("", 0, settings, 0).Overrides...)), bytesWith(starts); got != want {
				t.Errorf("with %v, the plan is %d bytes, not %d", settings, got, want)
			}
		}
	}
}

func TestADiscountMutatesByItsHorizonAndEpochsByAtLeastOne(t *testing.T) {
	always := func(float64) bool { return true }
	discount, epochs := hyperparameter{key: "algorithm.discount", allows: always}, hyperparameter{key: "algorithm.epochs", whole: true, allows: always}
	got := fmt.Sprint(discount.scale(0.99, 1.2), discount.scale(0.988, 1/1.2), epochs.scale(2, 1.2), epochs.scale(2, 1/1.2), epochs.scale(1, 1/1.2))
	if want := "0.988 0.99 3 1 1"; got != want {
		t.Errorf("the values are %s, want %s", got, want)
	}
}

func TestRoundsEndAtMultiplesAfterTheWarmUpAndTheLastIsNotShort(t *testing.T) {
	for _, c := range []struct{ warmup, steps, from, want int64 }{
		{steps: 1000, from: 0, want: 100},
		{steps: 1000, from: 320, want: 400}, // An update may have more steps than a round.
		{steps: 1000, from: 0, warmup: 250, want: 250},
		{steps: 1000, from: 250, warmup: 250, want: 300},
		{steps: 1049, from: 900, want: 1049},
		{steps: 1050, from: 900, want: 1000},
		{steps: 500, from: 900, want: 500},
	} {
		given := &config.Config{Steps: c.steps, Population: config.Population{EverySteps: 100, WarmupSteps: c.warmup}}
		if got := roundEnd(given, c.from); got != c.want {
			t.Errorf("%+v: the round ends at %d", c, got)
		}
	}
}
