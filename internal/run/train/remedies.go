package train

import (
	"fmt"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
)

// remedies names what would ease each bottleneck. The part that waits leaves its CPUs free, so the other may take
// them all.
func remedies(s *run.Spec) map[string]string {
	envs, inference := actorRemedies(s)
	return map[string]string{
		metrics.Learner:   learnerRemedy(s.Config, s.Host.CPUs),
		metrics.Envs:      envs,
		metrics.Inference: inference,
		metrics.Network:   networkRemedy(s.Config),
	}
}

func networkRemedy(c *config.Config) string {
	switch {
	case c.Learner.Count == 1:
		return raise(c, "cluster.credits")
	case c.Cluster.Listens():
		return raise(c, "learner.batch") + " if all_reduce_share is large, or else cluster.credits"
	}
	return raise(c, "learner.batch") + ", or lower learner.count"
}

func learnerRemedy(c *config.Config, cpus int) string {
	switch {
	case c.Learner.OnGPU() && c.Learner.Precision == config.Float32:
		return "try learner.precision=bf16"
	case c.Learner.OnGPU():
		return "raise learner.batch and learner.microbatch"
	case c.Learner.Threads < cpus:
		return raise(c, "learner.threads")
	case c.Algorithm.Kind == config.PPO && c.Algorithm.Epochs > 1:
		return fmt.Sprintf("lower algorithm.epochs from %d, or use a GPU", c.Algorithm.Epochs)
	}
	return "use a GPU (learner.device) or a smaller model"
}

func actorRemedies(s *run.Spec) (envs, inference string) {
	addNodes := "add nodes, with cluster.listen"
	if s.Config.Cluster.Listens() {
		addNodes = "add nodes, with impala actor --join"
	}
	switch {
	case s.Actors.Count == 0:
		return addNodes, addNodes
	case s.Actors.Count < s.Host.CPUs && s.Schedule.CanAddActor(s.Actors):
		addActors := raise(s.Config, "actors.count")
		return addActors, addActors
	}
	return addNodes, raise(s.Config, s.Schedule.EnvsSetting()) + ", or add nodes"
}

func raise(c *config.Config, key string) string {
	return fmt.Sprintf("raise %s from %d", key, c.Int(key))
}
