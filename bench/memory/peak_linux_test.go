package memory

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/configs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
	runplan "github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/testkit"

	_ "github.com/impala/impala" // It registers the envs that the configs name.
)

const pause = 2 * time.Millisecond

type plan struct {
	HostBytes    int     `json:"host_bytes"`
	LimitBytes   int     `json:"limit_bytes"`
	BytesPerStep float64 `json:"bytes_per_step"`
	Roles        guard.Roles
}

func load(t *testing.T, name string, settings []string) *config.Config {
	text, err := fs.ReadFile(configs.FS, name)
	testkit.Must(t, err)
	c, err := config.Load(config.Source{Name: name, Text: text}, settings)
	testkit.Must(t, err)
	return c
}

// planOf also installs the env, and skips a config that does not fit this machine.
func planOf(t *testing.T, name string, settings []string) (p plan) {
	text, err := command(t, "plan", name, settings, "--json").Output()
	if json.Unmarshal(text, &p) == nil && p.HostBytes > p.LimitBytes {
		t.Skipf("it needs %s MiB, and may have %s", mib(p.HostBytes), mib(p.LimitBytes))
	}
	testkit.Must(t, err)
	return p
}

// peak is the most that some runs have taken.
type peak struct {
	reading
	kernelSum int // This is the kernel's PSS just after that reading.
	actorPeak int // This is the most private memory that one actor's process has had.
}

func (p *peak) measure(cmd *exec.Cmd) error {
	return watch(cmd, pause, func(r reading) {
		if r.Total() > p.Total() {
			p.reading = r
			p.kernelSum = r.kernelPSS()
		}
		if r.Workers > 0 { // Until then, a child may be the env's probe.
			p.actorPeak = max(p.actorPeak, r.largestActor)
		}
	})
}

func inMiB(r guard.Roles) string {
	return fmt.Sprintf("%s (learner %s, actors %s, workers %s, shared %s)", mib(r.Total()), mib(r.Learner), mib(r.Actors), mib(r.Workers), mib(r.Shared))
}

// tolerance is how far below its plan a peak may be: by either of these.
type tolerance struct{ percent, bytes int }

var (
	shipped = tolerance{percent: 10, bytes: 16 << 20}
	foreign = tolerance{percent: 15}
)

// connected allows for each learner's or node's Go heap and flow-control windows, which a short run does not fill.
func connected(learners int) tolerance { return tolerance{percent: 15, bytes: learners * 24 << 20} }

func (p *peak) checkAgainst(t *testing.T, planned guard.Roles, allowed tolerance) {
	t.Logf("%.1f%% of the plan; the kernel's sum was %s MiB\nplan %s\npeak %s", 100*float64(p.Total())/float64(planned.Total()), mib(p.kernelSum), inMiB(planned), inMiB(p.Roles))
	if spare := planned.Total() - p.Total(); spare < 0 {
		t.Error("the peak is over the plan")
	} else if spare > max(allowed.bytes, planned.Total()*allowed.percent/100) {
		t.Errorf("the peak is more than %d%% and %s MiB under the plan", allowed.percent, mib(allowed.bytes))
	}
}

// train takes three updates with a save after each, and one more after a resume.
func train(t *testing.T, allowed tolerance, name string, settings ...string) (plan, peak) {
	c := load(t, name, settings)
	planned := planOf(t, name, settings)
	dir := t.TempDir()
	var highest peak
	first := 3
	if name == "heavy-envs.hcl" { // Three updates may be over before all its processes have been read once.
		first = 30
	}
	for _, updates := range []int{first, first + 1} {
		budget := fmt.Sprint("steps=", updates*c.FreshTrajectories()*c.Learner.Unroll)
		testkit.Must(t, highest.measure(command(t, "train", name, append(settings, budget, "target_return=1e9", "checkpoint.every=1ms"), "--out", dir, "--resume")))
	}
	highest.checkAgainst(t, planned.Roles, allowed)

	// The run's own account is of its end, and has only its share of a library that others use too.
	end := last(readMetrics(t, dir))
	t.Logf("account %s", inMiB(end.Memory.Actual))
	own, outside := end.Memory.Actual, highest.Roles
	for role, bytes := range map[string]struct{ own, outside int }{
		"learner": {own: own.Learner, outside: outside.Learner},
		"actors":  {own: own.Actors, outside: outside.Actors},
		"workers": {own: own.Workers, outside: outside.Workers},
		"shared":  {own: own.Shared, outside: outside.Shared},
	} {
		slack := 4<<20 + bytes.outside/20
		if role == "workers" || role == "shared" {
			slack += highest.files
		}
		if bytes.own > bytes.outside+2<<20 || bytes.own < bytes.outside-slack {
			t.Errorf("the account has %s MiB for the role %s, against %s from outside", mib(bytes.own), role, mib(bytes.outside))
		}
	}
	if end.Updates < 4 || end.Memory.Planned != planned.Roles && planned.Roles.Workers == 0 { // A probe's figures vary a little.
		t.Errorf("the run ended after %d updates, with the plan %s", end.Updates, inMiB(end.Memory.Planned))
	}
	return planned, highest
}

func TestThePeakOfEachShippedConfigIsItsPlan(t *testing.T) {
	names, err := fs.Glob(configs.FS, "*.hcl")
	testkit.Must(t, err)
	if !*full {
		names = []string{"cartpole.hcl", "catch.hcl", "steady-ppo.hcl"}
	}
	// These have tests of their own.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "atari-throughput.hcl" || name == "robot-camera.hcl" })
	for _, name := range names {
		t.Run(name, func(t *testing.T) { train(t, shipped, name) })
	}
}

// simulator returns the settings that give cartpole.hcl an env whose memory is not all in its own process.
func simulator(t *testing.T, class string, more ...string) []string {
	folder, err := filepath.Abs("../../e2e/testdata/envs")
	testkit.Must(t, err)
	return append([]string{"env=gymnasium", "env.factory=simulators:" + class, "env.path=" + folder, "env.python=" + testkit.Python(t)}, more...)
}

func TestThePeakOfAnEnvWithChildrenLateImportsOrSharedMemoryIsItsPlan(t *testing.T) {
	for name, settings := range map[string][]string{
		"children":                simulator(t, "Simulated", "env.kwargs.mib=40", "env.kwargs.detach=no"),
		"detached, a worker each": simulator(t, "Simulated", "env.kwargs.mib=40", "env.workers=0"),
		"a late import":           simulator(t, "Late"),
		"one behind a mask":       simulator(t, "Fussy"),
		"shared memory":           simulator(t, "Sharing"),
	} {
		t.Run(name, func(t *testing.T) {
			// Its second actor must have stepped before the run ends.
			train(t, foreign, "cartpole.hcl", append(settings, "actors.count=2", "actors.envs=4", "learner.schedule=lockstep", "learner.batch=8", "learner.unroll=400")...)
		})
	}
}

func TestThePeakWithAServerOrSeveralLearnersIsThePlan(t *testing.T) {
	names := []string{"catch.hcl"}
	if *full {
		names = append(names, "atari-throughput.hcl", "steady-ppo.hcl")
	}
	for _, name := range names {
		t.Run(name+" with a server", func(t *testing.T) { train(t, shipped, name, "actors.inference=server") })
		t.Run(name+" with three learners", func(t *testing.T) { train(t, connected(3), name, "learner.count=3") })
	}
}

func TestThePeaksOfLearnersOnTwoHostsAreTheirPlan(t *testing.T) {
	name := "catch.hcl"
	if *full {
		name = "atari-throughput.hcl"
	}
	// The plan has room for cluster.max_nodes, which stays empty here.
	settings := []string{"cluster.listen=127.0.0.1:0", "cluster.max_nodes=1", "learner.count=2", "steps=12800", "checkpoint.every=1s"}
	planned, dir := planOf(t, name, settings), t.TempDir()
	var first, second peak
	var both errgroup.Group
	both.Go(func() error { return first.measure(command(t, "train", name, settings, "--out", dir)) })
	both.Go(func() error { return second.measure(impala(t, "learner", "--join", filepath.Join(dir, "join.json"))) })
	testkit.Must(t, both.Wait())
	first.checkAgainst(t, planned.Roles, connected(1))
	second.checkAgainst(t, planned.Roles, connected(1))
}

func TestThePeakOfAtariIsUnder250MiB(t *testing.T) {
	testkit.Python(t)
	planned, highest := train(t, shipped, "atari-throughput.hcl", "actors.count=2", "actors.envs=16", "learner.threads=2")
	t.Logf("%.0f bytes a step; an actor's process has at most %s MiB of its own", planned.BytesPerStep, mib(highest.actorPeak))
	if highest.Total() > 250<<20 || planned.BytesPerStep > 8700 || highest.actorPeak > 12<<20 {
		t.Error("the limits are 250 MiB, 8,700 bytes and 12 MiB")
	}
}

func TestThePeakOfTheResizedRobotIsUnder2GiB(t *testing.T) {
	if !*full {
		t.Skip("`make check-memory` runs this")
	}
	_, highest := train(t, shipped, "robot-camera.hcl", "env.resize=[120,160]")
	if highest.Total() >= 2<<30 {
		t.Errorf("the peak is %s MiB", mib(highest.Total()))
	}
}

func TestThePeaksOfALearnerAndItsNodeAreTheirPlans(t *testing.T) {
	names := []string{"catch.hcl"}
	if *full {
		names = append(names, "atari-throughput.hcl", "lunarlander.hcl")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			// The plan has room for cluster.max_nodes, so only a run with as many can fill it.
			settings := []string{"cluster.listen=127.0.0.1:0", "cluster.max_nodes=1", "actors.count=0", "steps=6400", "checkpoint.every=1s"}
			planned, dir := planOf(t, name, settings), t.TempDir()
			spec, err := run.Probe(t.Context(), load(t, name, settings), run.LocalHost())
			testkit.Must(t, err)
			nodePlan, err := runplan.ForEachNode(spec, 1, host.CPUs())
			testkit.Must(t, err)

			var learner, node peak
			var both errgroup.Group
			both.Go(func() error { return learner.measure(command(t, "train", name, settings, "--out", dir)) })
			both.Go(func() error { return node.measure(impala(t, "actor", "--join", filepath.Join(dir, "join.json"))) })
			testkit.Must(t, both.Wait())
			learner.checkAgainst(t, planned.Roles, connected(1))
			node.checkAgainst(t, nodePlan.Roles, connected(1))
		})
	}
}
