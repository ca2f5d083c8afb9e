package train

import (
	"fmt"
	"math"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/run"
)

const (
	// graceShare is the part of its budget in which a run need show no progress.
	graceShare = 0.25
	// fewOptimizerSteps are too few for most envs. The easiest take some hundreds.
	fewOptimizerSteps = 500
	// collapsedShare is of a uniform policy's entropy or, for a Gaussian, of its initial standard deviation.
	collapsedShare = 0.03
	// poorExplainedVariance is what a value that is little better than a constant has.
	poorExplainedVariance = 0.1
)

// A diagnosis is a reason why a run is not learning, which its metrics show.
type diagnosis struct{ cause, remedy string }

// diagnose returns those of a run whose returns have not improved. A run that began with trained weights may have
// nothing to improve, so it gets none.
func diagnose(s *run.Spec, line metrics.Line, trend metrics.Trend) (found []diagnosis) {
	c := s.Config
	early := float64(line.Steps) < graceShare*float64(c.Steps) && (c.Duration == 0 || line.Seconds < graceShare*c.Duration.Seconds())
	if trend.Improved() || c.InitFrom != "" || line.Entropy == nil {
		return nil
	}
	if *line.Entropy < collapsedEntropy(s.Env.Spec.Action, c.Model.LogStd) {
		found = append(found, diagnosis{
			cause:  "the policy's entropy has collapsed, so it no longer explores",
			remedy: fmt.Sprintf("raise algorithm.entropy_cost from %v, or lower optimizer.learning_rate from %v", c.Algorithm.EntropyCost, c.Optimizer.LearningRate),
		})
	}
	if early {
		return found
	}
	if steps := optimizerSteps(s); steps < fewOptimizerSteps {
		found = append(found, diagnosis{
			cause:  fmt.Sprintf("its budget has room for only %d steps of the optimizer", steps),
			remedy: fmt.Sprintf("raise steps from %d, or lower learner.batch from %d", c.Steps, c.Learner.Batch),
		})
	}
	switch {
	case trend.StandardError == 0 && trend.First == trend.Latest:
		found = append(found, diagnosis{
			cause:  "every episode has the same return, so no action looks better than another",
			remedy: "try exploration.episodic and exploration.lifetime, or give the env a denser reward",
		})
	case line.ExplainedVariance != nil && *line.ExplainedVariance < poorExplainedVariance:
		found = append(found, diagnosis{cause: "the value explains almost none of its targets' variance", remedy: valueRemedy(s)})
	}
	return found
}

// collapsedEntropy returns the entropy, in nats, below which a policy nearly always takes the same action.
func collapsedEntropy(actions envs.ActionSpace, initialLogStd float64) (entropy float64) {
	entropy = float64(len(actions.Low)) * (0.5*math.Log(2*math.Pi*math.E) + initialLogStd + math.Log(collapsedShare))
	for _, options := range actions.Choices {
		entropy += collapsedShare * math.Log(float64(options))
	}
	return entropy
}

// optimizerSteps returns about how many a run takes in its whole budget.
func optimizerSteps(s *run.Spec) int64 {
	c := s.Config
	updates := c.Steps / int64(c.FreshTrajectories()*c.Learner.Unroll)
	return updates * int64(s.OptimizerSteps())
}

func valueRemedy(s *run.Spec) string {
	switch c := s.Config; {
	case !c.Algorithm.NormalizeReturns:
		return "set algorithm.normalize_returns = true"
	case !c.Env.Normalize && c.Model.Torso == network.MLP:
		return "set env.normalize = true"
	case !c.Model.Recurrent():
		return "the observation may hide what the reward depends on; try env.frame_stack or model.lstm"
	}
	return "the reward may not depend on the observation; check the env"
}
