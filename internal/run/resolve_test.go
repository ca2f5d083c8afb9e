package run

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/envs"
	_ "github.com/impala/impala/envs/cartpole"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/testkit"
)

// load returns a config with nothing but an env and some overrides, which are apart by spaces.
func load(t *testing.T, overrides string) *config.Config {
	t.Helper()
	c, err := config.Load(config.Source{Name: "run.hcl", Text: []byte(`env "cartpole" {}`)}, strings.Fields(overrides))
	testkit.Must(t, err)
	return c
}

func resolve(t *testing.T, c *config.Config, h Host) *Spec {
	t.Helper()
	s, err := Resolve(c, []Task{{Raw: testkit.FlatSpec(4, 2)}}, h)
	testkit.Must(t, err)
	return s
}

// resolveNode returns the spec of a node that joins a learner with two CPUs.
func resolveNode(t *testing.T, learnerOverrides string, cpus int) *Spec {
	t.Helper()
	text, err := resolve(t, load(t, learnerOverrides), Host{CPUs: 2}).Config.RenderForNode()
	testkit.Must(t, err)
	c, err := config.LoadNode(text, nil)
	testkit.Must(t, err)
	return resolve(t, c, Host{CPUs: cpus, IsNode: true})
}

// sameRun compares all but the hosts and the architectures, which hold functions.
func sameRun(a, b *Spec) bool {
	learnerA, learnerB := a.Learner, b.Learner
	learnerA.Options.Architecture = nil
	learnerB.Options.Architecture = nil
	return a.HCL == b.HCL && a.Ring == b.Ring && a.Actors == b.Actors && reflect.DeepEqual(learnerA, learnerB)
}

var varied = []string{
	"", "algorithm=ppo model.lstm=8 learner.unroll=64", "replay.slots=100 cluster.listen=:0", "learner.device=cuda env.normalize=true",
	"learner.schedule=lockstep learner.lag=1", "learner.precision=bf16 exploration.episodic=0.1",
}

func TestResolveChangesNoConfigAndGivesTheSameSpecAgain(t *testing.T) {
	for _, overrides := range varied {
		c := load(t, overrides)
		first := resolve(t, c, Host{CPUs: 6})
		resolve(t, c, Host{CPUs: 64, GPU: cuda.GPU{Bytes: 1 << 30}})
		if !reflect.DeepEqual(c, load(t, overrides)) {
			t.Errorf("%q: the config has changed to %+v", overrides, c)
		}
		if again := resolve(t, c, Host{CPUs: 6}); !sameRun(again, first) {
			t.Errorf("%q gives\n%s\nand then\n%s", overrides, first.HCL, again.HCL)
		}
	}
}

func TestASpecsTextResolvesToTheSameRunOnAnyHost(t *testing.T) {
	for _, overrides := range varied {
		first := resolve(t, load(t, overrides), Host{CPUs: 2})
		c, err := config.Load(config.Source{Text: []byte(first.HCL)}, nil)
		testkit.Must(t, err)
		again := resolve(t, c, Host{CPUs: 64, GPU: cuda.GPU{Bytes: 1 << 30}})
		// Only how the threads share a microbatch out follows the host's CPUs, and never in lockstep.
		again.Learner.Device.SharesCPUs = first.Learner.Device.SharesCPUs
		if o := &again.Learner.Options; !strings.Contains(overrides, "lockstep") {
			o.Microbatch, o.Shards = o.Microbatch*o.Shards, first.Learner.Options.Shards
		}
		if !sameRun(again, first) {
			t.Errorf("%q gives\n%s\nand then\n%s", overrides, first.HCL, again.HCL)
		}
	}
}

func TestAutoTakesTheHostsGPUOrElseTheCPUInFloat32(t *testing.T) {
	c := load(t, "learner.precision=bf16")
	if d := resolve(t, c, Host{CPUs: 2, GPU: cuda.GPU{Bytes: 1 << 30}}).Learner.Device; d.Name != "cuda:0" || !d.OnGPU || d.Precision != cuda.BF16 {
		t.Errorf("with a GPU, the device is %+v", d)
	}
	if d := resolve(t, c, Host{CPUs: 2}).Learner.Device; d.Name != "cpu" || d.OnGPU || d.Precision != cuda.Float32 {
		t.Errorf("with none, the device is %+v", d)
	}
}

func TestAGPULeavesTheCPUsToTheActors(t *testing.T) {
	for overrides, want := range map[string]schedule.Actors{
		"":               {Count: 15, EnvsEach: 6},
		"actors.envs=16": {Count: 6, EnvsEach: 16},
		"actors.count=3": {Count: 3, EnvsEach: 16},
	} {
		s := resolve(t, load(t, "learner.device=cuda "+overrides), Host{CPUs: 16})
		if s.Actors != want || s.Config.Learner.MicrobatchSteps != cuda.Microbatch(s.Policy.Architecture.RowBytes()) {
			t.Errorf("%q gives %+v and %+v, want %+v", overrides, s.Config.Learner, s.Actors, want)
		}
	}
	if s := resolve(t, load(t, "learner.device=cuda learner.microbatch=40"), Host{CPUs: 16}); s.Learner.MicrobatchSteps != 40 {
		t.Errorf("a microbatch of 40 steps becomes one of %d", s.Learner.MicrobatchSteps)
	}
}

func TestAGPUTakesABatchThatIsTooLargeInEqualParts(t *testing.T) {
	c := load(t, "")
	for maxSteps, wantTrajectories := range map[int]int{1: 1, 200: 8, 320: 16, 639: 16, 640: 32, 9999: 32} {
		complete := c.Complete(config.Derived{MicrobatchSteps: gpuMicrobatchSteps(c, maxSteps)})
		if got := resolveLearner(&Spec{Config: complete, Share: complete}, Device{OnGPU: true}).MicrobatchSequences; got != wantTrajectories {
			t.Errorf("with room for %d steps, a microbatch has %d trajectories, want %d", maxSteps, got, wantTrajectories)
		}
	}
}

func TestANodeFitsItsOwnActors(t *testing.T) {
	for _, c := range []struct {
		override string
		cpus     int
		want     string
	}{{"actors.count=0", 2, "{2 16 float32 local 10 1m0s 8s}"}, {"actors.count=5", 16, "{16 2 float32 local 10 1m0s 8s}"}, {"seed=2", 128, "{128 1 float32 local 10 1m0s 8s}"}, {"actors.envs=8", 64, "{12 8 float32 local 10 1m0s 8s}"}} {
		node := resolveNode(t, "cluster.listen=:0 memory.limit=1GB "+c.override, c.cpus).Config
		if fmt.Sprint(node.Actors) != c.want || node.Memory.Limit != 0 {
			t.Errorf("%+v gives %+v and %+v", c, node.Actors, node.Memory)
		}
	}
}

func TestWithReplayANodeFitsTheFreshPartOfABatch(t *testing.T) {
	if a := resolveNode(t, "cluster.listen=:0 replay.slots=100 replay.fraction=0.75", 4).Actors; a.Count != 4 || a.EnvsEach != 2 {
		t.Errorf("8 fresh trajectories a batch give %+v", a)
	}
}

func TestDefaultsUseTheCPUsAtAModestLag(t *testing.T) {
	for _, overrides := range []string{"", "learner.batch=1", "learner.batch=256", "actors.envs=16", "actors.count=8"} {
		c := load(t, overrides)
		for cpus := 1; cpus <= 128; cpus++ {
			s := resolve(t, c, Host{CPUs: cpus})
			threads := s.Learner.Device.Threads
			busy := s.Actors.Count + threads
			if s.Schedule.PolicyLag(s.Ring) > 4 || threads > cpus || overrides == "" && (busy < cpus || busy > cpus+2) {
				t.Errorf("%d CPUs and %q give %+v and %d threads", cpus, overrides, s.Actors, threads)
			}
		}
	}
}

func TestInLockstepTheActorsFitTheBatchAndTheResultDoesNotFollowTheCPUs(t *testing.T) {
	for overrides, want := range map[string]string{ // count x envs of batch, on 1, 6 and 64 CPUs
		"":                               "1x32/32 4x8/32 32x1/32",
		"actors.envs=4":                  "8x4/32 8x4/32 8x4/32",
		"actors.count=3 actors.envs=5":   "3x5/15 3x5/15 3x5/15",
		"cluster.listen=:0":              "1x8/32 2x8/32 2x8/32",
		"learner.lag=1 learner.batch=12": "1x12/12 3x4/12 12x1/12",
	} {
		var got []string
		microbatches := map[int]bool{}
		for _, cpus := range []int{1, 6, 64} {
			s := resolve(t, load(t, "learner.schedule=lockstep "+overrides), Host{CPUs: cpus})
			got = append(got, fmt.Sprintf("%dx%d/%d", s.Actors.Count, s.Actors.EnvsEach, s.Ring.Batch))
			microbatches[s.Learner.MicrobatchSequences] = true
		}
		if strings.Join(got, " ") != want || len(microbatches) != 1 {
			t.Errorf("%q gives %v, with the microbatches %v", overrides, got, microbatches)
		}
	}
}

func TestARoundIsSpreadOverNodesAndTheirCPUs(t *testing.T) {
	for _, c := range []struct {
		overrides   string
		nodes, cpus int
		want        string
	}{
		{"", 4, 32, "[actors.count=0 actors.envs=1 learner.batch=32] <nil>"},
		{"learner.batch=128", 3, 4, "[actors.count=4 actors.envs=8 learner.batch=128] <nil>"},
		{"actors.envs=4", 3, 4, "[actors.count=2 actors.envs=4 learner.batch=32] <nil>"},
		{"actors.count=0", 3, 4, "cannot be shared"},
	} {
		loaded := load(t, "learner.schedule=lockstep cluster.listen=:0 "+c.overrides)
		if got := fmt.Sprintln(Spread(loaded, c.cpus, c.nodes, c.cpus)); !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestPPOCutsAMinibatchIntoSequencesThatDivideATrajectory(t *testing.T) {
	l := resolve(t, load(t, "algorithm=ppo model.lstm=4 learner.unroll=100"), Host{CPUs: 2}).Learner
	if l.SequenceSteps != 25 || l.MinibatchSequences != 2 || l.MicrobatchSequences != 2 || l.MicrobatchSteps != 50 {
		t.Errorf("got %+v", l)
	}
}

func TestOnlyASmallNetworkHasShards(t *testing.T) {
	for _, c := range []struct {
		env                       envs.Spec
		overrides                 string
		wantShards, wantSequences int // the latter in each shard's microbatch
	}{
		{observing(vector), "", 4, 4},
		{observing(vector), "model.lstm=32", 4, 6},
		{observing(vector), "learner.microbatch=60", 3, 1},
		{observing(vector), "learner.batch=1", 1, 1},
		{observing(vector), "defaults=1", 4, 1},
		{observing(vector), "actors.count=8", 1, 4},
		{observing(vector), "actors.count=8 learner.batch=512", 4, 4},
		{observing(vector), "learner.schedule=lockstep", 1, 8},
		{testkit.Atari, "", 1, 4},
	} {
		s, err := Resolve(load(t, "learner.threads=4 "+c.overrides), []Task{{Raw: c.env}}, Host{CPUs: 8})
		testkit.Must(t, err)
		if o := s.Learner.Options; o.Shards != c.wantShards || o.Microbatch != c.wantSequences {
			t.Errorf("%v with %q has %d shards of %d sequences", c.env.Observation, c.overrides, o.Shards, o.Microbatch)
		}
	}
}
