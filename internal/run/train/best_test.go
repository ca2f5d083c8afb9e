package train

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
)

func cartpole(t *testing.T, overrides ...string) *run.Spec {
	return runtest.Spec(t, "cartpole.hcl", overrides...)
}

// observeEpisodes counts so many episodes of one step with a return, as an update does.
func observeEpisodes(t *testing.T, s *session, episodes int, each float32) {
	pool := trajectory.NewPool(trajectory.NewLayout(testkit.FlatSpec(1, 2), episodes, 0), 1)
	copy(pool.Slots[0].Flags(), slices.Repeat([]trajectory.Flags{trajectory.First}, episodes+1))
	copy(pool.Slots[0].Rewards(), slices.Repeat([]float32{each}, episodes))
	s.Learner.Progress.Steps += int64(episodes)
	s.recorder.Observe(&learner.Update{Batch: []trajectory.Sequence{pool.Slots[0].Sequence()}})
	s.best.savedAt = time.Time{} // its cooldown is over
	testkit.Must(t, s.saveBestIfDue())
}

func expectSteps(t *testing.T, c saved.Choice, want int64) {
	t.Helper()
	f, err := c.Open(hclog.NewNullLogger())
	testkit.Must(t, err)
	defer f.Close()
	if got, err := saved.OriginOf(f); err != nil || got.Steps != want {
		t.Fatalf("got %v and %v, want step %d", got, err, want)
	}
}

// fork starts again in a copy of a session's folder, as after a kill.
func fork(t *testing.T, s *session, spec *run.Spec) *session {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(s.folder.Dir)))
	return start(t, spec, dir)
}

func TestTheBestIsCaughtBetweenSavesAndOutlivesThem(t *testing.T) {
	spec := cartpole(t, "checkpoint.keep=1")
	s := start(t, spec, t.TempDir())
	observeEpisodes(t, s, 3, 1000) // luck, which must not stay the best
	testkit.Must(t, s.save())
	expectSteps(t, saved.Choice{Path: s.folder.Dir, Best: true}, 3)
	for _, each := range []float32{-9, -2, -5} {
		observeEpisodes(t, s, 100, each)
	}
	testkit.Must(t, s.save())
	observeEpisodes(t, s, 100, -1)
	expectSteps(t, saved.Choice{Path: s.folder.Dir, Best: true}, 403)

	s = fork(t, s, spec)
	if steps := s.Learner.Progress.Steps; steps != 303 {
		t.Fatalf("resumed from step %d", steps)
	}
	observeEpisodes(t, s, 150, -1.5)
	testkit.Must(t, s.save())
	expectSteps(t, saved.Choice{Path: s.folder.Dir, Best: true}, 403)
	expectSteps(t, saved.Choice{Path: s.folder.Dir}, 453)
	observeEpisodes(t, s, 100, 0)
	expectSteps(t, saved.Choice{Path: s.folder.Dir, Best: true}, 553)
}

func TestABestThatIsOfNoUseIsSetAside(t *testing.T) {
	spec := cartpole(t)
	s := start(t, spec, t.TempDir())
	observeEpisodes(t, s, 100, 1)
	expectSteps(t, saved.Choice{Path: s.folder.Dir}, 100) // there is no other
	expect := func(what string, spec *run.Spec, aside bool) {
		again := fork(t, s, spec)
		moved := slices.ContainsFunc(again.folder.Aside, func(path string) bool { return strings.HasSuffix(path, "best.safetensors") })
		if moved != aside || again.best.score.FullWindow() == aside || again.Learner.Progress.Steps != 0 {
			t.Errorf("%s: set aside %v, with the score %v at step %d", what, again.folder.Aside, again.best.score, again.Learner.Progress.Steps)
		}
	}
	expect("the same run", spec, false)
	expect("another model", cartpole(t, "model.hidden=[3]"), true)
	expect("another env", cartpole(t, "env.time_limit=9"), true)
	testkit.Must(t, os.Truncate(runfolder.Checkpoints(s.folder.Dir).Best(), 5000))
	expect("damage", spec, true)
}

func TestARunThatOnlyRisesSeldomSavesTheBest(t *testing.T) {
	const took = 20 * time.Millisecond
	var b best
	saves, begun := 0, time.Now()
	for age := time.Duration(0); age < 24*time.Hour; age += 100 * time.Millisecond {
		if score := (metrics.Score{Episodes: 100, Mean: age.Seconds()}); b.due(score, begun.Add(age)) {
			b = best{score: score, runAge: age, savedAt: begun.Add(age), saveTook: took}
			saves++
		}
	}
	// One a second for 100 s, and then 100 ln(864) more.
	if saves < 750 || saves > 800 {
		t.Errorf("it saved %d times in a day", saves)
	}
}

func TestInitFromTakesTheWeightsAndTheNormalizerAlone(t *testing.T) {
	spec := cartpole(t, "env.normalize=true")
	learn := func(s *session, seed uint64) {
		testkit.Must(t, s.Learner.Learn(trajectory.RandomPool(rng.New(seed), spec.Policy.Layout, spec.Config.Learner.Batch).Ring(), s.weights, s.afterUpdate))
	}
	params := func(s *session) []float32 {
		values := make([]float32, spec.Policy.Architecture.Len())
		testkit.Must(t, s.Device.Read(values, s.Learner.Params()))
		return values
	}
	source := start(t, spec, t.TempDir())
	learn(source, 1)
	testkit.Must(t, source.save())
	derived := start(t, cartpole(t, "env.normalize=true", "seed=2", "init_from="+source.folder.Dir), filepath.Join(t.TempDir(), "new"))
	testkit.Close(t, "parameters", params(derived), params(source), 0)
	if want := (learner.Progress{Inherited: source.Learner.Progress.Steps}); derived.Learner.Progress != want || derived.recorder.History().Episodes != 0 {
		t.Errorf("the counters are %+v, want %+v", derived.Learner.Progress, want)
	}
	for _, m := range derived.Learner.Moments() {
		values := make([]float32, m.Buffer.Len)
		testkit.Must(t, derived.Device.Read(values, m.Buffer))
		testkit.Close(t, m.Name, values, make([]float32, len(values)), 0)
	}

	// The statistics go on as the source's do, and are not replaced by those of the first batch.
	learn(source, 2)
	learn(derived, 2)
	testkit.Close(t, "statistics", params(derived)[spec.Policy.Architecture.TrainableLen():], params(source)[spec.Policy.Architecture.TrainableLen():], 0)
}
