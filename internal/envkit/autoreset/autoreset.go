// Package autoreset extends envs.Outcome for envs that reset by themselves: vector envs, which can only step all
// their instances at once, and games, in which each agent is an instance and has to wait for its turn.
package autoreset

import "github.com/impala/impala/envs"

const (
	// TerminatedLate is envs.Terminated from an instance that needs a step to reset. The observation is the episode's
	// last, and the next step asks for a restart.
	TerminatedLate envs.Outcome = 128 + iota
	// TruncatedAndReset is envs.Truncated from an instance that has begun its next episode already, and so would need
	// an action if the others moved. The next step asks for its restart, and has the others wait.
	TruncatedAndReset
	// Waiting is set by the caller, before such a step, for each instance that is not to restart. Its action and
	// its results are ignored. Set for all agents of a game, it has that game sit out any step.
	Waiting
	// Away is from an agent that has nothing new to observe, and so takes no action in the next step. An action or a
	// restart that it was given stays pending, until its next turn or its end. Its reward counts only for the game's result.
	Away
	// NewGame is envs.Continue from each agent that has the first turn in a game.
	NewGame
)

// HasObserved reports whether an instance with an outcome has written an observation.
func HasObserved(o envs.Outcome) bool { return o != Away && o != Waiting }

// NeedsRestart reports whether the step after an outcome asks for a restart.
func NeedsRestart(o envs.Outcome) bool {
	return o == envs.Truncated || o == TerminatedLate || o == TruncatedAndReset
}

// EndsEpisode reports whether the step with an outcome was an episode's last.
func EndsEpisode(o envs.Outcome) bool { return o == envs.Terminated || NeedsRestart(o) }

// Prepare makes a batch that holds the results of one step ready for the next, all but its actions. It reports
// whether that step only restarts some instances, and so needs no actions.
func Prepare(b *envs.Batch) (onlyRestarts bool) {
	for i, outcome := range b.Outcomes {
		b.Restart[i] = NeedsRestart(outcome) || outcome == Away && b.Restart[i]
		onlyRestarts = onlyRestarts || outcome == TruncatedAndReset
	}
	clear(b.Rewards)
	clear(b.Outcomes)
	if onlyRestarts {
		for i, restart := range b.Restart {
			if !restart {
				b.Outcomes[i] = Waiting
			}
		}
	}
	return onlyRestarts
}
