package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/train"
)

// SuiteOptions say which Atari games to measure, and with which policies.
type SuiteOptions struct {
	Options
	Games      []string // at least one
	TrainSteps int64    // of each game's policy before it is measured; 0 leaves it untrained
	Policies   string   // a folder that keeps the policies for the next suite; if it is empty, they are not kept
}

// Suite is the reports of some games, and the geometric means of their medians.
type Suite struct {
	StepsPerSecond float64 `json:"steps_per_second"`
	CeilingShare   float64 `json:"ceiling_share"`
	SlowestGame    string  `json:"slowest_game"`
	Games          []*Game `json:"games"`
}

// Game is one game of a suite.
type Game struct {
	Name         string `json:"game"`
	TrainedSteps int64  `json:"trained_steps"` // of the policy that each repeat starts from
	*Report

	subject subject
}

// MeasureSuite trains a policy for each game, since the kernels' speed follows the activations and the screens.
// Each round then measures one repeat of every game, so that the machine's drift falls on all alike.
func MeasureSuite(ctx context.Context, c *config.Config, o SuiteOptions) (suite *Suite, err error) {
	games, err := prepareGames(ctx, c, o.Games)
	if err != nil {
		return nil, err
	}
	if o.Policies == "" {
		o.Policies, err = os.MkdirTemp("", "impala-bench-")
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.Policies)) }()
	}
	if o.TrainSteps > 0 {
		for _, g := range games {
			if err := g.trainPolicy(ctx, filepath.Join(o.Policies, g.Name), o.TrainSteps); err != nil {
				return nil, fmt.Errorf("train a policy for %s: %w", g.Name, err)
			}
		}
	}
	for round := range o.Repeats {
		for _, g := range games {
			if err := g.subject.addRepeats(quiet(ctx), g.Report, Options{Repeats: 1, Duration: o.Duration}); err != nil {
				return nil, fmt.Errorf("measure %s: %w", g.Name, err)
			}
			hclog.FromContext(ctx).Info("measured", "game", g.Name, "repeat", fmt.Sprint(round+1, "/", o.Repeats),
				"steps_per_second", int(g.Repeats[round].StepsPerSecond), "ceiling_share", knownPercent(g.Repeats[round].CeilingShare))
		}
	}
	return newSuite(games), nil
}

// prepareGames refuses whatever cannot be measured, before minutes are spent on training.
func prepareGames(ctx context.Context, c *config.Config, names []string) (games []*Game, err error) {
	if c.Env.Kind != "atari" {
		return nil, c.Problem("env", fmt.Sprintf(`the suite is of Atari games, and this env is %q; take a config with env "atari", or leave out -c`, c.Env.Kind))
	}
	for _, name := range names {
		ofGame, err := c.With([]string{"env.game=" + name})
		if err != nil {
			return nil, err
		}
		s, err := prepare(ctx, ofGame)
		if err != nil {
			return nil, err
		}
		games = append(games, &Game{Name: name, Report: s.newReport(), subject: s})
	}
	return games, nil
}

// trainPolicy brings the run in dir up to so many steps, and makes the game's repeats start from its weights. The
// learning rate is not annealed, so that these steps are like the first ones of a long run.
func (g *Game) trainPolicy(ctx context.Context, dir string, steps int64) error {
	hclog.FromContext(ctx).Info("preparing a policy", "game", g.Name, "steps", steps)
	training, err := g.subject.with(ctx, fmt.Sprint("steps=", steps), "optimizer.anneal=false")
	if err != nil {
		return err
	}
	result, err := training.runHere(quiet(ctx), train.Options{Out: dir, Resume: true, Watch: func(metrics.Line, bool) {}})
	if err != nil {
		return err
	}
	g.TrainedSteps = result.Steps
	g.subject, err = g.subject.with(ctx, "init_from="+dir)
	return err
}

func newSuite(games []*Game) *Suite {
	s := &Suite{
		StepsPerSecond: geometricMean(each(games, func(g *Game) float64 { return g.StepsPerSecond })),
		CeilingShare:   geometricMean(each(games, func(g *Game) float64 { return g.CeilingShare })),
		Games:          games,
	}
	s.SlowestGame = s.slowest().Name
	return s
}

func (s *Suite) slowest() *Game {
	return slices.MinFunc(s.Games, func(a, b *Game) int { return cmp.Compare(a.StepsPerSecond, b.StepsPerSecond) })
}
