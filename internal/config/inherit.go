package config

import (
	"reflect"
	"slices"
)

// These are the settings whose defaults may be chosen. One that is left out keeps the value that it had in an earlier
// run, if the new run needs that. Each list is inherited as a whole or, if it conflicts with what is given, not at all.
var (
	networkKeys = []string{
		"env.normalize", "model.torso", "model.channels", "model.kernels", "model.strides", "model.hidden",
		"model.activation", "model.separate",
	}
	returnKeys    = []string{"algorithm.normalize_returns"}
	lossKeys      = []string{"algorithm.lambda", "algorithm.entropy_cost", "algorithm.ratio_clip"}
	optimizerKeys = []string{"optimizer.learning_rate", "optimizer.warmup"}
	batchKeys     = []string{"learner.unroll", "learner.batch"}
	replayKeys    = []string{"replay.slots", "replay.fraction"}
)

// MayBeChosen reports whether a key is one of those, or one that only changes how fast a run acts.
func MayBeChosen(key string) bool {
	actingKeys := []string{"actors.precision", "actors.inference", "cluster.weights"}
	return slices.Contains(slices.Concat(actingKeys, networkKeys, returnKeys, lossKeys, optimizerKeys, batchKeys, replayKeys), key)
}

// Resuming loads the config again, for the continuation of a run that had a complete config.
func (c *Config) Resuming(run *Config) (*Config, error) {
	o := c.origin
	o.resumed = run
	return o.load()
}

// ResumesFloat32Actors reports whether the config continues a run whose actors inferred in float32.
func (c *Config) ResumesFloat32Actors() bool {
	return c.origin.resumed != nil && c.origin.resumed.Actors.Precision != Int8
}

// StartingFrom loads the config again, for a new run that starts from the weights of one that had a complete config.
func (c *Config) StartingFrom(run *Config) (*Config, error) {
	o := c.origin
	o.parent = run
	return o.load()
}

// inherit chooses the values of the run that the config resumes or starts from.
func (c *Config) inherit() *Config {
	run := c.origin.resumed
	if run == nil && c.origin.parent != nil {
		return c.inheritFrom(c.origin.parent, "as in the run of init_from", networkKeys)
	}
	if run == nil {
		return c
	}
	lists := [][]string{networkKeys, returnKeys}
	if run.Algorithm.Kind == c.Algorithm.Kind {
		lists = append(lists, lossKeys, batchKeys, replayKeys)
		if run.Optimizer.Kind == c.Optimizer.Kind {
			lists = append(lists, optimizerKeys)
		}
	}
	return c.inheritFrom(run, "as before the resume", lists...)
}

func (c *Config) inheritFrom(run *Config, reason string, lists ...[]string) *Config {
	for _, keys := range lists {
		values := Values{}
		for _, key := range keys {
			setting, ok := run.choosable(key)
			if ok && (setting.Value.Kind() != reflect.Slice || !setting.Value.IsNil()) { // the torso has no use for a nil list
				values[key] = setting.Value.Interface()
			}
		}
		c, _ = c.Choose(Choice{Reason: reason, Values: values})
	}
	return c
}
