// Package population is population based training, as in the IMPALA paper (Espeholt et al. 2018, appendix F).
//
// The members are ordinary runs, each in a folder of its own. In a round they all train up to the same step. A member
// then takes the weights and the hyperparameters of another if that is clearly better, and its hyperparameters mutate.
// session.train is that loop, and rule.decide is the rule.
package population

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
)

// Options are what the command line adds to a config.
type Options struct {
	Out    string // the population's folder; if it is empty, a new one under runs/
	Resume bool
	Until  int64 // if it is not 0, the population pauses when its members have so many steps

	// Begin, if not nil, is called when the folder is ready, and before Watch.
	Begin func(dir string)
	// Watch, if not nil, gets the events one at a time.
	Watch func(Event)
}

// Event is a line of `impala train --json` between the folder and the summary: a member's metrics or evaluation, or a change.
type Event struct {
	Member int `json:"member"`
	train.Event
	Change *Change `json:"population,omitempty"`
}

// session is one start of a population.
type session struct {
	plan    *Plan
	options Options
	folder  *runfolder.Folder
	state   *state
	log     hclog.Logger

	// outcomes are of each member's latest job in this start.
	outcomes []driver.Outcome
	progress progress
}

// errTimeUp ends a session whose duration has run out.
var errTimeUp = errors.New("the duration has run out")

// errReached stops the other members when one has reached the target.
var errReached = errors.New("a member has reached the target")

// Train runs until the members' steps or the duration run out, one of them reaches the target, all of them fail or ctx ends.
// When it returns, no process of a member is left.
func Train(ctx context.Context, p *Plan, o Options) (_ Result, err error) {
	if o.Out == "" {
		o.Out, err = runfolder.Fresh("runs", p.spec.Config.Env.Kind)
		if err != nil {
			return Result{}, err
		}
	}
	folder, err := runfolder.Open(o.Out, o.Resume)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()

	s := &session{plan: p, options: o, folder: folder, log: hclog.FromContext(ctx), outcomes: make([]driver.Outcome, p.Size())}
	if err := s.open(); err != nil {
		return Result{}, err
	}
	if duration := p.spec.Config.Duration; duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, duration, errTimeUp)
		defer cancel()
	}
	return s.finish(s.train(ctx))
}

// train is the loop of rounds. With an error other than that of ctx, the status is Failed.
func (s *session) train(ctx context.Context) (metrics.Status, error) {
	c := s.plan.spec.Config
	for {
		end := roundEnd(c, s.state.Steps)
		until := min(end, cmp.Or(s.options.Until, end))
		s.trainMembers(ctx, until)
		members, err := s.assess()
		if err != nil {
			return metrics.Failed, err
		}
		stopped := s.count(metrics.Interrupted)+s.count("") > 0
		switch {
		case s.count(metrics.Target) > 0:
			s.state.Best = slices.IndexFunc(s.outcomes, func(o driver.Outcome) bool { return o.Status == metrics.Target })
			return metrics.Target, nil
		case errors.Is(context.Cause(ctx), errTimeUp) && stopped:
			return metrics.Done, nil
		case ctx.Err() != nil && (stopped || s.count(metrics.Failed) > 0): // The signal may be why a member has failed.
			return metrics.Interrupted, context.Cause(ctx)
		case stopped: // A signal has come to a member alone.
			continue
		case s.count(metrics.Failed) == len(members):
			return metrics.Failed, fmt.Errorf("all %d members have failed; member %d: %w", len(members), s.state.Best, s.outcomes[s.state.Best].Err)
		case s.count(metrics.Done) > 0:
			return metrics.Done, nil
		case until < end:
			return metrics.Paused, nil
		}
		if err := s.endRound(members); err != nil {
			return metrics.Failed, err
		}
	}
}

// trainMembers brings each member to a step, unless it is there. The best goes first, since it is the likeliest to reach the target.
func (s *session) trainMembers(ctx context.Context, until int64) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	memberOf := func(job int) int { return (s.state.Best + job) % s.plan.Size() }
	jobs := make([]driver.Job, s.plan.Size())
	for job := range jobs {
		i := memberOf(job)
		jobs[job] = s.plan.job(s.folder.Dir, i, s.state.Members[i].Settings, until)
	}
	outcomes := s.plan.Run(ctx, jobs, driver.Watcher{
		Event: func(job int, e train.Event) { s.report(memberOf(job), e) },
		Ended: func(job int, o driver.Outcome) {
			switch o.Status {
			case metrics.Target:
				stop(errReached)
			case metrics.Failed:
				s.log.Warn("a member has failed", "member", memberOf(job), "error", o.Err)
			}
		},
	})
	for job, o := range outcomes {
		s.outcomes[memberOf(job)] = o
	}
}

func (s *session) count(status metrics.Status) (members int) {
	for _, o := range s.outcomes {
		if o.Status == status {
			members++
		}
	}
	return members
}

// endRound decides how each member goes on, and makes the copies.
func (s *session) endRound(members []assessed) error {
	next := s.state.next()
	candidates := make([]candidate, len(members))
	for i, m := range members {
		candidates[i] = m.candidate
		next.Steps = max(next.Steps, m.counters.Steps)
	}
	copies := copies{dir: s.folder.Dir, round: next.Rounds}
	if err := s.folder.Check(); err != nil {
		return err
	}
	for i, d := range s.plan.rule().decide(next.Rounds, candidates, next.Best) {
		m := members[i]
		if d.from != nil {
			if err := copies.stage(i, m.counters, *d.from); err != nil {
				return err
			}
			next.Members[i].Fitness = nil // Until it has trained, its summary is of the weights that it has given up.
		}
		if d.from != nil || m.fitness != nil {
			next.Members[i].Since = markOf(m.counters.Steps, m.counters.History)
		}
		next.apply(i, d)
	}
	if err := next.write(s.folder); err != nil {
		return err
	}
	changes := next.Lineage[len(s.state.Lineage):]
	s.state = next
	s.reportRound(candidates, changes)
	return copies.install(len(members))
}
