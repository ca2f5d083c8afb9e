// Package bench measures a config: its whole run, each stage of it alone, and the ceiling of a program that took
// every product at the machine's peak. docs/performance.md has the method. The package's own benchmarks take
// minutes, and the Makefile runs them.
package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// Options say how long to measure.
type Options struct {
	Repeats  int
	Duration time.Duration // of each repeat, after its warm-up
	Link     Link          // of the cluster whose rate Measure predicts
}

// Report is the median of each figure, and the repeats that it is of.
type Report struct {
	Figures
	Repeats []Figures    `json:"repeats"`
	Cluster []Prediction `json:"predicted_cluster,omitempty"`

	SlotBytesPerFrame float64 `json:"slot_bytes_per_frame"`
	PlannedBytes      int     `json:"planned_bytes"`
	FLOPPerStep       float64 `json:"flop_per_step"`
	FrameSkip         int     `json:"frame_skip"`
	CPUs              int     `json:"cpus"`
	Kernels           string  `json:"kernels"`
	Device            string  `json:"device"`
	Learners          int     `json:"learners"`
	GradientBytes     int     `json:"gradient_bytes"`
	Actors            int     `json:"actors"`
	Envs              int     `json:"envs"` // of each actor
	Threads           int     `json:"threads"`
}

// Measure trains a config afresh for each repeat.
func Measure(ctx context.Context, c *config.Config, o Options) (*Report, error) {
	s, err := prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	r := s.newReport()
	if err := s.addRepeats(ctx, r, o); err != nil {
		return nil, err
	}
	r.Cluster = r.predict(s.updateShape(), o.Link)
	return r, nil
}

func (s subject) updateShape() updateShape {
	return updateShape{steps: float64(s.spec.Ring.Batch * s.spec.Policy.Layout.T), allReduces: float64(s.spec.OptimizerSteps())}
}

// newReport returns a report with no repeats.
func (s subject) newReport() *Report {
	frameSkip := max(s.spec.Env.Spec.FrameSkip, 1)
	return &Report{
		SlotBytesPerFrame: s.plan.BytesPerStep / float64(frameSkip),
		PlannedBytes:      s.plan.HostBytes,
		FLOPPerStep:       flopPerStep(s.spec),
		FrameSkip:         frameSkip,
		CPUs:              s.spec.Host.CPUs,
		Kernels:           simd.Name(),
		Device:            s.plan.Device,
		Learners:          s.spec.Config.Learner.Count,
		GradientBytes:     4 * s.spec.Policy.Architecture.TrainableLen(),
		Actors:            s.plan.Actors(),
		Envs:              s.spec.Actors.EnvsEach,
		Threads:           s.spec.Learner.Device.Threads,
	}
}

// addRepeats measures the stages before and after each repeat, so that the drift of a shared machine falls on a run
// and on its ceiling alike.
func (s subject) addRepeats(ctx context.Context, r *Report, o Options) error {
	before, err := s.stages(ctx, o.Duration/10)
	if err != nil {
		return err
	}
	for repeat := range o.Repeats {
		whole, err := s.train(ctx, o.Duration)
		if err != nil {
			return err
		}
		after, err := s.stages(ctx, o.Duration/10)
		if err != nil {
			return err
		}
		r.Repeats = append(r.Repeats, r.combine(whole, medians([]Stages{before, after})))
		before = after
		hclog.FromContext(ctx).Info("measured", "repeat", fmt.Sprint(repeat+1, "/", o.Repeats), "steps_per_second", int(whole.StepsPerSecond))
	}
	r.Figures = medians(r.Repeats)
	return nil
}

// subject is a run that fits this host.
type subject struct {
	spec *run.Spec
	plan *plan.Plan
}

// prepare resolves and plans a config, without the settings that would end its run or open a port.
func prepare(ctx context.Context, c *config.Config) (subject, error) {
	if run.ResolveActors(c, run.LocalHost(), c.Learner.OnGPU()).Count == 0 {
		return subject{}, c.Problem("actors.count", "bench measures this host alone, so it needs actors here")
	}
	c, err := endless(ctx, c)
	if err != nil {
		return subject{}, err
	}
	return newSubject(ctx, c)
}

// with returns the same run with some other settings.
func (s subject) with(ctx context.Context, overrides ...string) (subject, error) {
	c, err := s.spec.Config.With(overrides)
	if err != nil {
		return subject{}, err
	}
	return newSubject(ctx, c)
}

func newSubject(ctx context.Context, c *config.Config) (subject, error) {
	spec, err := run.Probe(ctx, c, run.LocalHost())
	if err != nil {
		return subject{}, err
	}
	p, err := plan.New(spec)
	if err != nil {
		return subject{}, err
	}
	return subject{spec: spec, plan: p}, p.CheckHere()
}

// endless returns a config whose run never ends, and which has the defaults that were chosen for its own budget.
func endless(ctx context.Context, c *config.Config) (*config.Config, error) {
	if c.Defaults == config.ChosenDefaults {
		budgeted, err := run.ProbeEnv(ctx, c, run.LocalHost())
		if err != nil {
			return nil, err
		}
		c, err = c.Resuming(plan.Fit(budgeted).Config)
		if err != nil {
			return nil, err
		}
	}
	return c.With([]string{"steps=1e16", "target_return=null", `duration="0s"`, `cluster.listen=""`, `metrics.listen=""`, `init_from=""`})
}

// flopPerStep returns the multiplications and additions that a step needs on the CPUs, or 0 if that is not known or none: a
// forward pass to act, and a training pass each time that the step is learned from.
func flopPerStep(spec *run.Spec) float64 {
	arch := spec.Policy.Architecture
	if arch.Custom != nil {
		return 0
	}
	forward, training := arch.FLOP()
	if spec.Inference != nil && spec.Inference.Device.OnGPU {
		return 0
	}
	if spec.Learner.Device.OnGPU {
		return float64(forward)
	}
	c := spec.Config
	passes := float64(c.Learner.Batch) / float64(c.FreshTrajectories())
	if c.Algorithm.Kind == config.PPO {
		passes *= float64(c.Algorithm.Epochs)
	}
	return float64(forward) + passes*float64(training)
}

// quiet returns a context with no log.
func quiet(ctx context.Context) context.Context { return hclog.WithContext(ctx, hclog.NewNullLogger()) }
