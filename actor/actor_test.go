package actor

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/envs"
	_ "github.com/impala/impala/envs/cartpole"
	_ "github.com/impala/impala/envs/catch"
	_ "github.com/impala/impala/envs/pendulum"
	_ "github.com/impala/impala/envs/synthetic"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/shm"
)

type constant []float32

func (c constant) Pin() ([]float32, int64) { return c, 7 }
func (constant) Unpin()                    {}

func options(t *testing.T, spec envs.Spec, unroll, n int) Options {
	return optionsWith(t, spec, network.Settings{}, unroll, n)
}

func optionsWith(t *testing.T, spec envs.Spec, model network.Settings, unroll, n int) Options {
	arch, err := network.NewArchitecture(spec, model)
	testkit.Must(t, err)
	return Options{Layout: arch.Layout(unroll), Architecture: arch, Envs: n, Seed: 1}
}

// record fills so many slots for each env, under small random weights.
func record(t *testing.T, o Options, env envs.Env, rollouts int) ([]trajectory.Slot, error) {
	return recordWith(t, o, env, rollouts, randomWeights(o, 0.01))
}

func randomWeights(o Options, scale float32) []float32 {
	weights := testkit.Normal(rng.New(1), o.Architecture.Len())
	for i := range weights {
		weights[i] *= scale
	}
	return weights
}

func recordWith(t *testing.T, o Options, env envs.Env, rollouts int, weights []float32) ([]trajectory.Slot, error) {
	pool := trajectory.NewPool(o.Layout, rollouts*o.Envs)
	copy(pool.Bytes(), slices.Repeat([]byte{0xff}, len(pool.Bytes()))) // A real ring's slots are stale too.
	ring := pool.Ring()
	ring.OnSubmit = func([]int32) bool {
		rollouts--
		return rollouts > 0
	}
	if err := New(testkit.Arena(t), o).Run(t.Context(), env, ring, constant(weights)); !errors.Is(err, shm.ErrStopped) {
		return nil, err
	}
	return pool.Slots, nil
}

// loggingEnv numbers its observations, ends episodes at random, and notes what a learner should see.
type loggingEnv struct {
	random   *rand.Rand
	frames   float32
	stack    []float32
	rows     []row
	playing  trajectory.Episode
	episodes []trajectory.Episode
}

type row struct {
	Stack  [3]float32
	Flags  trajectory.Flags
	Action int32
	Reward float32
}

var loggingSpec = envs.Spec{Observation: []envs.Field{{Name: "frame", DType: envs.Float32, Stack: 3}}, Action: envs.Discrete(5)}

func (d *loggingEnv) show(obs envs.Observation, flags trajectory.Flags) {
	d.frames++
	envs.Values[float32](obs, 0)[0] = d.frames
	if flags.Has(trajectory.First) {
		d.stack = []float32{d.frames, d.frames, d.frames}
	}
	d.stack = append(d.stack[1:], d.frames)
	d.rows = append(d.rows, row{Stack: [3]float32(d.stack), Flags: flags})
}

func (d *loggingEnv) Reset(obs envs.Observation) error {
	d.show(obs, trajectory.First)
	return nil
}

func (d *loggingEnv) Step(action envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	now := &d.rows[len(d.rows)-1]
	now.Action, now.Reward = action.Choices[0], float32(10*action.Choices[0]+1)
	d.playing = trajectory.Episode{Return: d.playing.Return + float64(now.Reward), Length: d.playing.Length + 1}
	reward, outcome := now.Reward, envs.Outcome(max(0, d.random.IntN(9)-5))
	if outcome == envs.LifeLost || outcome == envs.Terminated {
		now.Flags |= trajectory.Terminal
	}
	switch outcome {
	case envs.Continue, envs.LifeLost:
		d.show(obs, 0)
		return reward, outcome, nil
	case envs.Truncated:
		d.show(obs, trajectory.Masked)
	}
	d.episodes, d.playing = append(d.episodes, d.playing), trajectory.Episode{}
	return reward, outcome, nil
}

func loggingEnvs(t *testing.T, seeds ...uint64) (env envs.Env, all []*loggingEnv) {
	env, err := envs.Vectorize(seeds, func(random *rand.Rand) (envs.Single, error) {
		all = append(all, &loggingEnv{random: random})
		return all[len(all)-1], nil
	})
	testkit.Must(t, err)
	return env, all
}

func readRow(slot trajectory.Slot, t int) row {
	r := row{Flags: slot.Flags()[t], Reward: slot.Rewards()[t]}
	if !r.Flags.Has(trajectory.Masked) {
		r.Action = slot.DiscreteAction(t)[0]
	}
	for k := range r.Stack {
		r.Stack[k] = envs.Values[float32](envs.Observation{slot.Stacked(0, t, k)}, 0)[0]
	}
	return r
}

func TestSlotsHoldExactlyWhatEachEnvWentThrough(t *testing.T) {
	for _, unroll := range []int{1, 2, 7} {
		env, logs := loggingEnvs(t, 1, 2, 3)
		slots, err := record(t, options(t, loggingSpec, unroll, 3), env, 70/unroll)
		testkit.Must(t, err)
		rows, episodes := make([][]row, 3), make([][]trajectory.Episode, 3)
		for i, slot := range slots {
			for step := range unroll {
				rows[i%3] = append(rows[i%3], readRow(slot, step))
			}
			slot.Episodes(func(e trajectory.Episode, _ int, _ []float32) { episodes[i%3] = append(episodes[i%3], e) })
			if h := slot.Header(); h.VersionSum != 7*int64(unroll) {
				t.Fatalf("the header is %+v", h)
			}
			testkit.Close(t, "log-probabilities", slot.LogProbs(), slices.Repeat([]float64{-math.Log(5)}, unroll), 0.1)
		}
		for i, d := range logs {
			if !slices.Equal(rows[i], d.rows[:70]) {
				t.Errorf("unroll %d, env %d: rows\n%v, want\n%v", unroll, i, rows[i], d.rows)
			}
			if len(d.episodes) < 5 || !slices.Equal(episodes[i], d.episodes) {
				t.Errorf("unroll %d, env %d: episodes %v, want %v", unroll, i, episodes[i], d.episodes)
			}
		}
	}
}

// The network is so wide that the envs take three passes, of which the last is shorter.
func TestAnEnvActsTheSameInWhicheverActorAndPassItIs(t *testing.T) {
	const n, last = 65, 64
	model, seeds := network.Settings{Hidden: []int{1 << 14}, LSTM: 2}, make([]uint64, n)
	for i := range seeds {
		seeds[i] = uint64(i)
	}
	together, all := loggingEnvs(t, seeds...)
	o := optionsWith(t, loggingSpec, model, 20, n)
	slots, err := record(t, o, together, 1)
	testkit.Must(t, err)
	if rows := o.Architecture.InferenceRows(n); rows != 22 {
		t.Fatalf("a pass has %d envs", rows)
	}
	alone, only := loggingEnvs(t, last)
	o.Envs, o.FirstEnv = 1, last
	slot, err := record(t, o, alone, 1)
	testkit.Must(t, err)
	if !slices.Equal(only[0].rows, all[last].rows) || slices.Equal(all[1].rows, all[last].rows) {
		t.Errorf("alone %v, together %v", only[0].rows, all[last].rows)
	}
	testkit.Close(t, "log-probabilities", slots[last].LogProbs(), slot[0].LogProbs(), 0)
}

// The learner starts from a slot's state and reads its previous actions and rewards, and must arrive where the actor was.
func TestAWholeTrajectoryGivesAgainWhatARecurrentActorComputedRowByRow(t *testing.T) {
	o := optionsWith(t, loggingSpec, network.Settings{Hidden: []int{16}, Activation: "tanh", LSTM: 16, Separate: true}, 4, 2)
	env, _ := loggingEnvs(t, 1, 2)
	weights := randomWeights(o, 0.3)
	slots, err := recordWith(t, o, env, 10, weights)
	testkit.Must(t, err)

	dev := cpu.New(testkit.Arena(t), o.Layout, 5, 1)
	params, steps := dev.Alloc("", len(weights)), device.NewEvaluation(dev, 5)
	net := network.New(dev, o.Architecture, 5, params, device.Buffer{})
	dev.Write(params, weights)
	logRhos := func(sequence trajectory.Sequence) []float32 {
		net.Forward(trajectory.Window{Sequences: []trajectory.Sequence{sequence}, Rows: 5})
		dev.Evaluate(net.Heads, steps, 1)
		return dev.Floats(steps.LogRhos)[:4]
	}
	for _, slot := range slots {
		testkit.Close(t, "log rhos", logRhos(slot.Sequence()), make([]float32, 4), 0)
		starts := slot.Flags()[0].Has(trajectory.First)
		if forgetful := logRhos(trajectory.Sequence{Slot: slot, State: make([]float32, o.Layout.State)}); (forgetful[0] == 0) != starts {
			t.Errorf("with no state the log rhos are %v, where the flags are %v", forgetful, slot.Flags())
		}
		for row := 1; row <= 4; row++ {
			previous := envs.Observation{slot.Frame(1, row), slot.Frame(2, row)}
			action, reward := slot.DiscreteAction(row - 1)[0], float32(1) // Every reward is above the clip.
			if slot.Flags()[row].Has(trajectory.First) {
				action, reward = -1, 0
			}
			if envs.Values[int32](previous, 0)[0] != action || envs.Values[float32](previous, 1)[0] != reward {
				t.Errorf("row %d has the previous action and reward %v, want %v and %v", row, previous, action, reward)
			}
		}
	}
}

func TestAContinuousActionReachesTheEnvRescaledAndWithinItsBounds(t *testing.T) {
	spec := testkit.FlatSpec(1, 1)
	spec.Action = envs.ActionSpace{Low: []float32{10, 0, -envs.Unbounded}, High: []float32{14, envs.Unbounded, envs.Unbounded}}
	var seen, want []float32
	slots, err := record(t, options(t, spec, 200, 1), envFunc(func(b *envs.Batch) error {
		clear(b.Observations[0][0])
		seen = append(seen, b.Actions[0].Vector...)
		clear(b.Actions[0].Vector)
		return nil
	}), 1)
	testkit.Must(t, err)
	for row := range 200 {
		sampled := slots[0].ContinuousAction(row)
		want = append(want, 12+2*max(-1, min(sampled[0], 1)), max(sampled[1], 0), sampled[2])
	}
	testkit.Close(t, "actions", seen[3:], want, 1e-6)
	if !slices.Contains(seen, 10) || !slices.Contains(seen, 14) {
		t.Error("no action was clipped to a bound")
	}
}

type envFunc func(*envs.Batch) error

func (f envFunc) Step(b *envs.Batch) error { return f(b) }
func (envFunc) Close() error               { return nil }

func TestBadValuesAreNamedAndNeverSubmitted(t *testing.T) {
	for want, spoil := range map[string]func(b *envs.Batch){
		`env 1 wrote NaN to element 2 of the observation field "state"`: func(b *envs.Batch) {
			envs.Values[float32](b.Observations[1], 0)[2] = float32(math.NaN())
		},
		"env 0 gave the reward -Inf":           func(b *envs.Batch) { b.Rewards[0] = float32(math.Inf(-1)) },
		"env 1 reported the unknown outcome 9": func(b *envs.Batch) { b.Outcomes[1] = 9 },
	} {
		_, err := record(t, options(t, testkit.FlatSpec(3, 2), 4, 2), envFunc(func(b *envs.Batch) error {
			for _, obs := range b.Observations {
				clear(obs[0])
			}
			spoil(b)
			return nil
		}), 1)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The ring and the weights are the real ones, and the count covers the owner's side too.
func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, name := range envs.Names() {
		t.Run(name, func(t *testing.T) {
			settings, _ := envs.Lookup(name)
			spec, err := settings.Spec(t.Context())
			testkit.Must(t, err)
			env, err := settings.Open(t.Context(), []uint64{1, 2, 3})
			testkit.Must(t, err)
			o := optionsWith(t, spec, network.Settings{LSTM: 5}, 12, 3)
			g := shm.Geometry{Producers: 1, Vector: 3, Batch: 3, SlotBytes: o.Layout.Bytes}
			ring, producers := testkit.Ring(t, g)
			weights := testkit.Weights(t, o.Architecture.Len())

			a, batch := New(testkit.Arena(t), o), make([]int32, 3)
			var reader Weights = weights.Reader(0)
			testkit.Must(t, a.reset(env))
			testkit.NoAllocations(t, func() error {
				defer ring.Release(batch)
				return errors.Join(a.rollout(t.Context(), env, producers[0], reader), ring.Take(batch))
			})
		})
	}
}
