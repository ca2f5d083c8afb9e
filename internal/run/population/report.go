package population

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/impala/impala/internal/run/driver"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
)

// progressEvery is how long the log may be silent while members report their metrics.
const progressEvery = 5 * time.Second

// progress is what the log's lines about it follow from.
type progress struct {
	began             time.Time
	stepsThen         int64
	lastLogged        time.Time
	warnedOfNoFitness bool
}

// String returns the settings as KEY=VALUE, in short.
func (s Settings) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, fmt.Sprintf("%s=%.4g", key, s[key]))
	}
	return strings.Join(pairs, " ")
}

func (s *session) watch(e Event) {
	if s.options.Watch != nil {
		s.options.Watch(e)
	}
}

func (s *session) watchChanges(changes []Change) {
	for _, change := range changes {
		s.watch(Event{Member: change.Member, Change: &change})
	}
}

func (s *session) reportStart(changes []Change) {
	s.progress = progress{began: time.Now(), stepsThen: s.state.Steps, lastLogged: time.Now()}
	values := []any{"folder", s.folder.Dir, "members", s.plan.Size(), "every", s.plan.spec.Config.Population.EverySteps, "from_step", s.state.Steps}
	s.log.Info("training a population", append(values, s.plan.LogValues()...)...)
	for _, warning := range s.plan.Warnings() {
		s.log.Warn(warning)
	}
	if s.options.Begin != nil {
		s.options.Begin(s.folder.Dir)
	}
	s.watchChanges(changes)
}

// report passes on an event of a member. Its folder and its summary are of only one round.
func (s *session) report(member int, e train.Event) {
	if e.Folder != "" || e.Summary != nil {
		return
	}
	s.watch(Event{Member: member, Event: e})
	if e.Metrics == nil || time.Since(s.progress.lastLogged) < progressEvery {
		return
	}
	values := []any{"member", member, "steps", e.Metrics.Steps, "fps", int(e.Metrics.FramesPerSecond)}
	if e.Metrics.ReturnMean != nil {
		values = append(values, "return", short(*e.Metrics.ReturnMean))
	}
	s.log.Info("progress", values...)
	s.progress.lastLogged = time.Now()
}

func (s *session) reportRound(members []candidate, changes []Change) {
	s.watchChanges(changes)
	copied := 0
	for _, change := range changes {
		if change.From != nil {
			copied++
		}
	}
	state, steps := s.state, s.plan.spec.Config.Steps
	best := state.Members[state.Best]
	left := float64(time.Since(s.progress.began)) * float64(steps-state.Steps) / float64(max(state.Steps-s.progress.stepsThen, 1))
	values := []any{"round", state.Rounds, "steps", state.Steps, "eta", time.Duration(left).Round(time.Second).String(), "copies", copied, "best_member", state.Best}
	if best.Fitness != nil {
		values = append(values, "fitness", short(*best.Fitness))
	}
	for _, key := range s.plan.spec.Config.Population.Mutate {
		values = append(values, key, short(members[state.Best].settings[key]))
	}
	s.log.Info("a round has ended", values...)
	s.progress.lastLogged = time.Now()
	s.warnOfNoFitness(members)
}

func (s *session) warnOfNoFitness(members []candidate) {
	member := slices.IndexFunc(members, func(m candidate) bool { return !m.failed && m.fitness == nil })
	if member < 0 || s.progress.warnedOfNoFitness {
		return
	}
	s.progress.warnedOfNoFitness = true
	if s.plan.spec.Config.Evaluation.IsOn() {
		s.log.Warn("a member cannot be judged, since its evaluation has failed or lacks the figure of evaluation.best",
			"log", filepath.Join(runfolder.MemberDir(s.folder.Dir, member), driver.LogFile))
		return
	}
	s.log.Warn("a member cannot be judged, since it has ended too few episodes in a round; raise population.every well above an episode's steps times the envs, or add an evaluation block",
		"member", member, "envs", s.plan.spec.Actors.Envs())
}

// short rounds a number for the log, where it stays a number.
func short(x float64) float64 { return significant(x, 4) }
