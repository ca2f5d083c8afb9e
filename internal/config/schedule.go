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
		Mix:               schedule.Mix{Agents: c.agents, Tasks: len(c.Env.tasks)},
	}
}

// ForAgents returns the config for an env with so many agents in each instance.
func (c *Config) ForAgents(agents int) *Config {
	with := *c
	with.agents = agents
	return &with
}

// FitRound returns a config whose round, if the schedule has one, has room for whole games and for every task.
func (c *Config) FitRound() (*Config, error) {
	r := c.ScheduleRequest()
	batch, envsEach := c.Schedule().FitRound(r, c.Learner.Count)
	if batch == r.BatchTrajectories {
		return c, nil
	}
	values := Values{"learner.batch": batch}
	if r.EnvsEach.Given {
		values["actors.envs"] = envsEach
	}
	fitted, ok := c.Require(Choice{Reason: "for " + r.Needs(), Values: values})
	if !ok {
		return nil, c.Problem("learner.batch", fmt.Sprintf("in lockstep it is the number of envs, and needs room for %s; try %d", r.Needs(), batch))
	}
	return fitted, nil
}

func (c *Config) checkSchedule(refuse refuseFunc) {
	if refusal := c.Schedule().Check(c.OfHost(0).ScheduleRequest()); refusal != nil {
		if c.Learner.Count > c.LocalLearners() {
			refusal.Reason += fmt.Sprintf(" (this is for each of the %d learners)", c.Learner.Count)
		}
		refuse(refusal.Key, refusal.Reason)
	}
}
