package actor

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

const seats = 3

var tableSpec = envs.Spec{Observation: []envs.Field{{Name: "card", DType: envs.Float32, Shape: []int{2}, Stack: 2}}, Action: envs.Discrete(4)}

// table is one game, whose turns go to any agent. An agent observes its game's number and a random one, and earns its action.
type table struct {
	random  *rand.Rand
	games   int
	playing [seats]bool
	actions [seats]int32
	turn    int // -1 once the game is over
	// returns has those of every game, by seat, unless it is nil.
	returns [][seats]float64
}

func (e *table) Close() error { return nil }

func (e *table) Step(b *envs.Batch) error {
	for i := range b.Outcomes {
		b.Outcomes[i] = autoreset.Away
	}
	outcome := envs.Continue
	if e.games == 0 || e.turn < 0 {
		e.games++
		outcome = autoreset.NewGame
		if e.returns != nil {
			e.returns = append(e.returns, [seats]float64{})
		}
	} else {
		e.actions[e.turn] = b.Actions[e.turn].Choices[0]
		if e.random.IntN(8) == 0 {
			for seat := range seats {
				e.report(b, seat, []envs.Outcome{envs.Truncated, autoreset.TerminatedLate}[e.games%2])
			}
			e.turn, e.playing = -1, [seats]bool{}
			return nil
		}
	}
	e.turn = e.random.IntN(seats)
	e.report(b, e.turn, outcome)
	e.playing[e.turn], b.Outcomes[e.turn] = true, outcome
	return nil
}

func (e *table) report(b *envs.Batch, seat int, outcome envs.Outcome) {
	card := envs.Values[float32](b.Observations[seat], 0)
	card[0], card[1] = float32(e.games), e.random.Float32()
	if !e.playing[seat] {
		return
	}
	b.Outcomes[seat], b.Rewards[seat] = outcome, float32(e.actions[seat])
	if e.returns != nil {
		e.returns[e.games][seat] += float64(e.actions[seat])
	}
}

// rota gives every other game to an opponent.
type rota struct {
	params  []float32
	drawn   int
	results []Result
}

func matchOf(game int) Match {
	if game%2 == 0 {
		return Match{Opponent: NoOpponent}
	}
	return Match{Seat: game % seats}
}

func (r *rota) Draw(int, *rand.Rand) Match {
	r.drawn++
	return matchOf(r.drawn)
}

func (r *rota) Params(int) []float32 { return r.params }

func (r *rota) Finished(_ int, result Result, _ trajectory.Slot) {
	if r.results != nil {
		r.results = append(r.results, result)
	}
}

func tableOptions(t *testing.T, unroll int, matchmaker *rota) Options {
	o := optionsWith(t, tableSpec, network.Settings{Hidden: []int{8}, LSTM: 5, Activation: "tanh"}, unroll, seats)
	o.Agents, o.Matchmaker, o.Opponents = seats, matchmaker, o.Architecture
	matchmaker.params = randomWeights(o, -0.7)
	return o
}

// The learner reads a slot from its state on. It finds an action's own log-probability only if the action was the present
// policy's, and if a step that was pending at the end of the slot before has come along whole.
func TestTheStepsOfAGameAreThePresentPolicysAndAllOfThem(t *testing.T) {
	for _, unroll := range []int{1, 2, 9} {
		matchmaker := &rota{results: []Result{{}}}
		o, env := tableOptions(t, unroll, matchmaker), &table{random: rng.New(1), returns: [][seats]float64{{}}}
		weights := randomWeights(o, 0.5)
		slots, err := recordWith(t, o, env, 600/unroll, weights)
		testkit.Must(t, err)

		dev := cpu.New(testkit.Arena(t), o.Layout, unroll+1, 1)
		params := dev.Borrow(len(weights))
		dev.Lend(params, weights)
		net, evaluation := network.New(dev, o.Architecture, unroll+1, params, device.Buffer{}), device.NewEvaluation(dev, unroll+1)
		earned, counted := make([][seats]float64, env.games+1), 0.0
		for i, slot := range slots {
			net.Forward(trajectory.Window{Sequences: []trajectory.Sequence{slot.Sequence()}, Rows: unroll + 1})
			dev.Evaluate(net.Heads, evaluation, 1)
			for row, reward := range slot.Rewards() {
				if slot.Flags()[row].Has(trajectory.Masked) {
					continue
				}
				if logRho := dev.Floats(evaluation.LogRhos)[row]; math.Abs(float64(logRho)) > 1e-5 || reward != float32(slot.DiscreteAction(row)[0]) {
					t.Fatalf("unroll %d, slot %d, row %d: log ρ is %v, and the action %v earned %v", unroll, i, row, logRho, slot.DiscreteAction(row), reward)
				}
				earned[int(envs.Values[float32](envs.Observation{slot.Frame(0, row)}, 0)[0])][i%seats] += float64(reward)
			}
			slot.Episodes(func(e trajectory.Episode, _ int, _ []float32) { counted += e.Return })
		}

		all := 0.0
		for game := 1; game < env.games; game++ {
			want, match := env.returns[game], matchOf(game)
			if match.Opponent != NoOpponent {
				want = [seats]float64{}
				want[match.Seat] = env.returns[game][match.Seat]
				if got := matchmaker.results[game]; got.Match != match || got.Return != want[match.Seat] {
					t.Errorf("game %d has the result %+v, and the returns %v", game, got, env.returns[game])
				}
			}
			if earned[game] != want {
				t.Errorf("unroll %d, game %d: the steps have earned %v, want %v", unroll, game, earned[game], want)
			}
			all += want[0] + want[1] + want[2]
		}
		last := earned[env.games]
		if env.games < 50 || counted != all && counted != all+last[0]+last[1]+last[2] {
			t.Errorf("the episodes of %d games have earned %v, and their steps %v", env.games, counted, all)
		}
	}
}

func TestGamesAllocateNothing(t *testing.T) {
	for _, atRandom := range []bool{false, true} {
		o := tableOptions(t, 5, &rota{})
		if atRandom {
			o.Opponents = nil
		}
		a, env, ring := New(testkit.Arena(t), o), &table{random: rng.New(1)}, trajectory.NewPool(o.Layout, seats).Ring()
		var weights Weights = constant(randomWeights(o, 0.5))
		testkit.Must(t, a.reset(env))
		testkit.NoAllocations(t, func() error { return a.rollout(t.Context(), env, ring, weights) })
	}
}
