package config

import (
	"fmt"

	"github.com/impala/impala/internal/rollout/schedule"
)

// Schedule returns the schedule that learner.schedule names.
func (c *Config) Schedule() schedule.Schedule { return schedule.New(c.Learner.Schedule, c.Learner.Lag) }

// ScheduleRequest returns the settings that the schedule's answers follow.
func (c *Config) ScheduleRequest() schedule.Request {
	return schedule.Request{
		BatchTrajectories: c.Learner.Batch,
		BatchGiven:        c.Given("learner.batch"),
		FreshTrajectories: c.FreshTrajectories(),
		QueueTrajectories: c.Learner.Queue,
		LagUpdates:        c.Learner.Lag,
		Actors:            schedule.Optional{Value: c.Actors.Count, Given: c.Given("actors.count")},
		EnvsEach:          schedule.Optional{Value: c.Actors.Envs, Given: c.Given("actors.envs")},
		Listens:           c.Cluster.Listens(),
	}
}

func (c *Config) checkSchedule(refuse refuseFunc) {
	if refusal := c.Schedule().Check(c.OfHost(0).ScheduleRequest()); refusal != nil {
		if c.Learner.Count > c.LocalLearners() {
			refusal.Reason += fmt.Sprintf(" (this is for each of the %d learners)", c.Learner.Count)
		}
		refuse(refusal.Key, refusal.Reason)
	}
}
