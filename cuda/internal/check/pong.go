package check

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/cuda/internal/check/runner"
	"github.com/impala/impala/internal/metrics"
)

const (
	// learnedReturn is the mean over 100 games at which Pong counts as learned.
	learnedReturn = 18
	// overdueSteps is when a return below 0 is a failure. On the CPU it passes 0 at 1.4 million.
	overdueSteps = 4_000_000
	// startAndSave is the time that a run is left for everything but training.
	startAndSave = 10 * time.Second
)

// pongStage gives most of its time to one precision, so that it may learn the game.
func (k *kit) pongStage() runner.Stage {
	return runner.Stage{Name: "pong", Parts: []runner.Part{
		{Name: "float32", Weight: 75, Run: inPrecision(cuda.Float32, k.learnPong)},
		{Name: "bf16", Weight: 18, Run: inPrecision(cuda.BF16, k.learnPong)},
	}}
}

// learnPong trains with atari-throughput.hcl as it is shipped, until the game is learned or the part's time is used.
func (k *kit) learnPong(ctx context.Context, findings *runner.Findings, precision cuda.Precision) error {
	if err := k.requirePrecision(ctx, precision); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	left := time.Until(deadline)
	duration := max(left-startAndSave, left/2).Round(time.Millisecond)
	settings := append(onGPU(precision), fmt.Sprint("target_return=", learnedReturn), fmt.Sprint("duration=", duration))
	if k.small {
		settings = append(settings, fmt.Sprint("steps=", 2*smallUpdateSteps))
	}
	folder := "pong-" + string(precision)
	err := k.trainPong(ctx, folder, settings...)
	verdict := judgePong(findings, k.readMetrics(folder))
	if err != nil {
		return err
	}
	return verdict
}

type curvePoint struct {
	Seconds float64 `json:"seconds"`
	Steps   int64   `json:"steps"`
	Return  float64 `json:"return"`
}

func judgePong(findings *runner.Findings, lines []metrics.Line) error {
	if len(lines) == 0 || lines[len(lines)-1].Bottleneck == nil {
		return errors.New("the run took no update")
	}
	last := lines[len(lines)-1]
	findings.Set("metrics", last)
	findings.Summarize("%s steps/s over %s steps; the bottleneck is: %s",
		humanize.Comma(int64(last.StepsPerSecond)), humanize.Comma(last.Steps), *last.Bottleneck)

	var curve []curvePoint
	for _, line := range lines {
		if line.ReturnMean != nil {
			curve = append(curve, curvePoint{Seconds: line.Seconds, Steps: line.Steps, Return: *line.ReturnMean})
		}
	}
	learned := last.ReturnMean != nil && *last.ReturnMean >= learnedReturn
	findings.Set("curve", curve)
	findings.Set("learned", learned)
	switch {
	case len(curve) == 0:
		findings.Summarize("no game has ended")
	case learned:
		findings.Summarize("learned: %s", sketch(curve))
	default:
		findings.Summarize("not learned yet: %s", sketch(curve))
	}
	if last.Steps >= overdueSteps && (last.ReturnMean == nil || *last.ReturnMean < 0) {
		return fmt.Errorf("the game is still being lost after %s steps", humanize.Comma(last.Steps))
	}
	return nil
}

// sketch returns a few points of a curve, the last among them.
func sketch(curve []curvePoint) string {
	n := min(len(curve), 6)
	var points []string
	for i := range n {
		point := curve[(i+1)*len(curve)/n-1]
		points = append(points, fmt.Sprintf("%.1f at %.2fM", point.Return, float64(point.Steps)/1e6))
	}
	return "the mean return is " + strings.Join(points, ", ")
}
