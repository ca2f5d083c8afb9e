package train

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
)

func TestThePlanIsWhatARunTakes(t *testing.T) {
	spec := runtest.Atari(t)
	s := start(t, spec, t.TempDir())
	planned, total := map[string]int{}, 0
	for _, item := range s.plan.Items {
		total += item.Bytes
		if !item.Estimate {
			planned[item.Name()] = item.Bytes
		}
	}

	taken := map[string]int{}
	for name, file := range map[string]*os.File{"shared: trajectory slots": s.Ring.Files(0)[0], "shared: published weights": s.weights.File()} {
		info, err := file.Stat()
		testkit.Must(t, err)
		taken[name] = int(info.Size())
	}
	learner, actors := testkit.Arena(t), testkit.Arena(t)
	run.NewLearnerParts(learner, spec, cuda.GPU{})
	for range spec.Actors.Count {
		spec.Policy.NewActor(actors, run.EnvRange{Count: spec.Actors.EnvsEach}, nil)
	}
	for _, item := range learner.Items() {
		taken["learner: "+string(item.Label)] = item.Bytes
	}
	for _, item := range actors.Items() {
		taken["actors: "+string(item.Label)] = item.Bytes
	}
	if !maps.Equal(planned, taken) || total != s.plan.HostBytes {
		t.Errorf("planned %v,\ntaken %v", planned, taken)
	}
}

// start readies a session in dir, short of starting its actors.
func start(t *testing.T, spec *run.Spec, dir string) *session {
	folder, err := runfolder.Open(dir, true)
	testkit.Must(t, err)
	p, err := plan.New(spec)
	testkit.Must(t, err)
	s := &session{
		member: newMember(testkit.Arena(t), spec, p, cuda.GPU{}, hclog.NewNullLogger()),
		folder: folder, savedSteps: noCheckpoint,
	}
	t.Cleanup(func() { testkit.Must(t, s.close()); testkit.Must(t, folder.Close()) })
	damaged, err := s.restore()
	testkit.Must(t, err)
	testkit.Must(t, s.open(damaged))
	return s
}

func TestAResumedLearnerGoesOnBitForBit(t *testing.T) {
	for _, optimizer := range [][]string{{"optimizer=adam"}, {"optimizer=rmsprop"}, {"optimizer=rmsprop", "optimizer.variant=tensorflow"}} {
		spec := runtest.Spec(t, "catch.hcl", append(optimizer, "steps=1000", "model.hidden=[21]")...)
		if spec.Learner.Options.Optimizer.TensorFlow != (len(optimizer) == 2) {
			t.Errorf("%v gives %+v", optimizer, spec.Learner.Options.Optimizer)
		}
		pool := trajectory.RandomPool(rng.New(1), spec.Policy.Layout, spec.Config.Learner.Batch)
		learn := func(s *session) {
			for range 3 {
				testkit.Must(t, s.Learner.Learn(pool.Ring(), s.weights, func(u *learner.Update) { s.recorder.Observe(u) }))
			}
		}
		weights := func(s *session) []float32 {
			values := make([]float32, spec.Policy.Architecture.Len())
			testkit.Must(t, s.Device.Read(values, s.Learner.Params()))
			return values
		}
		first, elsewhere := start(t, spec, t.TempDir()), t.TempDir()
		learn(first)
		testkit.Must(t, first.save())
		testkit.Must(t, os.CopyFS(elsewhere, os.DirFS(first.folder.Dir)))
		resumed := start(t, spec, elsewhere)
		learn(first)
		learn(resumed)

		testkit.Close(t, "weights", weights(resumed), weights(first), 0)
		if a, b := resumed.recorder.History(), first.recorder.History(); resumed.Learner.Progress != first.Learner.Progress || !reflect.DeepEqual(a.Recent, b.Recent) {
			t.Errorf("the counters are %+v, want %+v", resumed.Learner.Progress, first.Learner.Progress)
		}
	}
}

func TestACheckpointHasPyTorchsNamesAndShapes(t *testing.T) {
	spec := runtest.Atari(t)
	s := start(t, spec, t.TempDir())
	testkit.Must(t, s.save())
	f, err := checkpoint.Open(filepath.Join(s.folder.Dir, "checkpoints", "step-0.safetensors"))
	testkit.Must(t, err)
	defer f.Close()
	shapes := f.Shapes()
	maps.DeleteFunc(shapes, func(name string, _ []int) bool {
		return !strings.HasPrefix(name, "model.") || strings.HasSuffix(name, ".bias")
	})
	want := "map[model.conv1.weight:[32 4 8 8] model.conv2.weight:[64 32 4 4] model.conv3.weight:[64 64 3 3] " +
		"model.dense1.weight:[512 3136] model.policy.weight:[6 512] model.value.weight:[1 512]]"
	if fmt.Sprint(shapes) != want || len(f.Shapes()) != 3*12 || f.Spaces != "[screen: 4 x uint8[84,84]] -> discrete[6]" {
		t.Errorf("got %v for the spaces %s", f.Shapes(), f.Spaces)
	}
}
