// Package launch hands a run or a sweep to a cluster's own scheduler: as a Slurm job, or as Kubernetes manifests.
//
// What it writes follows from the config and from the nodes that are asked for. The CPUs, the memory
// and the GPUs of the machine that it runs on have no part in it.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/saved"
)

// DefaultCPUs is how many a node is asked for, unless the user says.
const DefaultCPUs = 4

// Request is what every launcher is asked for. Its errors name the fields by their flags.
type Request struct {
	Source    config.Source
	Overrides []string
	Seeds     []int64 // a run for each; with none there is one run, with the config's seed

	ActorNodes  int
	CPUs        int // of each learner's node
	ActorCPUs   int // of each actor node; 0 is as many
	GPUs        int // of each learner's node; 0 is those that learner.device needs
	ExtraMemory int // bytes for each node, on top of its plan and the headroom
	Grace       time.Duration

	sumsResidentSets bool // the scheduler holds a node to that sum
}

// sized is a request's config, fitted to its nodes.
type sized struct {
	config         *config.Config
	learner, actor node
	learnerNodes   int
	parameters     int
}

// node is what to ask of the scheduler for one node. Its fields are for the templates.
type node struct {
	CPUs, GPUs int
	Actors     int    // processes, which are named since a node may see more CPUs than it was given
	Planned    string // the plan's total
	MiB        int    // with the headroom
}

func (r Request) check() (problems config.Problems) {
	within := func(flag string, value, low, high int) {
		if value < low || value > high {
			problems = append(problems, refuse(flag, "must be from %d to %d, not %d", low, high, value)...)
		}
	}
	within("--actor-nodes", r.ActorNodes, 0, 65536)
	within("--cpus", r.CPUs, 1, 4096)
	within("--actor-cpus", r.ActorCPUs, 0, 4096)
	within("--gpus", r.GPUs, 0, 64)
	if r.Grace < time.Second || r.Grace > 18*time.Hour { // Slurm counts it in 16 bits
		problems = append(problems, refuse("--grace", "must be from 1s to 18h, not %v", r.Grace)...)
	}
	for i, seed := range r.Seeds {
		if seed < 0 {
			problems = append(problems, refuse("--seeds", "a seed must be at least 0, not %d", seed)...)
		} else if slices.Contains(r.Seeds[:i], seed) {
			problems = append(problems, refuse("--seeds", "%d is there twice", seed)...)
		}
	}
	return problems
}

func refuse(flag, format string, args ...any) config.Problems {
	return config.Problems{{Place: flag, Message: fmt.Sprintf(format, args...)}}
}

// load returns the config for the learner's node, with its device named. It listens on listen, unless it names an
// address itself or nobody joins it. resumed is the folder of a run to continue, if there is one.
func (r Request) load(listen, resumed string) (*config.Config, error) {
	c, err := r.loadListening(listen)
	if err != nil {
		return nil, err
	}
	c, err = saved.Inherit(c, resumed)
	if err != nil {
		return nil, err
	}
	overrides, err := r.deviceOverrides(c)
	if err != nil {
		return nil, err
	}
	if r.ActorNodes > c.Cluster.MaxNodes {
		return nil, refuse("--actor-nodes", "the learner admits %d nodes; add --set cluster.max_nodes=%d", c.Cluster.MaxNodes, r.ActorNodes)
	}
	if err := r.checkNodesForEachLearner(c); err != nil {
		return nil, err
	}
	if r.ActorNodes > 0 || learnerNodes(c) > 1 {
		spread, err := run.Spread(c, r.CPUs, r.ActorNodes/learnerNodes(c), r.actorCPUs())
		if err != nil {
			return nil, err
		}
		overrides = append(overrides, spread...)
	}
	c, err = c.With(overrides)
	if err != nil {
		return nil, err
	}
	if r.ActorNodes == 0 {
		return c, r.checkAlone(c)
	}
	return c, nil
}

func (r Request) loadListening(listen string) (*config.Config, error) {
	c, errAsGiven := config.Load(r.Source, r.Overrides)
	if errAsGiven == nil && (r.takesOneNode(c) || c.Cluster.Listens()) {
		return c, nil
	}
	// A mistake may be that there is no address yet, as with actors.count = 0.
	c, err := config.Load(r.Source, slices.Concat(r.Overrides, []string{"cluster.listen=" + listen}))
	if err != nil {
		return nil, err
	}
	if r.takesOneNode(c) && r.localActors(c).Count > 0 {
		return nil, errAsGiven
	}
	return c, nil
}

// takesOneNode reports whether a run has no actor nodes, and one node has a GPU for each of its learners if they are several.
func (r Request) takesOneNode(c *config.Config) bool {
	return r.ActorNodes == 0 && c.Learner.Count <= max(1, r.GPUs)
}

// learnerNodes returns how many nodes have a learner, for a config that load has returned.
func learnerNodes(c *config.Config) int { return c.Learner.Count / c.LocalLearners() }

// checkNodesForEachLearner refuses actor nodes that would leave some learner waiting for ever.
func (r Request) checkNodesForEachLearner(c *config.Config) error {
	learners := learnerNodes(c)
	switch {
	case c.Schedule().AssignsEnvs() && r.ActorNodes%learners != 0:
		return refuse("--actor-nodes", "in lockstep each of the %d learners gets as many, so this must be a multiple of that, not %d", learners, r.ActorNodes)
	case c.LeavesActingToNodes() && r.ActorNodes > 0 && r.ActorNodes < learners:
		return refuse("--actor-nodes", "actors.count is 0, so each of the %d learners needs a node, and there are %d", learners, r.ActorNodes)
	}
	return nil
}

// deviceOverrides replaces learner.device = "auto" by what the request asks for.
func (r Request) deviceOverrides(c *config.Config) ([]string, error) {
	l := c.Learner
	index, named := l.GPU()
	switch {
	case named && r.GPUs > 0 && index >= r.GPUs:
		return nil, c.Problem("learner.device", fmt.Sprintf("%s needs --gpus %d, not %d", l.Device, index+1, r.GPUs))
	case l.Device == config.CPU && r.GPUs > 0:
		return nil, c.Problem("learner.device", `is "cpu", so the GPU would stay idle; leave out --gpus, or add --set learner.device=cuda`)
	case l.Device != config.Auto:
		return nil, nil
	case r.GPUs > 0:
		return []string{"learner.device=cuda"}, nil
	case l.Precision != config.Float32:
		return nil, c.Problem("learner.precision", l.Precision+" needs a GPU; add --gpus 1")
	}
	return []string{"learner.device=cpu"}, nil
}

// checkAlone refuses a config that cannot learn without actor nodes.
func (r Request) checkAlone(c *config.Config) error {
	local := r.localActors(c)
	if local.Count == 0 {
		return c.Problem("actors.count", "is 0 and so is --actor-nodes, so nothing would act")
	}
	if c.Schedule().Vacant(c.OfHost(0).ScheduleRequest(), local) > 0 {
		return c.Problem("actors.count", "in lockstep it leaves envs for other nodes, but --actor-nodes is 0")
	}
	return nil
}

func (r Request) localActors(c *config.Config) schedule.Actors {
	return run.ResolveActors(c, r.learnerHost(), c.Learner.OnGPU())
}

// learnerHost has all the memory that a plan may ask for, unless the config has a limit.
func (r Request) learnerHost() run.Host {
	return run.Host{CPUs: r.CPUs, Memory: host.Limit{Bytes: arena.Huge - 1, Source: "memory.limit"}}
}

func (r Request) actorCPUs() int { return cmp.Or(r.ActorCPUs, r.CPUs) }

// size plans each kind of node. The learner's gets helperBytes more, for what the launcher itself
// runs there.
func (r Request) size(ctx context.Context, c *config.Config, helperBytes int) (*sized, error) {
	log := hclog.FromContext(ctx)
	spec, err := run.ProbeEnv(ctx, c, r.learnerHost())
	if err != nil {
		return nil, err
	}
	spec = plan.Fit(spec)
	learner, err := plan.New(spec)
	if err != nil {
		return nil, err
	}
	if err := learner.Check(); err != nil {
		return nil, err
	}
	s := &sized{config: spec.Config, learnerNodes: learnerNodes(c), parameters: learner.Parameters, learner: r.node(learner, c, r.CPUs, helperBytes)}
	if index, ok := c.Learner.GPU(); ok {
		s.learner.GPUs = max(r.GPUs, index+1)
		log.Info("the learner's GPU must have room", "memory", arena.Size(learner.DeviceBytes+learner.ContextBytes))
		if r.GPUs > index+c.LocalLearners() {
			log.Warn("a learner uses one GPU, so the others will stay idle", "gpus", r.GPUs)
		}
	}
	if r.ActorNodes > 0 {
		nodesEach := arena.CeilDiv(r.ActorNodes, s.learnerNodes)
		each, err := plan.ForEachNode(spec, nodesEach, r.actorCPUs())
		if err != nil {
			return nil, err
		}
		s.actor = r.node(each, c, r.actorCPUs(), 0)
		if lag := learner.PolicyLag + float64(nodesEach)*each.PolicyLag; lag > plan.LargeLag {
			log.Warn("the policy lag may be large, which can harm learning; raise learner.batch, lower actors.envs, or use fewer CPUs", "updates", int(lag))
		}
	}
	return s, nil
}

func (r Request) node(p *plan.Plan, probed *config.Config, cpus, helperBytes int) node {
	counted := p.HostBytes
	if r.sumsResidentSets {
		counted = p.SummedResidentBytes(probed.Env)
	}
	return node{CPUs: cpus, Actors: p.Actors(), Planned: arena.Size(p.HostBytes), MiB: r.withHeadroom(p.HostBytes, arena.Sum(counted, helperBytes))}
}

// withHeadroom returns the MiB to ask for, for a plan that the scheduler counts as so many bytes. It adds a quarter of the
// plan for its estimates, and a fixed part for the scheduler's own processes and for files that are not yet written
// out, which count against a cgroup too.
func (r Request) withHeadroom(plannedBytes, countedBytes int) int {
	const fixedBytes, unitBytes = 256 << 20, 64 << 20
	return arena.Align(arena.Sum(countedBytes, plannedBytes/4, fixedBytes, r.ExtraMemory), unitBytes) >> 20
}

// variant is one of a request's runs.
type variant struct {
	label  string // such as "seed-3"; empty without Seeds
	config config.Config
}

func (r Request) variants(s *sized) []variant {
	if len(r.Seeds) == 0 {
		return []variant{{config: *s.config}}
	}
	variants := make([]variant, len(r.Seeds))
	for i, seed := range r.Seeds {
		variants[i] = variant{label: seedLabel(seed), config: *s.config}
		variants[i].config.Seed = seed
	}
	return variants
}

func seedLabel(seed int64) string { return "seed-" + strconv.FormatInt(seed, 10) }

func (v variant) name(stem string) string {
	if v.label == "" {
		return stem
	}
	return stem + "-" + v.label
}

// stamp names a run by its env and the time.
func stamp(env string) string { return env + time.Now().Format("-20060102-150405") }
