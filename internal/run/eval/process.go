package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Command is the hidden command that makes this program the process of one evaluation in training.
const Command = "evaluation-process"

// These are the files that the process inherits.
const (
	checkpointPath   = "/dev/fd/3"
	resultDescriptor = 4
)

// job is what the process reads from its standard input, as JSON. It probes nothing.
type job struct {
	run.Evaluation
	Options Options
	Planned plan.Evaluation
}

// InOwnProcess evaluates a checkpoint of a run as its evaluation block says. A process of its own keeps the envs' faults and
// their random numbers away from training, and gives all its memory back. The result has no Origin.
func InOwnProcess(ctx context.Context, spec *run.Spec, planned plan.Evaluation, weights *os.File, log hclog.Logger) (result Result, err error) {
	settings := spec.Config.Evaluation
	input, err := json.Marshal(job{
		Evaluation: *spec.Evaluation, Planned: planned,
		Options: Options{Episodes: settings.Episodes, Greedy: settings.Greedy, Opponent: settings.Opponent},
	})
	if err != nil {
		return result, err
	}
	cmd, err := host.SelfCommand(Command)
	if err != nil {
		return result, err
	}
	results, toParent, err := os.Pipe()
	if err != nil {
		return result, err
	}
	defer results.Close()
	cmd.ExtraFiles = []*os.File{weights, toParent}
	process, err := child.Start(cmd, child.Options{Input: input, Group: true, OutlivesParent: true, Line: func(line string) { log.Info(line) }})
	_ = toParent.Close() // Nothing has been written to it here.
	if err != nil {
		return result, err
	}
	decoded := make(chan error, 1)
	go func() { decoded <- json.NewDecoder(results).Decode(&result) }()
	select {
	case <-process.Exited():
		err = process.Wait()
	case <-ctx.Done():
		_ = process.Stop(actors.Grace(spec.Config.Actors.CloseTimeout)) // The cause says more.
		err = context.Cause(ctx)
	}
	if err != nil {
		err = errors.Join(err, results.Close())
		<-decoded
		return Result{}, err
	}
	err = <-decoded
	return result, err
}

// Main is the whole life of that process.
func Main(ctx context.Context, fromParent io.Reader) error {
	host.NameProcess("impala-eval")
	host.UseBatchScheduling()
	var j job
	if err := json.NewDecoder(fromParent).Decode(&j); err != nil {
		return fmt.Errorf("%s is for `impala train` to start: %w", Command, err)
	}
	c, err := config.LoadStored(config.Source{Name: "the evaluation's config", Text: []byte(j.HCL)}, config.PlayingOverrides())
	if err != nil {
		return err
	}
	vectors := j.Planned.Vectors
	runtime.GOMAXPROCS(vectors.Threads + 1)
	run.LimitHeap(j.Planned.Budget.Planned.Actors)
	return actors.ServeEnvs(ctx, fromParent, c.Actors.CloseTimeout, vectors.Threads*vectors.EnvsEach, func(ctx context.Context) error {
		spec, err := run.Resolve(c, j.Env.Tasks, run.LocalHost())
		if err != nil {
			return err
		}
		f, err := checkpoint.Open(checkpointPath)
		if err != nil {
			return err
		}
		defer f.Close()
		j.Options.planned = j.Planned
		result, err := evaluate(ctx, spec, f, j.Options)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.NewFile(resultDescriptor, "the result")).Encode(result)
	})
}
