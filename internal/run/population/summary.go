package population

import (
	"errors"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/store/runfolder"
)

// Summary is a population's summary.json. It has the last metrics of the best member, and the population's status.
type Summary struct {
	metrics.Summary
	BestMember int             `json:"best_member"`
	Rounds     int             `json:"rounds"` // that have ended in decisions
	Members    []MemberSummary `json:"members"`
}

// MemberSummary is how a member has ended.
type MemberSummary struct {
	Member   int      `json:"member"`
	Seed     int64    `json:"seed"`
	Fitness  *float64 `json:"fitness"`
	Settings Settings `json:"settings"`
	Error    string   `json:"error,omitempty"` // if it has failed in the last round
}

// Result is how a population ended. As a run it stands for its best member, but has its own folder and status.
type Result struct {
	Run     train.Result // Its Dir is empty if the population never began.
	Summary Summary
}

// finish writes the state, which names the best member, and the summary. cause is what has stopped the population.
func (s *session) finish(status metrics.Status, cause error) (Result, error) {
	bestDir := runfolder.MemberDir(s.folder.Dir, s.state.Best)
	summary := Summary{BestMember: s.state.Best, Rounds: s.state.Rounds}
	summary.Summary, _ = runfolder.ReadSummary(bestDir) // It has none if it has not begun, or has been killed.
	for i, m := range s.state.Members {
		own := MemberSummary{Member: i, Seed: s.plan.seedOf(i), Fitness: m.Fitness, Settings: m.Settings}
		if err := s.outcomes[i].Err; err != nil {
			own.Error = err.Error()
		}
		summary.Members = append(summary.Members, own)
	}
	if err := s.state.write(s.folder); err != nil && status != metrics.Failed {
		status, cause = metrics.Failed, err
	}
	summary.Status, summary.Error = status, ""
	if status == metrics.Failed {
		summary.Error = cause.Error()
	}
	if s.folder.Check() == nil {
		cause = errors.Join(cause, s.folder.WritePopulationSummary(summary))
	}

	saved := runfolder.Checkpoints(bestDir).HasSteps()
	hasStepsLeft := status != metrics.Done || s.count(metrics.Done)+s.count(metrics.Failed) < s.plan.Size()
	return Result{Summary: summary, Run: train.Result{
		Summary:    summary.Summary,
		Dir:        s.folder.Dir,
		Saved:      saved,
		Resumable:  saved && status != metrics.Target && hasStepsLeft,
		Exportable: s.plan.spec.Policy.Architecture.Custom == nil,
	}}, cause
}
