// Package eval plays whole episodes with the weights of a checkpoint, in this process. The result follows from the
// seed alone, whatever the machine.
package eval

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/gonum/mathext"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Options say how to evaluate.
type Options struct {
	Episodes  int
	Greedy    bool
	CPUs      int      // 0 is all that are usable
	Overrides []string // of the checkpoint's config

	GIF         string // the file to write, if any
	GIFEpisodes int    // at most Episodes and Envs
}

// Result is the returns of an evaluation.
type Result struct {
	saved.Origin
	Episodes   int         `json:"episodes"`
	ReturnMean float64     `json:"return_mean"`
	Interval   *[2]float64 `json:"return_ci95"` // of the mean; one episode has none
	LengthMean float64     `json:"length_mean"`
	Returns    []float64   `json:"returns"`
	GIF        *GIF        `json:"gif,omitempty"`
}

// Evaluate plays with a checkpoint.
func Evaluate(ctx context.Context, from saved.Choice, o Options) (Result, error) {
	f, err := from.Open(hclog.FromContext(ctx))
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	origin, err := saved.OriginOf(f)
	if err != nil {
		return Result{}, err
	}
	spec, err := saved.SpecOf(ctx, f, o.Overrides)
	if err != nil {
		return Result{}, err
	}
	result, err := evaluate(ctx, spec, f, o)
	result.Origin = origin
	return result, err
}

func evaluate(ctx context.Context, spec *run.Spec, f *checkpoint.File, o Options) (_ Result, err error) {
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	weights, err := loadWeights(a, f, spec.Policy)
	if err != nil {
		return Result{}, err
	}
	p := newPlayer(spec, weights, o.Greedy)
	fitting, budget, err := p.fit(spec, cmp.Or(o.CPUs, spec.Host.CPUs))
	if err != nil {
		return Result{}, err
	}
	ctx, release := guard.Within(ctx, budget)
	defer release()
	defer func() {
		if ctx.Err() != nil { // The guard or a signal may have ended the env's own processes as well.
			err = context.Cause(ctx)
		}
	}()
	total := o.Episodes
	if o.GIF != "" {
		total += o.GIFEpisodes
	}
	reporting, stopReporting := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() { p.progress.report(reporting, total, spec.Config.Env.TimeLimit > 0) })
	defer reporter.Wait()
	defer stopReporting()

	var gif *GIF
	if o.GIF != "" {
		gif, err = p.record(ctx, o.GIF, o.GIFEpisodes)
		if err != nil {
			return Result{}, err
		}
	}
	episodes, err := p.playAll(ctx, o.Episodes, fitting)
	if err != nil {
		return Result{}, err
	}
	result := summarize(episodes)
	result.GIF = gif
	return result, nil
}

func loadWeights(a *arena.Arena, f *checkpoint.File, policy run.Policy) (run.LocalWeights, error) {
	arch := policy.Architecture
	dev := cpu.New(a, policy.Layout, 0, 1)
	params := dev.Alloc(arena.Weights, arch.Len())
	converter := network.NewLayoutConverter(a, dev, arch)
	if a.Err() != nil {
		return nil, a.Err()
	}
	if err := saved.Load(f, converter, saved.Model(arch, params)); err != nil {
		return nil, err
	}
	return dev.Floats(params), nil
}

// summarize gives the mean return its 95% confidence interval, from Student's t.
func summarize(episodes []trajectory.Episode) Result {
	r := Result{Episodes: len(episodes)}
	var returnSum, lengthSum float64
	for _, episode := range episodes {
		r.Returns = append(r.Returns, episode.Return)
		returnSum += episode.Return
		lengthSum += float64(episode.Length)
	}
	n := float64(len(episodes))
	r.ReturnMean = returnSum / n
	r.LengthMean = lengthSum / n
	if n < 2 {
		return r
	}
	var squares float64
	for _, value := range r.Returns {
		squares += (value - r.ReturnMean) * (value - r.ReturnMean)
	}
	// With n−1 degrees of freedom, t²/(n−1+t²) follows a beta distribution.
	x := mathext.InvRegIncBeta(0.5, (n-1)/2, 0.95)
	margin := math.Sqrt(x / (1 - x) * squares / n)
	r.Interval = &[2]float64{r.ReturnMean - margin, r.ReturnMean + margin}
	return r
}
