package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/sweep"
)

// Sweep is a request for a job with one task for each run of a grid. Each task is `impala sweep task` on a node of its
// own, which reads the whole request and trains the run with its number.
type Sweep struct {
	sweep.Request
	AtOnce int // the most tasks at a time; 0 is as many as the scheduler allows
}

// grid expands a sweep with its device named, as a run's is.
func (r Request) grid(request sweep.Request) (*sweep.Grid, error) {
	g, err := request.Expand()
	if err != nil {
		return nil, err
	}
	var named []string
	for _, c := range g.Configs() {
		overrides, err := r.deviceOverrides(c)
		if err != nil {
			return nil, err
		}
		if c.Cluster.Listens() {
			return nil, c.Problem("cluster.listen", "each run of a sweep has one node, and no other joins it; add --set cluster.listen=none")
		}
		named = append(named, overrides...)
	}
	if len(named) == 0 {
		return g, nil
	}
	request.Overrides = slices.Concat(request.Overrides, slices.Compact(named))
	return request.Expand()
}

// sizeTasks plans the runs with some numbers. Every task asks for what the largest needs, and helperBytes more.
func (r Request) sizeTasks(ctx context.Context, g *sweep.Grid, numbers []int, helperBytes int) (*sized, error) {
	p, err := g.NewPlan(ctx, numbers, driver.Options{Host: r.learnerHost(), CPUs: r.CPUs, AtOnce: 1, Elsewhere: true})
	if err != nil {
		return nil, err
	}
	counted := p.HostBytes
	if r.sumsResidentSets {
		counted = p.SummedResidentBytes
	}
	task := node{CPUs: r.CPUs, GPUs: r.GPUs, Planned: arena.Size(p.HostBytes), MiB: r.withHeadroom(p.HostBytes, arena.Sum(counted, helperBytes))}
	for _, c := range g.Configs() {
		if index, onGPU := c.Learner.GPU(); onGPU {
			task.GPUs = max(task.GPUs, index+1)
		}
	}
	hclog.FromContext(ctx).Info("each task", "tasks", len(numbers), "cpus", task.CPUs, "gpus", task.GPUs, "planned", task.Planned, "requested", arena.Size(task.MiB<<20))
	keepsMost := slices.MaxFunc(g.Configs(), func(a, b *config.Config) int { return cmp.Compare(a.Checkpoint.Keep, b.Checkpoint.Keep) })
	return &sized{config: keepsMost, learner: task, learnerNodes: 1, parameters: p.Largest.Parameters}, nil
}

// taskInput returns a request as JSON in printable ASCII. None of the user's text can then end a here-document or a block of YAML.
func taskInput(request sweep.Request) (string, error) {
	text, err := json.MarshalIndent(request, "", "  ")
	var plain strings.Builder
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit <= '~' {
			plain.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&plain, `\u%04x`, unit)
		}
	}
	return plain.String(), err
}
