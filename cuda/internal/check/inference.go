package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/cuda/internal/check/runner"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
)

// inferenceStage trains Pong with the actors' own inference, and with a server on the GPU.
func (k *kit) inferenceStage() runner.Stage {
	part := func(torso string, weight int) runner.Part {
		run := func(ctx context.Context, findings *runner.Findings) error {
			return k.compareInference(ctx, findings, torso)
		}
		return runner.Part{Name: torso, Weight: weight, Run: run}
	}
	return runner.Stage{Name: "inference", Parts: []runner.Part{part("nature", 30), part("resnet", 30)}}
}

func (k *kit) compareInference(ctx context.Context, findings *runner.Findings, torso string) error {
	if err := k.requirePrecision(ctx, cuda.Float32); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	duration := (time.Until(deadline) / 4).Round(time.Millisecond) // The other half is for the two starts.
	last := map[string]metrics.Line{}
	for _, place := range []string{config.Local, config.Server} {
		settings := append(onGPU(cuda.Float32), "model.torso="+torso, "actors.inference="+place, fmt.Sprint("duration=", duration))
		if k.small {
			settings = append(settings, fmt.Sprint("steps=", smallUpdateSteps))
		}
		folder := fmt.Sprint("inference-", torso, "-", place)
		if err := k.trainPong(ctx, folder, settings...); err != nil {
			return err
		}
		lines := k.readMetrics(folder)
		if len(lines) == 0 || lines[len(lines)-1].Bottleneck == nil {
			return errors.New("the run took no update")
		}
		line := lines[len(lines)-1]
		last[place] = line
		findings.Set(place, line)
		findings.Summarize("%s: %s steps/s; the bottleneck is: %s", place, humanize.Comma(int64(line.StepsPerSecond)), *line.Bottleneck)
	}
	ratio := last[config.Server].StepsPerSecond / last[config.Local].StepsPerSecond
	findings.Set("server_over_local", ratio)
	findings.Summarize("the server gives %.2f times the local rate", ratio)
	return nil
}
