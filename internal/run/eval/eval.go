// Package eval plays whole episodes with the weights of a checkpoint, in this process. The result follows from the
// seed alone, whatever the machine.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Options say how to evaluate.
type Options struct {
	// Episodes is rounded up until every task, and every seat against an opponent, has as many. 0 is DefaultEpisodes for each task.
	Episodes  int
	Task      string // the only one to play, if not all
	Opponent  string // Random, the path of a run, or "" for none
	Greedy    bool
	CPUs      int      // 0 is all that are usable
	Overrides []string // of the checkpoint's config

	HeldOut bool // play in the env of the checkpoint's evaluation block

	GIF, MP4 Recording

	planned plan.Evaluation // by the run that is evaluated in training; otherwise zero
}

// DefaultEpisodes is how many an evaluation plays of each task, unless it is told.
const DefaultEpisodes = 10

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
	specOf := saved.SpecOf
	if o.HeldOut {
		specOf = saved.HeldOutSpecOf
	}
	spec, err := specOf(ctx, f, o.Overrides)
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
	chosen, err := chooseTasks(spec, o.Task)
	if err != nil {
		return Result{}, err
	}
	weights, err := loadWeights(a, spec.Policy.Architecture, func(converter *network.LayoutConverter, params device.Buffer) error {
		return saved.LoadModel(f, converter, spec, params)
	})
	if err != nil {
		return Result{}, err
	}
	p := newPlayer(spec, weights, o.Greedy)
	if err := p.seatOpponent(ctx, a, spec, o.Opponent); err != nil {
		return Result{}, err
	}
	planned := o.planned
	if planned.Vectors.Threads == 0 {
		if planned, err = p.fit(spec, cmp.Or(o.CPUs, spec.Host.CPUs)); err != nil {
			return Result{}, err
		}
	}
	budget := planned.Budget
	if o.MP4.Path != "" {
		budget = withFFmpeg(budget)
	}
	ctx, release := guard.Within(ctx, budget)
	defer release()
	defer func() {
		if ctx.Err() != nil { // The guard or a signal may have ended the env's own processes as well.
			err = context.Cause(ctx)
		}
	}()
	each := arena.Align(cmp.Or(arena.CeilDiv(o.Episodes, len(chosen)), DefaultEpisodes), p.seats)
	total := (each + o.GIF.episodes() + o.MP4.episodes()) * len(chosen)
	reporting, stopReporting := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() { p.progress.report(reporting, total, spec.Config.Env.TimeLimit > 0) })
	defer reporter.Wait()
	defer stopReporting()

	mp4, err := p.recordMP4(ctx, spec, chosen, o.MP4)
	if err != nil {
		return Result{}, err
	}
	gif, err := p.recordGIF(ctx, chosen, o.GIF)
	if err != nil {
		return Result{}, err
	}
	var played [][]episode
	for _, task := range chosen {
		episodes, err := p.inTask(task).playAll(ctx, each, planned.Vectors)
		if err != nil {
			return Result{}, err
		}
		episodes = slices.DeleteFunc(episodes, func(e episode) bool { return e.unplayed })
		if len(episodes) == 0 {
			return Result{}, errors.New("in no game did both the policy and its opponent take part; raise --episodes")
		}
		played = append(played, episodes)
	}
	result := summarize(slices.Concat(played...), spec.Env.Spec.Metrics)
	result.GIF, result.MP4 = gif, mp4
	result.addTasks(spec, chosen, played)
	if o.Opponent != "" {
		result.addMatches(o.Opponent, spec, chosen, played)
	}
	return result, nil
}

// chooseTasks returns the indices of all, or of the one with a name.
func chooseTasks(spec *run.Spec, name string) (chosen []int, err error) {
	names := spec.Config.Env.TaskNames()
	for i, task := range spec.Config.Env.Tasks() {
		if name == "" || name == task.Name {
			chosen = append(chosen, i)
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case names == nil:
		return nil, spec.Config.Problem("env.tasks", "the run has none, so leave out --task")
	}
	return nil, spec.Config.Problem("env.tasks", fmt.Sprintf("there is no task %q for --task; %s", name, suggest.Hint(name, names)))
}

// loadWeights has load fill the parameters of a network on the CPU.
func loadWeights(a *arena.Arena, arch *network.Architecture, load func(*network.LayoutConverter, device.Buffer) error) (run.LocalWeights, error) {
	dev := cpu.New(a, arch.Layout(0), 0, 1)
	params := dev.Alloc(arena.Weights, arch.Len())
	converter := network.NewLayoutConverter(a, dev, arch)
	if a.Err() != nil {
		return nil, a.Err()
	}
	if err := load(converter, params); err != nil {
		return nil, err
	}
	return dev.Floats(params), nil
}
