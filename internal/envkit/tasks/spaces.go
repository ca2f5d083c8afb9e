// Package tasks makes one env of several: it finds the spaces that all can share, and steps them as one vector.
package tasks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
)

// maskName is that of a mask which no task has by itself.
const maskName = "action_mask"

// Shared returns the spec under which one policy plays all of some tasks. Where their choices have different numbers of
// options, it has the largest, and a mask.
func Shared(names []string, specs []envs.Spec) (envs.Spec, error) {
	shared := specs[0]
	shared.Action.Choices = slices.Clone(shared.Action.Choices)
	leastLibraryBytes, allSame := shared.LibraryBytes, true
	for i, s := range specs {
		for j, earlier := range specs[:i] {
			if problem := difference(earlier, s); problem != "" {
				return shared, fmt.Errorf("%q and %q cannot share a policy: %s", names[j], names[i], problem)
			}
		}
		allSame = allSame && hasSpaces(s, specs[0])
		for choice, options := range s.Action.Choices {
			shared.Action.Choices[choice] = max(shared.Action.Choices[choice], options)
		}
		shared.Action.Mask = cmp.Or(shared.Action.Mask, s.Action.Mask)
		shared.RewardClip = max(shared.RewardClip, s.RewardClip)
		shared.ProbeBytes = max(shared.ProbeBytes, s.ProbeBytes)
		shared.Workers = shared.Workers || s.Workers
		leastLibraryBytes = min(leastLibraryBytes, s.LibraryBytes)
	}
	shared.LibraryBytes = leastLibraryBytes // which all are taken to have in common
	for _, s := range specs {
		shared.LibraryBytes = arena.Sum(shared.LibraryBytes, s.LibraryBytes-leastLibraryBytes)
	}
	if allSame {
		return shared, nil
	}
	shared.Action.Mask = cmp.Or(shared.Action.Mask, maskName)
	mask := envs.Field{Name: shared.Action.Mask, DType: envs.Int8, Shape: []int{options(shared)}}
	shared.Observation = append(withoutMask(specs[0]), mask)
	return shared, shared.Validate()
}

// difference returns what no mask can reconcile, or "".
func difference(a, b envs.Spec) string {
	switch {
	case !slices.EqualFunc(withoutMask(a), withoutMask(b), isSameField):
		return fmt.Sprintf("one observes %v, and the other %v; make them the same, as with env.resize, env.drop or a wrapper", withoutMask(a), withoutMask(b))
	case !slices.Equal(a.Metrics, b.Metrics):
		return fmt.Sprintf("the metrics of one are %q, and of the other %q; give them once, for all tasks", a.Metrics, b.Metrics)
	case a.Action.Mask != b.Action.Mask && a.Action.Mask != "" && b.Action.Mask != "":
		return fmt.Sprintf("the mask of one is %q, and of the other %q", a.Action.Mask, b.Action.Mask)
	case len(a.Action.Choices) != len(b.Action.Choices) || !slices.Equal(a.Action.Low, b.Action.Low) || !slices.Equal(a.Action.High, b.Action.High):
		return fmt.Sprintf("the actions of one are %v, and of the other %v; only the number of options in a choice may differ", a.Action, b.Action)
	}
	return ""
}

// hasSpaces reports whether a task that has no difference from another has its very spaces.
func hasSpaces(own, other envs.Spec) bool {
	return own.Action.Mask == other.Action.Mask && slices.Equal(own.Action.Choices, other.Action.Choices) &&
		slices.EqualFunc(own.Observation, other.Observation, isSameField)
}

func isSameField(a, b envs.Field) bool { return a.String() == b.String() }

func withoutMask(s envs.Spec) []envs.Field {
	return slices.DeleteFunc(slices.Clone(s.Observation), func(f envs.Field) bool { return f.Name == s.Action.Mask })
}

// options returns the length of a mask.
func options(s envs.Spec) int { return s.Action.Outputs() - len(s.Action.Low) }
