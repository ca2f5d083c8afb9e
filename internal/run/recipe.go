package run

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
)

const (
	maxShortVector = 4096 // inputs
	referenceWidth = 128  // of the hidden layers; wider ones get a lower learning rate

	smallBudget    = 100_000 // steps, for which an update takes 2 fresh trajectories
	maxFresh       = 8       // trajectories; a budget that allows more has updates enough without replay
	shortUnroll    = 16
	maxReplayRatio = 8        // times that a trajectory is learned from
	replayBatches  = 32       // in the replay buffer; older trajectories are of policies too unlike the learner's
	maxReplayBytes = 16 << 20 // which the replay buffer stays below
	warmupUpdates  = 300
)

// recipe chooses the defaults that decide what is learned. They follow the env's spaces and the budget, and never
// the env's name or the host. docs/learning.md has their reasons, and what they score.
type recipe struct {
	*config.Config
	env  envs.Spec
	arch *network.Architecture // of the config so far
}

// chooseDefaults returns a config with the recipe's values for the settings that it has left out.
func chooseDefaults(c *config.Config, env envs.Spec) *config.Config {
	arch, err := network.NewArchitecture(env, c.Model)
	if err != nil { // Resolve reports it
		return c
	}
	r := &recipe{Config: c, env: env, arch: arch}
	r.replaceWrappers()
	if c.Defaults == config.FixedDefaults {
		return r.Config
	}
	local := mayChooseActing(c)
	if local {
		r.chooseNetwork()
	}
	r.chooseReturns()
	if c.Algorithm.Kind == config.IMPALA {
		r.chooseLoss()
		if local {
			r.chooseBatch()
		}
		r.chooseRate()
	}
	return r.Config
}

// mayChooseActing reports whether a default may change how the actors work. A node may be a program that implements only the
// plainest network, and a small batch would make its policy lag large. Lockstep must give the same weights with nodes as without.
func mayChooseActing(c *config.Config) bool {
	return !c.Cluster.Listens() && c.Learner.Schedule != schedule.LockstepName
}

// choose reports whether the values work with the other settings.
func (r *recipe) choose(reason string, values config.Values) (ok bool) {
	r.Config, ok = r.Choose(config.Choice{Reason: reason, Values: values})
	return ok
}

// replaceWrappers has the learner normalise what the env's family has left to it.
func (r *recipe) replaceWrappers() {
	const reason = "in the place of env.wrappers"
	observations, rewards := leftToTheLearner(r.Env)
	if observations && r.hasNumericVector() {
		r.Config, _ = r.Require(config.Choice{Reason: reason, Values: config.Values{"env.normalize": true}})
	}
	if rewards {
		r.Config, _ = r.Require(config.Choice{Reason: reason, Values: config.Values{"algorithm.normalize_returns": true}})
	}
}

func (r *recipe) isMLP() bool { return r.arch.Settings.Torso == network.MLP }

func (r *recipe) chooseNetwork() {
	if r.hasNumericVector() {
		r.choose("for numbers of unknown scale", config.Values{"env.normalize": true})
	}
	if !r.isMLP() {
		return
	}
	values := config.Values{"model.activation": "tanh"}
	// A long input would make the weights the largest part of the plan, and a second core would double every slot's state.
	if r.inputs() <= maxShortVector && !r.Model.Recurrent() {
		values["model.hidden"] = []int{referenceWidth, referenceWidth}
		values["model.separate"] = true
	}
	r.choose("for an observation with no image", values)
}

func (r *recipe) inputs() (n int) {
	for _, in := range r.arch.Inputs {
		n += in.Y.Len()
	}
	return n
}

// hasNumericVector reports whether some field is neither an image, nor classes, nor a mask.
func (r *recipe) hasNumericVector() bool {
	for i, f := range r.env.Observation {
		if f.Classes == 0 && f.Name != r.env.Action.Mask && !r.arch.IsImage(i) {
			return true
		}
	}
	return false
}

func (r *recipe) chooseReturns() {
	if r.Given("algorithm.reward_scale") {
		r.choose("so as not to undo algorithm.reward_scale", config.Values{"algorithm.normalize_returns": false})
		return
	}
	r.choose("for rewards of unknown scale", config.Values{"algorithm.normalize_returns": true})
}

func (r *recipe) chooseLoss() {
	values := config.Values{"algorithm.lambda": 0.95, "algorithm.ratio_clip": 0.5}
	if r.isMLP() {
		values["algorithm.entropy_cost"] = 3e-4
	}
	r.choose("for IMPALA's loss", values)
}

// chooseBatch gives a small budget enough updates, by taking few fresh trajectories for each. Replay fills the
// rest of the batch, or else the batch is small.
func (r *recipe) chooseBatch() {
	fresh := r.freshTrajectories()
	if fresh > maxFresh || !r.LeftOut("learner.batch") || r.Replay.Slots > 0 {
		return
	}
	reason := fmt.Sprintf("for a budget of %s steps", humanize.Comma(r.Steps))
	r.choose(reason, config.Values{"learner.unroll": shortUnroll})

	batch := min(maxReplayRatio*fresh, r.Learner.Batch)
	slotBytes := resolvePolicy(r.Config, r.arch, 0, 0).Layout.Bytes // What an env reports must not change what is learned.
	slots := min(replayBatches*batch, (maxReplayBytes-1)/slotBytes)
	withReplay := config.Values{"learner.batch": batch, "replay.slots": slots, "replay.fraction": 1 - float64(fresh)/float64(batch)}
	if r.LeftOut("replay.slots") && slots >= 2*batch && r.choose(reason, withReplay) {
		return
	}
	r.choose(reason, config.Values{"learner.batch": 2 * fresh})
}

// freshTrajectories returns a power of two that grows with the square root of the budget, as the number of updates then
// does. It is enough for the envs that the user has asked for to keep the policy lag small, and for each
// learner to have one.
func (r *recipe) freshTrajectories() int {
	mix := r.ScheduleRequest().Mix
	askedEnvs := max(max(1, r.Actors.Count)*max(1, r.Actors.Envs, mix.Agents), max(1, mix.Agents)*mix.Tasks)
	fresh := 2
	for steps := r.Steps; steps >= 4*smallBudget || 3*fresh < askedEnvs || fresh < r.Learner.Count; steps /= 4 {
		fresh *= 2
	}
	return fresh
}

// chooseRate is for Adam, whose first steps all have the full rate, before the value has learned anything.
func (r *recipe) chooseRate() {
	if r.Optimizer.Kind != config.Adam || !r.LeftOut("optimizer.learning_rate") {
		return
	}
	rate := 5e-4
	if r.isMLP() {
		width := slices.Max(slices.Concat([]int{referenceWidth}, r.Model.Hidden, r.Model.Joined))
		rate = math.Round(1e5*1.5e-3*math.Sqrt(referenceWidth/float64(width))) / 1e5
	}
	warmup := min(r.Steps/10, warmupUpdates*int64(r.FreshTrajectories()*r.Learner.Unroll))
	r.choose("for Adam with this network", config.Values{"optimizer.learning_rate": rate, "optimizer.warmup": warmup})
}
