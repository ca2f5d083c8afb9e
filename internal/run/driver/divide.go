package driver

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// divider divides a host between runs.
type divider struct {
	cpus      int
	gpus      []cuda.GPU
	limit     host.Limit // of the whole tree
	ownBytes  int        // of the driver's process
	maxAtOnce int
}

func newDivider(variants []Variant, o Options) divider {
	d := divider{cpus: o.Host.CPUs, limit: o.Host.Memory}
	runs := 0
	for _, v := range variants {
		runs += v.Runs
		if limit := int(v.Config.Memory.Limit); limit > 0 && limit <= d.limit.Bytes {
			d.limit = host.Limit{Bytes: limit, Source: "memory.limit"}
		}
	}
	d.maxAtOnce = max(min(runs, cmp.Or(o.AtOnce, runs)), 1)
	d.ownBytes = runtimeBytes + runs*bytesPerRun
	if slices.ContainsFunc(variants, func(v Variant) bool { return v.Config.Learner.Device != config.CPU }) {
		_, d.gpus, _ = cuda.Survey() // Each run says why it finds none.
	}
	if len(d.gpus) > 0 {
		d.ownBytes += cuda.DriverBytes
	}
	return d
}

// hostOfOne returns the host as a run sees it that has all the memory.
func (d divider) hostOfOne(cpus int) run.Host {
	own := d.ownBytes + keeperBytes
	h := run.Host{CPUs: cpus, Memory: host.Limit{
		Bytes: max(d.limit.Bytes-own, 0), Source: fmt.Sprintf("%s, less %s for what drives the runs,", d.limit.Source, arena.Size(own)),
	}}
	if len(d.gpus) > 0 {
		h.GPU = d.gpus[0]
	}
	return h
}

// probedVariant is a variant whose env has been asked for its spaces.
type probedVariant struct {
	config    *config.Config
	tasks     []run.Task
	leastCPUs int
	atOnce    int // with so many CPUs
}

// probe starts each env once, however many variants have it.
func (d divider) probe(ctx context.Context, variants []Variant) ([]probedVariant, error) {
	var all []probedVariant
	tasksOfEnv := map[string][]run.Task{}
	for i, v := range variants {
		probed, err := d.probeOne(ctx, v.Config, tasksOfEnv)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, &VariantError{Variant: i, Err: err}
		}
		all = append(all, probed)
	}
	return all, nil
}

func (d divider) probeOne(ctx context.Context, c *config.Config, tasksOfEnv map[string][]run.Task) (probedVariant, error) {
	env, err := c.RenderEnv()
	if err != nil {
		return probedVariant{}, err
	}
	env = fmt.Sprint(env, c.Actors.Envs, c.Defaults) // A probe follows these too.
	if tasksOfEnv[env] == nil {
		spec, err := run.ProbeEnv(ctx, c, d.hostOfOne(1))
		if err != nil {
			return probedVariant{}, err
		}
		tasksOfEnv[env] = spec.Env.Tasks
	}
	v := probedVariant{config: c, tasks: tasksOfEnv[env]}
	for v.leastCPUs = 1; ; v.leastCPUs++ {
		spec, err := run.Resolve(c, v.tasks, d.hostOfOne(v.leastCPUs))
		if err != nil {
			return probedVariant{}, err
		}
		if busyCPUs(spec) <= v.leastCPUs || v.leastCPUs >= d.cpus {
			v.atOnce = max(d.atOnce(v.config, spec), 1)
			return v, nil
		}
	}
}

// busyCPUs returns how many a run keeps busy. On one or two, the actors and the learner share them as they do on a
// small machine: whichever is behind takes the time that the other leaves.
func busyCPUs(s *run.Spec) int {
	acting, learning := s.Config.Actors.Count, s.Config.LocalLearners()
	if !s.Learner.Device.OnGPU {
		learning *= s.Learner.Device.Threads
	}
	if s.Schedule.TakesTurns() || s.Host.CPUs <= 2 {
		return max(acting, learning)
	}
	return acting + learning
}

// atOnce returns how many runs of a config, resolved as s, have room together. It is 0 if even one has none.
func (d divider) atOnce(c *config.Config, s *run.Spec) int {
	p, err := plan.New(s)
	if err != nil || p.HostBytes > s.Host.Memory.Bytes {
		return 0
	}
	if _, port, _ := net.SplitHostPort(s.Config.Cluster.Listen); port != "" && port != "0" {
		return 1 // Its nodes may know it by that port.
	}
	// Runs that share the memory each get a quarter more than their plan, for its estimates.
	byMemory := (d.limit.Usable() - d.ownBytes) / (p.HostBytes + p.HostBytes/4 + keeperBytes)
	return max(1, min(d.maxAtOnce, d.cpus/s.Host.CPUs, byMemory, gpuNeedOf(c, s, p).atOnce(d.gpus)))
}

// cpusForEach spreads the CPUs that would stay idle, as far as the further actors fit the memory. All variants get as
// many, so that they differ only as their configs do.
func (d divider) cpusForEach(variants []probedVariant) int {
	most := slices.MaxFunc(variants, func(a, b probedVariant) int { return cmp.Compare(a.atOnce, b.atOnce) })
	for cpus := d.cpus / most.atOnce; cpus > 1; cpus-- {
		hasFewerAtOnce := func(v probedVariant) bool {
			spec, err := run.Resolve(v.config, v.tasks, d.hostOfOne(max(cpus, v.leastCPUs)))
			return cpus > v.leastCPUs && (err != nil || d.atOnce(v.config, spec) < v.atOnce)
		}
		if !slices.ContainsFunc(variants, hasFewerAtOnce) {
			return cpus
		}
	}
	return 1
}

// shareOf returns the share and the plan of a variant's runs.
func (d divider) shareOf(v probedVariant, cpus int) (share, *plan.Plan, error) {
	spec, err := run.Resolve(v.config, v.tasks, d.hostOfOne(max(cpus, v.leastCPUs)))
	if err != nil {
		return share{}, nil, err
	}
	spec = plan.Fit(spec)
	p, err := plan.New(spec)
	if err != nil {
		return share{}, nil, err
	}
	if err := p.CheckHere(); err != nil {
		return share{}, nil, err
	}
	s := share{
		Share:  host.Share{CPUs: spec.Host.CPUs, Bytes: spec.Host.Memory.Bytes},
		atOnce: d.atOnce(v.config, spec), planBytes: p.HostBytes, gpu: gpuNeedOf(v.config, spec, p),
	}
	if s.atOnce > 1 {
		s.Bytes = (d.limit.Usable()-d.ownBytes)/s.atOnce - keeperBytes
	}
	if metrics := spec.Config.Metrics; metrics.Listen != "" {
		s.metrics = metrics.Address()
	}
	return s, p, nil
}
