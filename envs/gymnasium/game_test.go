package gymnasium

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	hcl "github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/testkit"
)

func probeGame(t *testing.T, overrides ...string) (*run.Spec, error) {
	text := fmt.Sprintf("env \"pettingzoo\" {\npython = %q\npath = \"testdata\"\n}", testkit.Python(t))
	c, err := hcl.Load(hcl.Source{Text: []byte(text)}, overrides)
	testkit.Must(t, err)
	return run.ProbeEnv(t.Context(), c, run.LocalHost())
}

// agentStep is as plain_loop.py prints it.
type agentStep struct {
	Observation, Last []float32 // the latter only if the episode was truncated
	Move              int32
	Reward            float32
	Terminated        bool
}

// playGames has an actor with a new policy play two games side by side, and returns the steps of each agent of each.
func playGames(t *testing.T, spec *run.Spec) [][]agentStep {
	layout, envRange := spec.Policy.Layout, run.EnvRange{Count: 2 * spec.Env.Agents()}
	env, err := spec.Env.Open(t.Context(), spec.Config.Env.Tasks(), envRange)
	testkit.Must(t, err)
	defer env.Close()

	steps, pool := make([][]agentStep, envRange.Count), trajectory.NewPool(layout, envRange.Count)
	ring := pool.Ring()
	ring.OnSubmit = func([]int32) (more bool) {
		for i, slot := range pool.Slots {
			observation := func(row int) []float32 {
				values := make([]float32, layout.Fields[0].Inputs())
				trajectory.Decode(values, slot.Frame(0, row), &layout.Fields[0])
				return values
			}
			flags := slot.Flags()
			for row, reward := range slot.Rewards() {
				if flags[row].Has(trajectory.Masked) {
					continue
				}
				step := agentStep{Observation: observation(row), Move: slot.DiscreteAction(row)[0], Reward: reward, Terminated: flags[row].Has(trajectory.Terminal)}
				if flags[row+1] == trajectory.Masked && !step.Terminated {
					step.Last = observation(row + 1)
				}
				steps[i] = append(steps[i], step)
			}
			more = more || len(steps[i]) < 200
		}
		return more
	}
	err = spec.Policy.NewActor(testkit.Arena(t), envRange, nil).Run(t.Context(), env, ring, make(run.LocalWeights, spec.Policy.Architecture.Len()))
	if len(steps[0]) < 200 {
		t.Fatal(err)
	}
	return steps
}

func TestAgentsStepsAreThoseOfAPlainLoop(t *testing.T) {
	t.Parallel()
	for factory, settings := range map[string]string{
		"games:Skirmish":                      "learner.unroll=5 env.workers=2",
		"games:Melee":                         "learner.unroll=1",
		"pettingzoo.classic.tictactoe_v3:env": "learner.unroll=7 env.channels=last",
	} {
		t.Run(factory, func(t *testing.T) {
			t.Parallel()
			spec, err := probeGame(t, append(strings.Fields(settings), "env.factory="+factory)...)
			testkit.Must(t, err)
			agents, played := spec.Env.Agents(), playGames(t, spec)
			var terminated, truncated int
			for game := range 2 {
				own := played[game*agents:][:agents]
				moves := make([][]int32, agents)
				for agent, steps := range own {
					for _, step := range steps {
						moves[agent] = append(moves[agent], step.Move)
					}
				}
				text, err := json.Marshal(moves)
				testkit.Must(t, err)
				var plain [][]agentStep
				seed := rng.Derive(0, rng.Env, game*agents) & math.MaxInt32
				testkit.Must(t, json.Unmarshal(testkit.RunPython(t, "testdata/plain_loop.py", factory, fmt.Sprint(seed), string(text)), &plain))

				for agent, steps := range plain {
					if len(steps) < 150 {
						t.Fatalf("the plain loop has stopped after %d steps of agent %d", len(steps), agent)
					}
					for i, want := range steps {
						got := own[agent][i]
						padding := make([]float32, len(got.Observation)-len(want.Observation))
						want.Observation = slices.Concat(want.Observation, padding)
						if want.Last != nil {
							want.Last = slices.Concat(want.Last, padding)
							truncated++
						}
						if want.Terminated {
							terminated++
						}
						if !reflect.DeepEqual(got, want) {
							t.Fatalf("game %d, agent %d, step %d: got %+v, want %+v", game, agent, i, got, want)
						}
					}
				}
			}
			if terminated < 10 || truncated < 10 && strings.HasPrefix(factory, "games") {
				t.Errorf("only %d episodes were terminated, and %d truncated", terminated, truncated)
			}
		})
	}
}

func TestAgentsArePaddedMaskedAndToldWhoTheyAre(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"env.factory=games:Skirmish":                    "[observation: float32[3] agent_id: int32[1] of 4 classes action_mask: int8[6]] -> discrete[6] masked by action_mask",
		"env.factory=games:Melee env.agent_id=false":    "[observation: float32[3] action_mask: int8[6]] -> discrete[6] masked by action_mask",
		"env.id=mpe/simple_speaker_listener-v4":         "[observation: float32[11] agent_id: int32[1] of 2 classes action_mask: int8[5]] -> discrete[5] masked by action_mask",
		"env.id=classic/rps-v2 env.kwargs.max_cycles=3": "[observation: int32[1] of 4 classes agent_id: int32[1] of 2 classes] -> discrete[3]",
	} {
		spec, err := probeGame(t, strings.Fields(settings)...)
		testkit.Must(t, err)
		equal(t, settings, spec.Env.Spaces(), want)
	}
}

func TestAGameThatCannotBePlayedIsRefusedByName(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"env.factory=games:Unequal env.kwargs.part=sight":  `the agents "archer" and "spy" cannot share a policy: one observes ['observation: a vector of float32'], and the other ['observation: [9, 9, 3] of uint8']`,
		"env.factory=games:Unequal env.kwargs.part=action": `the agents "archer" and "spy" cannot share a policy: one has choices of [3] options, and the other of []`,
		"env.factory=games:Crowd":                          "has no possible_agents",
		"env.factory=gymnasium.envs.toy_text:TaxiEnv":      `for one agent, write env "gymnasium"`,
		"env.factory=games:Melee env.time_limit=5":         "env.time_limit: it would restart one agent in the middle of a game",
		"env.id=classic/tictactoe-v2":                      `did you mean "classic/tictactoe-v3"?`,
		"":                                                 "env.factory: give one such as",
	} {
		if _, err := probeGame(t, strings.Fields(settings)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
