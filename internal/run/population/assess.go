package population

import (
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/runfolder"
)

// assessed is a member as its newest checkpoint has it.
type assessed struct {
	candidate
	counters saved.Counters
}

// assess brings each member's fitness, and the best member, up to date.
func (s *session) assess() ([]assessed, error) {
	members := make([]assessed, s.plan.Size())
	for i := range members {
		m := &members[i]
		m.settings, m.failed = s.state.Members[i].Settings, s.outcomes[i].Status == metrics.Failed
		var err error
		m.counters, err = latestCounters(runfolder.MemberDir(s.folder.Dir, i))
		if err != nil && !m.failed { // A failed member with no whole checkpoint goes on from step 0.
			return nil, err
		}
	}
	for i, f := range s.fitnessOfEach(members) {
		if f != nil {
			members[i].fitness, s.state.Members[i].Fitness = f, &f.mean
		}
	}
	s.state.chooseBest(func(i int) bool { return members[i].failed })
	return members, nil
}

// fitnessOfEach has nil for a member that has failed, or has no results since its mark.
func (s *session) fitnessOfEach(members []assessed) []*fitness {
	trained, evaluations := make([]*fitness, len(members)), make([]*metrics.Evaluation, len(members))
	for i, m := range members {
		if m.failed {
			continue
		}
		since, summary := s.state.Members[i].Since, s.outcomes[i].Summary
		trained[i] = trainingFitness(m.counters.History, since)
		if summary != nil && summary.Evaluation != nil && summary.Evaluation.Steps > since.Steps {
			evaluations[i] = summary.Evaluation
		}
	}
	if settings := s.plan.spec.Config.Evaluation; settings.IsOn() {
		return evaluatedFitness(evaluations, settings.Best)
	}
	return trained
}

// latestCounters returns zeros for a run with no checkpoint.
func latestCounters(dir string) (saved.Counters, error) {
	f, _, err := runfolder.Checkpoints(dir).Latest()
	if f == nil {
		return saved.Counters{}, err
	}
	defer f.Close()
	return saved.CountersOf(f)
}
