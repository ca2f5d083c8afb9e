// Package plan says how much memory a run will take on one host, before it takes any.
//
// It runs the real constructors against an arena that only counts, so the plan and the run cannot disagree. What
// is not the framework's own is estimated, and marked so.
package plan

import (
	"fmt"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
)

// Plan is the memory that a run will take on one host.
type Plan struct {
	HostBytes       int         `json:"host_bytes"`
	BytesPerStep    float64     `json:"bytes_per_step"`
	Items           []Item      `json:"items"`
	Roles           guard.Roles `json:"roles"`
	Proposals       []Proposal  `json:"proposals,omitempty"` // after a Check that has failed
	LimitBytes      int         `json:"limit_bytes"`
	LimitSource     string      `json:"limit_source"`
	PolicyLag       float64     `json:"policy_lag"`
	Observation     string      `json:"observation"` // as a slot holds it
	Parameters      int         `json:"parameters"`
	MicrobatchSteps int         `json:"microbatch"`
	Learners        int         `json:"learners,omitempty"` // on this host, if there are several

	Choices []config.Choice `json:"chosen_defaults,omitempty"`

	// These are the GPU's own memory, for one learner. The driver's context comes on top of DeviceBytes.
	Device       string `json:"device"`
	DeviceBytes  int    `json:"device_bytes"`
	DeviceItems  []Item `json:"device_items"`
	ContextBytes int    `json:"device_context_bytes"`

	// These are the garbage collectors' limits: of the learner's or the node's process, and of each actor's.
	HeapBytes      int `json:"-"`
	ActorHeapBytes int `json:"-"`

	spec       *run.Spec
	evaluation Evaluation
	actors     int   // processes
	buildErr   error // of a part that cannot be built, whatever the limit
}

// New returns the plan of a spec, which may be a learner's or a node's.
func New(spec *run.Spec) (*Plan, error) {
	p := dryRun(spec)
	// A plan that is over its limit has its own explanation, which says more than the size of one buffer does.
	if p.buildErr != nil && p.HostBytes <= p.LimitBytes {
		return nil, p.buildErr
	}
	return p, nil
}

// dryRun builds every part of a host, and takes no memory for any.
func dryRun(spec *run.Spec) *Plan {
	limit := spec.Host.Memory
	if spec.Config.Memory.Limit > 0 {
		limit = host.Limit{Bytes: int(spec.Config.Memory.Limit), Source: "memory.limit"}
	}
	p := &Plan{
		BytesPerStep: float64(spec.Ring.SlotBytes) / float64(spec.Policy.Layout.T),
		LimitBytes:   limit.Bytes,
		LimitSource:  limit.Source,
		Observation:  fmt.Sprint(spec.Env.Spec.Observation),
		Parameters:   spec.Policy.Architecture.NumParameters(),
		Choices:      spec.Config.Choices(),
		DeviceItems:  []Item{},
		spec:         spec,
	}
	if spec.Host.IsNode {
		p.addNode()
	} else {
		p.addLearner()
	}
	if spec.Host.Rank == 0 {
		p.addOtherLearners()
		p.addEvaluation()
	}
	p.addProgram()
	return p
}

// ForEachNode returns the plan of each of so many equal nodes that join a learner. They share the actors that it
// lacks, if it lacks any. The plan's policy lag is what one node adds.
func ForEachNode(learner *run.Spec, nodes, cpus int) (*Plan, error) {
	h := run.Host{CPUs: cpus, Memory: learner.Host.Memory, IsNode: true}
	if learner.VacantActors > 0 {
		h.VacantActors = learner.VacantActors / nodes
		h.CPUs = h.VacantActors // a node starts its whole share, however few CPUs it has
	}
	text, err := learner.Share.RenderForNode()
	if err != nil {
		return nil, err
	}
	c, err := config.LoadNode(text, nil)
	if err != nil {
		return nil, err
	}
	node, err := run.Resolve(c, learner.Env.Tasks, h)
	if err != nil {
		return nil, err
	}
	p, err := New(node)
	if err != nil {
		return nil, err
	}
	if learner.Schedule.NodesAddLag() {
		p.PolicyLag = float64(node.Ring.Slots()) / float64(learner.Ring.Batch)
	}
	return p, nil
}

// add enters an item, unless it is empty. One with the name of an earlier one is added to that.
func (p *Plan) add(item Item) {
	if item.Bytes <= 0 {
		return
	}
	total := p.totalOf(item.Role)
	*total = arena.Sum(*total, item.Bytes)
	if item.Role == GPU {
		p.DeviceItems = append(p.DeviceItems, item)
		return
	}
	p.HostBytes = p.Roles.Total()
	i := slices.IndexFunc(p.Items, func(earlier Item) bool { return earlier.Name() == item.Name() })
	if i < 0 {
		p.Items = append(p.Items, item)
		return
	}
	item.Bytes = arena.Sum(item.Bytes, p.Items[i].Bytes)
	p.Items[i] = item
}

func (p *Plan) totalOf(role Role) *int {
	switch role {
	case Learner, Node, Server: // to the memory guard, all are the process at the root
		return &p.Roles.Learner
	case Actors:
		return &p.Roles.Actors
	case Workers:
		return &p.Roles.Workers
	case GPU:
		return &p.DeviceBytes
	}
	return &p.Roles.Shared
}

// NodesAddLag reports whether nodes may join the run and raise its policy lag.
func (p *Plan) NodesAddLag() bool {
	return p.spec.Config.Cluster.Listens() && p.spec.Schedule.NodesAddLag()
}

// Actors returns the number of actor processes in the plan.
func (p *Plan) Actors() int { return p.actors }
