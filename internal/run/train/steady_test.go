package train

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
	"github.com/impala/impala/shm"
)

// The actor runs in this process, so the count covers acting, both bonuses, PPO's targets and epochs,
// publishing, and the metrics.
func TestAWholeRoundOfPPOAllocatesNothing(t *testing.T) {
	spec := runtest.Spec(t, "steady-ppo.hcl", "model.hidden=[16]", "actors.count=1", "learner.unroll=25",
		"exploration.episodic=0.1", "exploration.lifetime=0.1", "exploration.lifetime_entries=1024")
	c := run.NewLearnerParts(testkit.Arena(t), spec, cuda.GPU{})
	owner, producers := testkit.Ring(t, spec.Ring)
	weights := testkit.Weights(t, spec.Policy.Architecture.Len())
	testkit.Must(t, errors.Join(c.Device.Open(), c.Converter.Initialize(c.Learner.Params(), 1), c.Learner.Publish(weights)))
	defer c.Device.Close()
	recorder := metrics.NewRecorder(c.Learner.Progress, metrics.History{}, metrics.Run{PPO: true, Episodic: true, Lifetime: true})
	recorder.Attach(io.Discard, io.Discard, recorder.EpisodeColumns())

	envRange := run.EnvRange{Count: spec.Actors.EnvsEach, Seed: 1}
	env, err := spec.Env.Open(t.Context(), spec.Config.Env.Tasks(), envRange)
	testkit.Must(t, err)
	actor := spec.Policy.NewActor(testkit.Arena(t), envRange, nil)
	actorWeights := schedule.ActorWeights{Schedule: spec.Schedule, Reader: weights.Reader(0), Ring: producers[0]}
	var acting sync.WaitGroup
	defer acting.Wait()
	defer producers[0].Stop()
	acting.Go(func() {
		if err := actor.Run(context.Background(), env, producers[0], actorWeights); !errors.Is(err, shm.ErrStopped) {
			t.Error(err)
			owner.Stop()
		}
	})

	observe := func(u *learner.Update) { recorder.Observe(u) }
	testkit.NoAllocations(t, func() error {
		owner.Begin(c.Learner.Progress.Updates)
		return c.Learner.Learn(owner, weights, observe)
	})
	if line := recorder.Peek(); line.Episodes == 0 || c.Learner.Bonus.Fill() == 0 {
		t.Errorf("there were %d episodes, and %v of the lifetime counts are in use", line.Episodes, c.Learner.Bonus.Fill())
	}
}
