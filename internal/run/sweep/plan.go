package sweep

import (
	"context"
	"errors"
	"fmt"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run/driver"
)

// Plan is the one plan for some runs of a grid.
type Plan struct {
	*driver.Plan
	Numbers []int `json:"-"`

	variantOfID map[string]int
}

// NewPlan probes and plans the runs with some numbers, of which there must be one at least.
func (g *Grid) NewPlan(ctx context.Context, numbers []int, o driver.Options) (_ *Plan, err error) {
	p := &Plan{Numbers: numbers, variantOfID: map[string]int{}}
	var variants []driver.Variant
	var points []point
	for _, n := range numbers {
		point := g.pointOf(n)
		if _, found := p.variantOfID[point.id]; !found {
			p.variantOfID[point.id] = len(variants)
			variants = append(variants, driver.Variant{Config: point.config, DrivesMembers: point.config.Population.Size > 0})
			points = append(points, point)
		}
		variants[p.variantOfID[point.id]].Runs++
	}
	p.Plan, err = driver.NewPlan(ctx, variants, o)
	if mistake, ok := errors.AsType[*driver.VariantError](err); ok {
		varied := assignments(g.keys, points[mistake.Variant].values)
		if _, isOfConfig := errors.AsType[config.Problems](err); isOfConfig {
			var m mistakes
			m.add(err, varied)
			return nil, m.err()
		}
		if len(varied) > 0 {
			return nil, fmt.Errorf("with %s: %w", describe(varied), err)
		}
	}
	return p, err
}
