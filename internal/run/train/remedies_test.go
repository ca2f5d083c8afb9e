package train

import (
	"strings"
	"testing"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/testkit"
)

func TestARemedyIsOneThatTheHostHasRoomFor(t *testing.T) {
	for _, c := range []struct {
		overrides  string
		cpus       int
		part, want string
	}{
		{"learner.threads=4", 16, metrics.Learner, "raise learner.threads from 4"},
		{"learner.threads=4", 4, metrics.Learner, "use a GPU"},
		{"learner.threads=4 algorithm=ppo", 4, metrics.Learner, "lower algorithm.epochs from 10"},
		{"learner.device=cuda", 16, metrics.Learner, "try learner.precision=bf16"},
		{"learner.device=cuda learner.precision=bf16", 16, metrics.Learner, "raise learner.batch"},
		{"actors.count=2", 16, metrics.Envs, "raise actors.count from 2"},
		{"actors.count=2", 2, metrics.Envs, "add nodes, with cluster.listen"},
		{"actors.count=2 actors.envs=3", 2, metrics.Inference, "raise actors.envs from 3"},
		{"learner.schedule=lockstep learner.batch=8", 2, metrics.Inference, "raise learner.batch from 8"},
		{"actors.count=0 cluster.listen=:0", 16, metrics.Inference, "add nodes, with impala actor"},
		{"cluster.listen=:0 cluster.credits=5", 16, metrics.Network, "raise cluster.credits from 5"},
	} {
		loaded, err := config.Load(config.Source{Text: []byte(`env "cartpole" {}`)}, strings.Fields(c.overrides))
		testkit.Must(t, err)
		spec, err := run.Resolve(loaded, []run.Task{{Raw: testkit.FlatSpec(4, 2)}}, run.Host{CPUs: c.cpus})
		testkit.Must(t, err)
		if got := remedies(spec)[c.part]; !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}
