package driver

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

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
	heapBytes int        // a part of that
	maxAtOnce int
	elsewhere bool
	probes    probes
}

// probes has a spec for each env that has been started, so that it is started once however many variants have it.
type probes map[string]*run.Spec

func newDivider(variants []Variant, o Options, known probes) divider {
	d := divider{cpus: o.Host.CPUs, limit: o.Host.Memory, elsewhere: o.Elsewhere, probes: known}
	runs := 0
	for _, v := range variants {
		runs += v.Runs
		if limit := int(v.Config.Memory.Limit); limit > 0 && limit <= d.limit.Bytes {
			d.limit = host.Limit{Bytes: limit, Source: "memory.limit"}
		}
	}
	d.maxAtOnce = max(min(runs, cmp.Or(o.AtOnce, runs)), 1)
	d.heapBytes = runtimeBytes + runs*bytesPerRun
	d.ownBytes = d.heapBytes
	followsGPUs := func(v Variant) bool {
		return v.Config.Learner.Device == config.Auto || v.Config.Learner.OnGPU() && d.maxAtOnce > 1
	}
	surveys := slices.ContainsFunc(variants, followsGPUs)
	if surveys && !d.elsewhere {
		_, d.gpus, _ = cuda.Survey() // Each run says why it finds none.
	}
	if len(d.gpus) > 0 || surveys && d.elsewhere {
		d.ownBytes += cuda.DriverBytes
	}
	return d
}

// hostOfOne returns the host as a run sees it that has all the memory.
func (d divider) hostOfOne(cpus int) run.Host {
	own := d.ownBytes + keeperBytes
	source := strings.TrimSuffix(d.limit.Source, ",")
	h := run.Host{CPUs: cpus, Memory: host.Limit{
		Bytes: max(d.limit.Bytes-own, 0), Source: fmt.Sprintf("%s, less %s for what drives the runs,", source, arena.Size(own)),
	}}
	if len(d.gpus) > 0 {
		h.GPU = d.gpus[0]
	}
	return h
}

// probedVariant is a variant whose env has been asked for its spaces.
type probedVariant struct {
	Variant
	probe     *run.Spec
	leastCPUs int
	atOnce    int // with so many CPUs
}

func (d divider) resolve(v probedVariant, cpus int) (*run.Spec, error) {
	return v.probe.Variant(v.Config, d.hostOfOne(max(cpus, v.leastCPUs)))
}

func (d divider) probe(ctx context.Context, variants []Variant) (all []probedVariant, _ error) {
	for i, v := range variants {
		probed, err := d.probeOne(ctx, v)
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

func (d divider) probeOne(ctx context.Context, variant Variant) (v probedVariant, err error) {
	c := variant.Config
	env, err := c.RenderEnv()
	if err != nil {
		return v, err
	}
	e := c.Evaluation
	env += fmt.Sprintf("%#v", []any{c.Actors.Envs, c.Defaults, e.IsOn(), e.Env, e.Opponent, e.Best}) // A probe follows these too.
	if d.probes[env] == nil {
		if d.probes[env], err = run.ProbeEnv(ctx, c, d.hostOfOne(1)); err != nil {
			return v, err
		}
	}
	v = probedVariant{Variant: variant, probe: d.probes[env]}
	for v.leastCPUs = 1; ; v.leastCPUs++ {
		spec, err := d.resolve(v, v.leastCPUs)
		if err != nil {
			return v, err
		}
		if busyCPUs(spec) <= v.leastCPUs || v.leastCPUs >= d.cpus {
			v.atOnce = max(d.atOnce(variant, spec), 1)
			return v, nil
		}
	}
}

// busyCPUs returns how many a run keeps busy. On one or two, the actors and the learner share them as they do on a
// small machine: whichever is behind takes the time that the other leaves.
func busyCPUs(s *run.Spec) int {
	acting, learning := max(s.Config.Actors.Count, s.Config.Evaluation.Threads), s.Config.LocalLearners()
	if !s.Learner.Device.OnGPU {
		learning *= s.Learner.Device.Threads
	}
	if s.Schedule.TakesTurns() || s.Host.CPUs <= 2 {
		return max(acting, learning)
	}
	return acting + learning
}

// atOnce returns how many runs of a variant, resolved as s, have room together. It is 0 if even one has none.
func (d divider) atOnce(v Variant, s *run.Spec) int {
	p, err := plan.New(s)
	if err != nil || p.HostBytes > s.Host.Memory.Bytes {
		return 0
	}
	_, port, _ := net.SplitHostPort(s.Config.Cluster.Listen) // by which its nodes may know it
	if v.DrivesMembers || port != "" && port != "0" {
		return 1
	}
	// Runs that share the memory each get a quarter more than their plan, for its estimates.
	byMemory := (d.limit.Usable() - d.ownBytes) / (p.HostBytes + p.HostBytes/4 + keeperBytes)
	return max(1, min(d.maxAtOnce, d.cpus/s.Host.CPUs, byMemory, gpuNeedOf(v.Config, s, p).atOnce(d.gpus)))
}

// cpusForEach spreads the CPUs that would stay idle, as far as the further actors fit the memory. All variants get as
// many, so that they differ only as their configs do.
func (d divider) cpusForEach(variants []probedVariant) int {
	most := slices.MaxFunc(variants, func(a, b probedVariant) int { return cmp.Compare(a.atOnce, b.atOnce) })
	for cpus := d.cpus / most.atOnce; cpus > 1; cpus-- {
		hasFewerAtOnce := func(v probedVariant) bool {
			spec, err := d.resolve(v, cpus)
			return !v.DrivesMembers && cpus > v.leastCPUs && (err != nil || d.atOnce(v.Variant, spec) < v.atOnce)
		}
		if !slices.ContainsFunc(variants, hasFewerAtOnce) {
			return cpus
		}
	}
	return 1
}

// shareOf returns the share and the plan of a variant's runs.
func (d divider) shareOf(ctx context.Context, v probedVariant, cpus int) (share, *plan.Plan, error) {
	if v.DrivesMembers {
		return d.shareOfPopulation(ctx, v.Config)
	}
	spec, err := d.resolve(v, cpus)
	if err != nil {
		return share{}, nil, err
	}
	spec = plan.Fit(spec)
	p, err := plan.New(spec)
	if err != nil {
		return share{}, nil, err
	}
	check := p.CheckHere
	if d.elsewhere {
		check = p.Check
	}
	if err := check(); err != nil {
		return share{}, nil, err
	}
	s := share{
		Share:  host.Share{CPUs: spec.Host.CPUs, Bytes: spec.Host.Memory.Bytes},
		atOnce: max(d.atOnce(v.Variant, spec), 1), gpu: gpuNeedOf(v.Config, spec, p),
		planBytes: p.HostBytes, summedResidentBytes: p.SummedResidentBytes(v.probe.Config.Env),
	}
	if s.atOnce > 1 {
		s.Bytes = (d.limit.Usable()-d.ownBytes)/s.atOnce - keeperBytes
	}
	if metrics := spec.Config.Metrics; metrics.Listen != "" {
		s.metrics = metrics.Address()
	}
	return s, p, nil
}

// shareOfPopulation returns the share of a population, and the plan of one of its members.
func (d divider) shareOfPopulation(ctx context.Context, c *config.Config) (share, *plan.Plan, error) {
	h := d.hostOfOne(d.cpus)
	p, err := newPlan(ctx, []Variant{{Config: c, Runs: c.Population.Size}}, Options{Host: h, Elsewhere: d.elsewhere}, d.probes)
	if err != nil {
		return share{}, nil, err
	}
	whole := host.Share{CPUs: h.CPUs, Bytes: h.Memory.Bytes}
	return share{Share: whole, atOnce: 1, planBytes: p.HostBytes, summedResidentBytes: p.SummedResidentBytes}, p.Largest, nil
}
