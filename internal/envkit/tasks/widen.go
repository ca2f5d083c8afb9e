package tasks

import (
	"slices"

	"github.com/impala/impala/envs"
)

// Widen returns n instances of a task under the Shared spec.
func Widen(env envs.Env, own, shared envs.Spec, n int) envs.Env {
	if hasSpaces(own, shared) {
		return env
	}
	w := &widened{Env: env, own: own.Action.Choices, shared: shared.Action.Choices}
	w.mask = slices.IndexFunc(own.Observation, func(f envs.Field) bool { return f.Name == own.Action.Mask })
	for range n {
		w.masks = append(w.masks, make([]byte, options(own)))
		w.observations = append(w.observations, make(envs.Observation, len(own.Observation)))
	}
	return w
}

// WideningBytes returns what Widen takes for each instance.
func WideningBytes(own, shared envs.Spec) int {
	if hasSpaces(own, shared) {
		return 0
	}
	return options(own)
}

// widened writes the shared mask, which is the last field, from the options that a task has and any mask of its own.
type widened struct {
	envs.Env
	own, shared  []int    // the options of each choice
	mask         int      // its index among the task's own fields, or -1
	masks        [][]byte // the task's own, for each instance
	observations []envs.Observation
	inner        envs.Batch
}

func (w *widened) Step(b *envs.Batch) error {
	for i, own := range w.observations {
		fields := b.Observations[i]
		for field := range own {
			if field == w.mask {
				own[field] = w.masks[i]
			} else {
				own[field], fields = fields[0], fields[1:]
			}
		}
	}
	w.inner = *b
	w.inner.Observations = w.observations
	if err := w.Env.Step(&w.inner); err != nil {
		return err
	}
	for i, fields := range b.Observations {
		w.widenMask(fields[len(fields)-1], w.masks[i])
	}
	return nil
}

// widenMask allows all of a choice's own options if its own mask rules out all, as the policy would.
func (w *widened) widenMask(shared, own []byte) {
	clear(shared)
	for choice, options := range w.own {
		allowsAll := !slices.ContainsFunc(own[:options], func(allowed byte) bool { return allowed != 0 })
		for option, allowed := range own[:options] {
			if allowsAll || allowed != 0 {
				shared[option] = 1
			}
		}
		shared, own = shared[w.shared[choice]:], own[options:]
	}
}
