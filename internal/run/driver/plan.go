// Package driver trains several ordinary runs on one host, each as an `impala train` with a process tree of its own.
//
// NewPlan gives each run a share of the host's CPUs and of one memory limit. The run's own memory guard holds it to that
// share, so the whole tree stays under the limit. Plan.Run starts as many runs at once as have room.
package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// These estimate what the driver takes for itself. Its program is in each run's plan.
const (
	runtimeBytes = 16 << 20
	bytesPerRun  = 16 << 10 // its settings and its last metrics
	keeperBytes  = 4 << 20  // of the process above each run that is alive
	programBytes = 26 << 20 // in the resident set of each of those
)

// Variant is a config, and how many runs have it. They may differ in what takes no memory, such as the seed.
type Variant struct {
	Config *config.Config
	Runs   int
	// DrivesMembers says that each run is a whole population. It is a driver itself, so it gets the whole host.
	DrivesMembers bool
}

// Options limit what the runs get.
type Options struct {
	Host   run.Host // as run.LocalHost returns it
	CPUs   int      // of each run; 0 divides the host's between them
	AtOnce int      // the most runs at a time; 0 is as many as have room
	// Elsewhere says that the host is not this one, whose limits on threads and address space then do not count.
	Elsewhere bool
}

// Plan is the one plan for all runs.
type Plan struct {
	HostBytes   int    `json:"host_bytes"`   // the most that the driver and its runs take at any time
	DriverBytes int    `json:"driver_bytes"` // a part of that
	LimitBytes  int    `json:"limit_bytes"`
	LimitSource string `json:"limit_source"`
	AtOnce      int    `json:"at_once"` // the most runs at a time
	CPUs        int    `json:"cpus"`    // of each run whose config does not ask for more

	// Largest is the plan of the run that takes most memory.
	Largest *plan.Plan `json:"largest_run"`

	// HeapBytes is the limit for the driver's garbage collector.
	HeapBytes int `json:"-"`
	// SummedResidentBytes is HostBytes for a scheduler that counts a shared page once for each process.
	SummedResidentBytes int `json:"-"`

	shares []share // by variant
	gpus   []cuda.GPU
}

// share is what each run of a variant gets.
type share struct {
	host.Share
	atOnce              int // so many of its like fill the host
	planBytes           int
	summedResidentBytes int
	gpu                 gpuNeed
	metrics             string // the address of metrics.listen, if it has one
}

// A VariantError is a mistake in one of the variants.
type VariantError struct {
	Variant int
	Err     error
}

func (e *VariantError) Error() string { return e.Err.Error() }

func (e *VariantError) Unwrap() error { return e.Err }

// NewPlan probes and plans each variant, of which there must be one at least. memory.limit is for all runs together,
// and a variant that does not fit it even alone is refused.
func NewPlan(ctx context.Context, variants []Variant, o Options) (*Plan, error) {
	return newPlan(ctx, variants, o, probes{})
}

func newPlan(ctx context.Context, variants []Variant, o Options, known probes) (*Plan, error) {
	d := newDivider(variants, o, known)
	probed, err := d.probe(ctx, variants)
	if err != nil {
		return nil, err
	}
	p := &Plan{LimitBytes: d.limit.Bytes, LimitSource: d.limit.Source, CPUs: o.CPUs, HeapBytes: d.heapBytes, gpus: d.gpus}
	if p.CPUs == 0 {
		p.CPUs = d.cpusForEach(probed)
	}
	summedOfOne := 0
	for i, v := range probed {
		s, own, err := d.shareOf(ctx, v, p.CPUs)
		if err != nil {
			return nil, &VariantError{Variant: i, Err: err}
		}
		p.shares = append(p.shares, s)
		p.AtOnce, summedOfOne = max(p.AtOnce, s.atOnce), max(summedOfOne, s.summedResidentBytes)
		if p.Largest == nil || own.HostBytes > p.Largest.HostBytes {
			p.Largest = own
		}
	}
	p.DriverBytes = d.ownBytes + p.AtOnce*keeperBytes
	p.HostBytes = d.ownBytes + p.mostBytesOfRuns(variants)
	p.SummedResidentBytes = p.DriverBytes + programBytes + p.AtOnce*(programBytes+summedOfOne)
	return p, nil
}

// mostBytesOfRuns bounds the plans of any runs that are alive together, with their keepers. They are no more than the
// largest AtOnce of all. And each fills 1/atOnce of the host, so they are no more than a host that one variant fills.
func (p *Plan) mostBytesOfRuns(variants []Variant) int {
	var each []int
	filledByOne := 0
	for i, s := range p.shares {
		bytes := s.planBytes + keeperBytes
		each = append(each, slices.Repeat([]int{bytes}, min(variants[i].Runs, s.atOnce))...)
		filledByOne = max(filledByOne, s.atOnce*bytes)
	}
	slices.Sort(each)
	return min(filledByOne, arena.Sum(each[max(len(each)-p.AtOnce, 0):]...))
}

// LogValues returns the plan as a logger's keys and values.
func (p *Plan) LogValues() []any {
	return []any{
		"memory", arena.Size(p.HostBytes), "limit", fmt.Sprintf("%s (%s)", arena.Size(p.LimitBytes), p.LimitSource),
		"at_once", p.AtOnce, "cpus_each", p.CPUs, "largest_run", arena.Size(p.Largest.HostBytes),
	}
}
