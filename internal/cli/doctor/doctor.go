// Package doctor reports what a machine offers a run, and checks that its devices compute correctly.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/version"
	"github.com/impala/impala/internal/selfcheck/trial"
)

// Check writes its findings as it makes them. What a machine lacks is no error, but a device that
// fails its check is.
func Check(ctx context.Context, out io.Writer) error {
	report := func(topic, format string, args ...any) {
		fmt.Fprintf(out, "%-8s%s\n", topic, fmt.Sprintf(format, args...))
	}

	build := version.Current()
	report("impala", "%s for %s", build.Version, build.Platform)
	name, features := host.CPU()
	report("CPU", "%s [%s], with the %s kernels; %d usable", name, strings.Join(features, " "), simd.Name(), host.CPUs())
	limit := host.MemoryLimit()
	report("memory", "%s, as %s allows", arena.Size(limit.Bytes), limit.Source)
	for _, line := range python.Status(ctx) {
		report("Python", "%s", line)
	}

	type candidate struct {
		name      string
		precision cuda.Precision
		build     trial.Build
	}
	candidates := []candidate{{name: "cpu", precision: cuda.Float32, build: trial.CPU(1)}}
	if driver, gpus, err := cuda.Survey(); err != nil {
		report("GPU", "none: %v", err)
	} else {
		for _, gpu := range gpus {
			report("GPU", "%v: compute capability %v, %s, with a driver for CUDA %s", gpu, gpu.Capability, arena.Size(gpu.Bytes), driver)
			for _, precision := range []cuda.Precision{cuda.Float32, cuda.BF16} {
				if err := gpu.Supports(precision); err != nil {
					report("GPU", "%v", err)
					break
				}
				// The checks then share one context. Without it they fail, and report why.
				if release, err := gpu.Retain(precision); err == nil {
					defer func() { _ = release() }() // the findings stand, whatever becomes of the context
				}
				candidates = append(candidates, candidate{name: fmt.Sprint("cuda:", gpu.Index), precision: precision, build: trial.CUDAWithEveryTile(gpu, precision)})
			}
		}
	}

	standard, err := trial.NewSuite(trial.Case.Reference)
	if err != nil {
		return err
	}
	var failed []string
	for _, c := range candidates {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if worst, err := standard.Check(c.build, c.precision); err != nil {
			report("check", "%s in %s FAILS: %v", c.name, c.precision, err)
			failed = append(failed, fmt.Sprint(c.name, " in ", c.precision))
		} else {
			report("check", "%s in %s: one update matches gorgonia's autodiff within %.1e", c.name, c.precision, worst)
		}
	}
	if len(failed) > 0 {
		return errors.New("the check fails for " + strings.Join(failed, " and "))
	}
	return nil
}
