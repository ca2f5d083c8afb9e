package exploration

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

var spec = envs.Spec{
	Observation: []envs.Field{{Name: "room", DType: envs.Int64, Shape: []int{1}}, {Name: "place", DType: envs.Float32, Shape: []int{130}}},
	Action:      envs.Discrete(2),
}

// state is an observation. The place is in the last element, beyond the hasher's first bins.
type state struct {
	room  int64
	place float32
}

// harness plays envs as an actor does, with a slot for each, and has the learner's part too.
type harness struct {
	*Bonus
	episodic *EpisodicCounts
	slots    []trajectory.Slot
	keys     []float64
}

func newHarness(t *testing.T, s Settings, unroll, n int) harness {
	a, layout := testkit.Arena(t), trajectory.NewLayout(spec, unroll, 0).With(trajectory.Extras{Novelty: s.Episodic > 0})
	return harness{NewBonus(a, s, layout), NewEpisodicCounts(a, s, layout, n), trajectory.NewPool(layout, n).Slots, make([]float64, s.KeysLen(unroll))}
}

func (r harness) Add(slot trajectory.Slot) float64 {
	clear(r.keys)
	r.Keys(r.keys, slot)
	return r.Bonus.Add(slot, r.keys)
}

func (r harness) show(env, t int, s state, flags trajectory.Flags) {
	slot := r.slots[env]
	obs := envs.Observation{slot.Frame(0, t), slot.Frame(1, t)}
	envs.Values[int64](obs, 0)[0], envs.Values[float32](obs, 1)[129] = s.room, s.place
	slot.BeginRow(t, flags)
	r.episodic.Visit(env, slot, t)
}

// bonuses returns what each step earns in one trajectory from a start that is like no other state.
func bonuses(t *testing.T, s Settings, states ...state) []float32 {
	r := newHarness(t, s, len(states), 1)
	r.show(0, 0, state{room: -1, place: -1e6}, trajectory.First)
	for i, s := range states {
		r.show(0, i+1, s, 0)
	}
	r.Add(r.slots[0])
	return r.slots[0].TrainingRewards()
}

func TestTheBonusesAreThoseOfPlainMaps(t *testing.T) {
	const unroll, n, reward = 10, 3, 2
	r, random := newHarness(t, Settings{Episodic: 0.5, Lifetime: 3, EpisodicEntries: 1024, LifetimeEntries: 1024}, unroll, n), rng.New(1)
	lifetime := map[state]float64{}
	episodic := [n]map[state]float64{}
	starts := 0
	for env := range n {
		r.show(env, 0, state{}, trajectory.First)
		episodic[env] = map[state]float64{{}: 1}
	}
	for range 100 {
		for env, slot := range r.slots {
			want, wantSum := make([]float64, unroll), 0.0
			for step := range unroll {
				next := state{room: random.Int64N(4), place: float32(random.IntN(3))}
				flags := trajectory.Flags(0)
				if random.IntN(25) == 0 {
					flags = trajectory.First
					episodic[env] = map[state]float64{}
					starts++
				}
				r.show(env, step+1, next, flags)
				lifetime[next]++
				episodic[env][next]++
				slot.TrainingRewards()[step], want[step] = reward, reward
				if flags == 0 {
					want[step] += 0.5/math.Sqrt(episodic[env][next]) + 3/math.Sqrt(lifetime[next])
				}
				wantSum += want[step] - reward
			}
			testkit.Close(t, "the sum", []float64{r.Add(slot)}, []float64{wantSum}, 1e-6)
			testkit.Close(t, "training rewards", slot.TrainingRewards(), want, 1e-6)
			if slices.Max(slot.Rewards()) != 0 {
				t.Fatal("a bonus has reached the env's own rewards")
			}
		}
	}
	if fill := r.slots[0].Header().EpisodicFill; starts < 50 || r.Fill() != 12.0/1024 || fill != 12.0/1024 {
		t.Errorf("after %d episodes, 12 states fill %v and %v of the tables", starts, r.Fill(), fill)
	}
}

func TestFieldsAndResolutionSayWhichObservationsAreTheSame(t *testing.T) {
	states := []state{{1, 0.2}, {1, -0.2}, {2, 0.2}, {1, 0.3}, {1, 0.2}}
	for _, c := range []struct {
		fields     []string
		resolution float64
		visits     []float64
	}{
		{nil, 0, []float64{1, 1, 1, 1, 2}},
		{nil, 0.5, []float64{1, 2, 1, 1, 3}},
		{[]string{"room"}, 0, []float64{1, 2, 1, 3, 4}},
		{[]string{"place"}, 0.5, []float64{1, 2, 3, 1, 4}},
	} {
		for i, visits := range c.visits {
			c.visits[i] = 1 / math.Sqrt(visits)
		}
		for _, s := range []Settings{{Episodic: 1, EpisodicEntries: 64}, {Lifetime: 1, LifetimeEntries: 64}} {
			s.Fields, s.Resolution = c.fields, c.resolution
			testkit.Close(t, fmt.Sprintf("the bonuses of %+v", s), bonuses(t, s, states...), c.visits, 1e-6)
		}
	}
}

func TestSettingsAreCheckedAgainstTheObservation(t *testing.T) {
	if err := (Settings{Fields: []string{"rom"}}).CheckFields(spec.Observation); !strings.Contains(fmt.Sprint(err), `did you mean "room"`) {
		t.Errorf("got %v", err)
	}
	binned := Settings{Fields: []string{"room", "place"}, Resolution: 1}
	testkit.Must(t, binned.CheckResolution(spec.Observation))
	if (Settings{Fields: []string{"room"}, Resolution: 1}).CheckResolution(spec.Observation) == nil {
		t.Error("integers are put into bins")
	}
	if !binned.SameKeys(Settings{Fields: []string{"place", "room"}, Resolution: 1}) || binned.SameKeys(Settings{Fields: binned.Fields}) {
		t.Error("the order of the fields matters, or the resolution does not")
	}
}

func TestAFullTableForgetsRareKeysAndNeverOvercounts(t *testing.T) {
	random := rng.New(1)
	truth := map[uint64]int{}
	full := table{entries: make([]uint64, 256)}
	keyOf := func(i int) uint64 { return rand.NewPCG(uint64(i), 0).Uint64() }
	forgotten := 0
	for step := range 50_000 {
		i, common := 32+random.IntN(5000), step < 1000 || step%2 == 0
		if common {
			i = random.IntN(32)
		}
		truth[keyOf(i)]++
		got, want := full.add(keyOf(i), 1), truth[keyOf(i)]
		if got > want || common && got != want {
			t.Fatalf("key %d has %d visits, but is counted as %d", i, want, got)
		} else if got < want {
			forgotten++
		}
	}
	if full.fill() != 1 || forgotten < 10_000 {
		t.Errorf("%v of the table is in use, and %d counts were too low", full.fill(), forgotten)
	}
}

func TestACountStopsAtItsMaximum(t *testing.T) {
	small := table{entries: make([]uint64, bucketLen)}
	small.add(0, maxVisits-1) // the key of an empty entry
	if got := []int{small.add(0, 1), small.add(0, 1), small.add(maxVisits+1, 1)}; !slices.Equal(got, []int{maxVisits, maxVisits, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestTenMillionDistinctObservationsLeaveMemoryUnchanged(t *testing.T) {
	const unroll, observations = 1000, 10_000_000
	r := newHarness(t, Settings{Episodic: 1, Lifetime: 1, EpisodicEntries: 2048, LifetimeEntries: 1 << 14, Fields: []string{"room"}}, unroll, 1)
	r.show(0, 0, state{}, trajectory.First)
	var before, after runtime.MemStats
	table, sum := r.Entries(), 0.0
	runtime.ReadMemStats(&before)
	for i := range observations {
		r.show(0, i%unroll+1, state{room: int64(i + 1)}, 0)
		if i%unroll == unroll-1 {
			sum += r.Add(r.slots[0])
		}
	}
	runtime.ReadMemStats(&after)
	// The count is the whole process's, and the runtime allocates a little by itself: far less than a byte for each trajectory.
	if grown := after.TotalAlloc - before.TotalAlloc; grown >= observations/unroll || &r.Entries()[0] != &table[0] || len(r.Entries()) != 1<<14 {
		t.Errorf("%d bytes were allocated, and the table has %d entries", grown, len(r.Entries()))
	}
	if fill := r.slots[0].Header().EpisodicFill; r.Fill() != 1 || fill != 1 || sum < 2*observations-10 {
		t.Errorf("the tables are %v and %v full, and the new observations earned %v", r.Fill(), fill, sum)
	}
}

func TestBinsAllocateNothing(t *testing.T) {
	r := newHarness(t, Settings{Episodic: 1, Lifetime: 1, EpisodicEntries: 8, LifetimeEntries: 8, Resolution: 0.1}, 1, 1)
	testkit.NoAllocations(t, func() error {
		r.show(0, 1, state{}, trajectory.First)
		r.Add(r.slots[0])
		return nil
	})
}

func TestSavedCountsGoOnInATableOfAnySize(t *testing.T) {
	visit := func(r harness, room int64) float64 {
		r.show(0, 1, state{room: room}, 0)
		return r.Add(r.slots[0])
	}
	saved := newHarness(t, Settings{Lifetime: 1, LifetimeEntries: 1024}, 1, 1)
	for room := range int64(50) {
		for range room + 1 {
			visit(saved, room)
		}
	}
	// One bucket keeps the seven commonest, and its last place goes to each newcomer in turn.
	for entries, kept := range map[int]int64{1024: 50, 5000: 50, bucketLen: bucketLen - 1} {
		r := newHarness(t, Settings{Lifetime: 1, LifetimeEntries: entries}, 1, 1)
		for piece := range slices.Chunk(saved.Entries(), 100) {
			r.Restore(piece)
		}
		for room := 50 - kept; room < 50; room++ {
			testkit.Close(t, fmt.Sprint("room ", room, " in ", entries), []float64{visit(r, room)}, []float64{1 / math.Sqrt(float64(room+2))}, 1e-6)
		}
	}
}
