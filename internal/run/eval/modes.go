package eval

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
)

const (
	// Two scores differ widely if by this share of the larger in size, over at least so many episodes each. With fewer,
	// all returns of a mode are too often equal by chance, which leaves its interval empty.
	wideShare       = 0.25
	minWideEpisodes = 5
	// A greedy policy looks stuck once it has played so many times as long as the sampled one.
	stuckFactor = 4
	// closeGrace is how long envs may take to close, once the time is up.
	closeGrace = 2 * time.Second
)

// Modes is how a policy scores in one task when it samples its actions, and when it takes the likeliest.
type Modes struct {
	Task            string
	Sampled, Greedy *Result // nil if it has not been played to the end
	Stuck           bool    // the time ran out in the greedy episodes, long after they were due
}

// CompareModes plays so many episodes of each task in both modes, from the same seeds. After self-play, that is against
// random moves. It stops at the first error, or promptly when ctx ends, and returns what it has by then.
func CompareModes(ctx context.Context, spec *run.Spec, f *checkpoint.File, episodes int) (all []Modes, err error) {
	spec = withSharedWorkers(spec)
	o := Options{Episodes: episodes}
	if spec.Config.SelfPlay.Pool > 0 {
		o.Opponent = Random
	}
	for _, task := range spec.Config.Env.Tasks() {
		o.Task = task.Name
		m := Modes{Task: task.Name}
		if err == nil {
			err = m.play(ctx, spec, f, o)
		}
		all = append(all, m)
	}
	return all, err
}

// withSharedWorkers lets small envs play in larger vectors than they have trained in, which changes no return. A worker
// for each episode would take far longer to start than to play it.
func withSharedWorkers(spec *run.Spec) *run.Spec {
	const maxBytes = 128 << 20
	if !spec.Env.Spec.Workers {
		return spec
	}
	largest := 1
	for _, task := range spec.Env.Tasks {
		largest = max(largest, task.Spec.InstanceBytes)
	}
	wider, c := *spec, *spec.Config
	c.Actors.Envs = max(c.Actors.Envs, maxBytes/largest)
	wider.Config = &c
	return &wider
}

func (m *Modes) play(ctx context.Context, spec *run.Spec, f *checkpoint.File, o Options) (err error) {
	start := time.Now()
	if m.Sampled, err = evaluatePromptly(ctx, spec, f, o); err != nil {
		return err
	}
	due := start.Add((1 + stuckFactor) * time.Since(start))
	o.Greedy = true
	m.Greedy, err = evaluatePromptly(ctx, spec, f, o)
	deadline, _ := ctx.Deadline()
	m.Stuck = errors.Is(err, context.DeadlineExceeded) && deadline.After(due)
	return err
}

// evaluatePromptly does not wait for an env that is deep in a step. The process must then end soon, and that env with it.
func evaluatePromptly(ctx context.Context, spec *run.Spec, f *checkpoint.File, o Options) (*Result, error) {
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = evaluate(ctx, spec, f, o)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return &result, nil
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(closeGrace):
	}
	return nil, context.Cause(ctx)
}

// DifferWidely reports whether the two mean returns are far apart for their size, and their 95% confidence intervals do not
// overlap. Neither depends on the scale or the sign of the rewards.
func (m Modes) DifferWidely() bool {
	a, b := m.Sampled, m.Greedy
	if a == nil || b == nil || min(a.Episodes, b.Episodes) < minWideEpisodes {
		return false
	}
	isWide := math.Abs(a.ReturnMean-b.ReturnMean) > wideShare*max(math.Abs(a.ReturnMean), math.Abs(b.ReturnMean))
	return isWide && (a.Interval[1] < b.Interval[0] || b.Interval[1] < a.Interval[0])
}
