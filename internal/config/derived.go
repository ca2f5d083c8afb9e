package config

import "github.com/impala/impala/internal/rollout/schedule"

// Derived is the settings whose defaults follow the env's spaces or the host. run.Resolve works them out.
//
// Until then, one with the tag derived:"true" has no value unless the user gave it. The others have one that
// leaves the choice open, such as "auto".
type Derived struct {
	Model           Model
	RewardClip      float64
	BoundCost       float64
	Actors          schedule.Actors
	Device          string
	Precision       string
	Threads         int
	MicrobatchSteps int
}

// Complete returns a copy of the config in which every setting has its final value.
func (c *Config) Complete(d Derived) *Config {
	complete := *c
	complete.Model = d.Model
	complete.Algorithm.RewardClip = d.RewardClip
	complete.Algorithm.BoundCost = d.BoundCost
	complete.Actors.Count = d.Actors.Count
	complete.Actors.Envs = d.Actors.EnvsEach
	complete.Learner.Device = d.Device
	complete.Learner.Precision = d.Precision
	if d.Device == CPU && c.Learner.AllReduce == nccl { // as for bf16, the config was meant for a host with GPUs
		complete.Learner.AllReduce = Auto
	}
	complete.Learner.Threads = d.Threads
	complete.Learner.MicrobatchSteps = d.MicrobatchSteps
	complete.complete = true
	return &complete
}
