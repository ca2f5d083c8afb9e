// Package distribution turns a row of a network's head into a distribution over actions, on the host:
// a categorical for discrete actions, a diagonal Gaussian for continuous ones, and their product for both.
// Actors sample from it, and the CPU device differentiates it. device.Heads defines it.
//
// It computes in float64, so any finite head gives finite results.
package distribution

import (
	"math/rand/v2"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// Row is a row of a head's Policy and LogStd, or of their gradients. LogStd has an element for each of a vector's.
type Row struct{ Policy, LogStd []float32 }

// Distribution is a family of distributions over an action space. The action, and the mask if there
// is one, are those of row t of a slot. It has scratch memory, so one goroutine uses it.
type Distribution interface {
	// Sample writes an action, and returns its log-probability. With no generator it takes the mode.
	Sample(head Row, slot trajectory.Slot, t int, random *rand.Rand) (logProb float64)
	// LogProb returns the log-probability of the action.
	LogProb(head Row, slot trajectory.Slot, t int) float64
	// Differentiate writes the gradient of −Action·log π(action) − Entropy·entropy + Bound·bound.
	Differentiate(gradient, head Row, slot trajectory.Slot, t int, c Coefficients) (logProb, entropy float64)
}

// Coefficients weigh the terms of a step's loss. device.Costs defines the bound's.
type Coefficients struct{ Action, Entropy, Bound float64 }

// For returns the family that suits a space. scratch has the space's Outputs.
func For(space envs.ActionSpace, scratch []float64) Distribution {
	choices := &categorical{options: space.Choices, scratch: scratch}
	switch {
	case !space.Continuous():
		return choices
	case len(space.Choices) == 0:
		return &gaussian{}
	}
	return product{choices: choices, vector: &gaussian{}}
}
