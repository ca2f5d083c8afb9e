package bench

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/run/stages"
)

// stages measures each stage for about so long.
func (s subject) stages(ctx context.Context, each time.Duration) (alone Stages, err error) {
	ctx = quiet(ctx)
	parts, err := stages.Open(ctx, s.spec)
	if err != nil {
		return alone, errors.Join(err, context.Cause(ctx)) // a Ctrl-C also reaches the env's workers
	}
	defer func() { err = errors.Join(err, parts.Close()) }()
	measure := func(stage func(stages.Meter) error) (seconds, heapBytes float64) {
		w := stopwatch{ctx: ctx, duration: each}
		if err == nil {
			err = errors.Join(stage(w.lap), context.Cause(ctx))
		}
		return w.seconds / w.steps, w.heapBytes / w.steps
	}

	var envsHeap, inferenceHeap float64
	alone.GRPC, _ = measure(func(m stages.Meter) error { // first, while the sample is as it was played
		wire, err := parts.GRPC(ctx, m)
		alone.WireUp, alone.WireDown = wire.Up, wire.Down
		return err
	})
	alone.PairSeconds, _ = measure(func(m stages.Meter) (err error) {
		alone.PairBytes, err = parts.AllReduce(ctx, m)
		return err
	})
	alone.Learner, _ = measure(parts.Learner)
	alone.SharedMemory, _ = measure(parts.SharedMemory)
	alone.Inference, inferenceHeap = measure(func(m stages.Meter) error { return parts.Inference(ctx, m) })
	alone.Envs, envsHeap = measure(parts.Envs)
	alone.ActorHeap = envsHeap + inferenceHeap
	if err != nil {
		return alone, err
	}
	emulator, err := parts.Emulator(ctx, each)
	alone.Emulator = emulator.Seconds()
	alone.Peak = peak(each)
	return alone, errors.Join(err, context.Cause(ctx))
}

// peak returns the FLOP a second of one core that does nothing but multiply and add.
func peak(d time.Duration) float64 {
	start := time.Now()
	flop := simd.Peak(1e6)
	if flop == 0 {
		return 0
	}
	for time.Since(start) < d {
		flop += simd.Peak(1e6)
	}
	return float64(flop) / time.Since(start).Seconds()
}

// stopwatch counts whole iterations for a duration. The first iteration is the warm-up.
type stopwatch struct {
	ctx      context.Context
	duration time.Duration

	start                     time.Time
	steps, seconds, heapBytes float64
}

func (w *stopwatch) lap(steps int) (more bool) {
	if w.start.IsZero() {
		w.heapBytes = -allocated()
		w.start = time.Now()
		return true
	}
	w.steps += float64(steps)
	w.seconds = time.Since(w.start).Seconds()
	if w.seconds < w.duration.Seconds() && w.ctx.Err() == nil {
		return true
	}
	w.heapBytes += allocated()
	return false
}

// allocated returns the bytes that this process has ever taken from the Go heap.
func allocated() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc)
}
