package population

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/runfolder"
)

// Plan is the one plan for all members.
type Plan struct {
	*driver.Plan
	spec *run.Spec // of each member, but for its seed and its mutations
}

// NewPlan divides a host between the members of a config's population. memory.limit is for all of them together. resumed
// is the folder of the population to continue, if there may be one.
func NewPlan(ctx context.Context, c *config.Config, h run.Host, resumed string) (*Plan, error) {
	c, err := inherit(c, resumed)
	if err != nil {
		return nil, err
	}
	shared, err := driver.NewPlan(ctx, []driver.Variant{{Config: c, Runs: c.Population.Size}}, driver.Options{Host: h})
	if err != nil {
		return nil, err
	}
	return &Plan{Plan: shared, spec: shared.Largest.Spec()}, nil
}

// inherit is saved.Inherit, but takes a resumed population's defaults as they were before any mutation.
func inherit(c *config.Config, resumed string) (*config.Config, error) {
	if resumed == "" || !runfolder.HoldsPopulation(resumed) {
		return saved.Inherit(c, "")
	}
	path := runfolder.RecordsOf(resumed).Config
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	earlier, err := config.LoadStored(config.Source{Name: path, Text: text}, nil)
	if err != nil {
		return nil, err
	}
	return c.Resuming(earlier)
}

// Size returns the number of members.
func (p *Plan) Size() int { return p.spec.Config.Population.Size }

// MarshalJSON has the keys of a single run's plan. The total and the limit are the population's, and the rest is a member's.
func (p *Plan) MarshalJSON() ([]byte, error) {
	type population struct {
		Size        int `json:"size"`
		AtOnce      int `json:"at_once"`
		CPUs        int `json:"member_cpus"`
		MemberBytes int `json:"member_bytes"`
		DriverBytes int `json:"driver_bytes"`
	}
	whole := *p.Largest
	whole.HostBytes, whole.LimitBytes, whole.LimitSource = p.HostBytes, p.LimitBytes, p.LimitSource
	return json.Marshal(struct {
		*plan.Plan
		Population population `json:"population"`
	}{
		Plan:       &whole,
		Population: population{Size: p.Size(), AtOnce: p.AtOnce, CPUs: p.spec.Host.CPUs, MemberBytes: p.Largest.HostBytes, DriverBytes: p.DriverBytes},
	})
}

// Warnings returns what may keep the population from working as its user expects.
func (p *Plan) Warnings() (warnings []string) {
	c := p.spec.Config
	start := p.startingSettings()
	for _, h := range p.rule().hyperparameters {
		if start[h.key] == h.fixedPoint() {
			warnings = append(warnings, fmt.Sprintf("population.mutate cannot change %s while it is %v; give it another value to start from", h.key, start[h.key]))
		}
	}
	if c.SelfPlay.Pool > 0 && (!c.Evaluation.IsOn() || c.Evaluation.Opponent == "") {
		warnings = append(warnings, `each member plays against itself, so their returns say little about which is better; set evaluation.opponent to "random"`)
	}
	return warnings
}

func (p *Plan) startingSettings() Settings {
	start := Settings{}
	for _, key := range p.spec.Config.Population.Mutate {
		start[key], _ = p.spec.Config.Number(key)
	}
	return start
}

func (p *Plan) rule() rule {
	c := p.spec.Config
	r := rule{seed: uint64(c.Seed), factor: c.Population.Factor}
	for _, key := range c.Population.Mutate {
		_, whole := c.Number(key)
		allows := func(value float64) bool {
			_, err := c.With([]string{override(key, value)})
			return err == nil
		}
		r.hyperparameters = append(r.hyperparameters, hyperparameter{key: key, whole: whole, allows: allows})
	}
	return r
}

func override(key string, value float64) string {
	return key + "=" + strconv.FormatFloat(value, 'g', -1, 64)
}

// seedOf gives no two members the same seed, even in populations with different seeds.
func (p *Plan) seedOf(member int) int64 {
	const maxSize = 1000
	return (p.spec.Config.Seed*maxSize + int64(member)) & math.MaxInt64
}

// job trains a member under the resolved config, so that no default follows a mutated setting.
func (p *Plan) job(dir string, member int, settings Settings, until int64) driver.Job {
	overrides := []string{"population.size=0", "duration=none", fmt.Sprint("seed=", p.seedOf(member))}
	for _, key := range p.spec.Config.Population.Mutate {
		overrides = append(overrides, override(key, settings[key]))
	}
	return driver.Job{
		Source:    config.Source{Name: runfolder.RecordsOf(dir).Config, Text: []byte(p.spec.HCL)},
		Overrides: overrides,
		Dir:       runfolder.MemberDir(dir, member),
		Until:     until,
	}
}

// roundEnd returns the steps at which the round after so many ends. The last takes in a remainder that would be too
// short to tell which member is best.
func roundEnd(c *config.Config, steps int64) int64 {
	every := c.Population.EverySteps
	end := max((steps/every+1)*every, c.Population.WarmupSteps)
	if c.Steps-end < (every+1)/2 {
		return c.Steps
	}
	return end
}
