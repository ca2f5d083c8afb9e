package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
)

const maxProposals = 4

// Proposal is some overrides under which a run fits its limit.
type Proposal struct {
	Set       []string `json:"set"`
	HostBytes int      `json:"host_bytes"`
}

func (p Proposal) String() string {
	var words []string
	for _, override := range p.Set {
		if strings.Contains(override, "[") { // which a shell would expand
			override = "'" + override + "'"
		}
		words = append(words, "--set", override)
	}
	return fmt.Sprintf("%s  (%s)", strings.Join(words, " "), arena.Size(p.HostBytes))
}

// propose returns single reductions that bring a run within a limit or, if there are none, several that do so
// together. If nothing does, it returns the smallest plan that they lead to.
func propose(over *Plan, limitBytes int) (proposals []Proposal, smallest *Plan) {
	start := variant{original: over.spec.Config, plan: over}
	all := reductions(over.spec)
	for _, r := range all {
		v, ok := start.reduce(r)
		for ok && v.plan.HostBytes > limitBytes {
			v, ok = v.reduce(r)
		}
		if ok && len(proposals) < maxProposals {
			proposals = append(proposals, v.proposal())
		}
	}
	if len(proposals) > 0 {
		return proposals, nil
	}

	// Search greedily: take, again and again, the reduction that saves most.
	v := start
	for {
		var next []variant
		for _, r := range all {
			if smaller, ok := v.reduce(r); ok {
				next = append(next, smaller)
			}
		}
		if len(next) == 0 {
			return nil, v.plan
		}
		v = slices.MinFunc(next, func(a, b variant) int { return cmp.Compare(a.plan.HostBytes, b.plan.HostBytes) })
		if v.plan.HostBytes <= limitBytes {
			return []Proposal{v.proposal()}, nil
		}
	}
}

// variant is the plan of a config under some changes.
type variant struct {
	original *config.Config
	changes  changes
	plan     *Plan
}

// reduce returns what a reduction makes of a variant, and whether that can be run and takes less memory.
func (v variant) reduce(r reduction) (variant, bool) {
	spec := v.plan.spec
	more := r(spec)
	if len(more) == 0 {
		return v, false
	}
	next := variant{original: v.original, changes: changes{}}
	maps.Copy(next.changes, v.changes)
	maps.Copy(next.changes, more)
	c, err := v.original.With(next.changes.overrides())
	if err != nil {
		return v, false
	}
	reduced, err := spec.Variant(c, spec.Host)
	if err != nil {
		return v, false
	}
	next.plan = dryRun(reduced)
	// Sizes saturate at Huge, where a saving does not show.
	return next, next.plan.HostBytes < v.plan.HostBytes || v.plan.HostBytes >= arena.Huge
}

func (v variant) proposal() Proposal {
	return Proposal{Set: v.changes.overrides(), HostBytes: v.plan.HostBytes}
}

// changes gives keys their new values.
type changes map[string]string

func (c changes) overrides() (set []string) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		set = append(set, key+"="+c[key])
	}
	return set
}

// A reduction returns the changes that halve one of a run's sizes, or none if that cannot be done.
type reduction func(s *run.Spec) changes

// reductions returns the reductions that suit a run. Those that change learning least come first.
func reductions(s *run.Spec) []reduction {
	all := []reduction{
		halveMicrobatch(s.Learner.SequenceSteps),
		halveAbove(0, "learner.queue"),
		halveAbove(1, "replay.slots"),
		halveAbove(1, "selfplay.pool"),
		halveAbove(1<<16, "exploration.lifetime_entries"),
		halveAbove(1<<10, "exploration.episodic_entries"),
	}
	if s.Config.Cluster.Listens() {
		all = append(all, halveAbove(1, "cluster.max_nodes"))
	}
	for _, keys := range s.Schedule.SizeSettings() {
		all = append(all, halveAbove(1, keys...))
	}
	return append(all, halveImages, halveAbove(9, "learner.unroll"))
}

// halveAbove halves some settings together, while the first is above a floor.
func halveAbove(floor int, keys ...string) reduction {
	return func(s *run.Spec) changes {
		if s.Config.Int(keys[0]) <= floor {
			return nil
		}
		halves := changes{}
		for _, key := range keys {
			halves[key] = fmt.Sprint(s.Config.Int(key) / 2)
		}
		return halves
	}
}

// halveMicrobatch starts from the rounded size, since the setting itself may be far above it.
func halveMicrobatch(floorSteps int) reduction {
	return func(s *run.Spec) changes {
		if s.Learner.MicrobatchSteps <= floorSteps {
			return nil
		}
		return changes{"learner.microbatch": fmt.Sprint(s.Learner.MicrobatchSteps / 2)}
	}
}

// halveImages halves the sides of an image that is well above the usual sizes.
func halveImages(s *run.Spec) changes {
	const minSide = 60
	for _, f := range s.Env.Spec.Observation {
		if len(f.Shape) >= 2 && min(f.Shape[0], f.Shape[1]) >= 2*minSide {
			return changes{"env.resize": fmt.Sprintf("[%d,%d]", f.Shape[0]/2, f.Shape[1]/2)}
		}
	}
	return nil
}
