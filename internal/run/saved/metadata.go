package saved

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/learner"
)

// Counters are how far a run had come when it saved.
type Counters struct {
	learner.Progress
	metrics.History
	// A value head that puts out normalised values has one of these: the second if the run has tasks.
	PopArt      *popart.Statistics  `json:"popart,omitempty"`
	TasksPopArt []popart.Statistics `json:"tasks_popart,omitempty"`
}

// NewCounters returns those of a run.
func NewCounters(spec *run.Spec, l *learner.Learner, history metrics.History) Counters {
	c := Counters{Progress: l.Progress, History: history}
	if statistics := l.ReturnStatistics(); spec.Config.Model.Tasks > 0 {
		c.TasksPopArt = statistics
	} else if statistics != nil {
		c.PopArt = &statistics[0]
	}
	return c
}

// ReturnStatistics returns PopArt's for each task, or nil.
func (c Counters) ReturnStatistics() []popart.Statistics {
	if c.PopArt != nil {
		return []popart.Statistics{*c.PopArt}
	}
	return c.TasksPopArt
}

// Metadata returns what a checkpoint of a run holds beside its tensors.
func Metadata(spec *run.Spec, counters Counters) (checkpoint.Metadata, error) {
	text, err := json.Marshal(counters)
	return checkpoint.Metadata{Config: spec.HCL, Spaces: spec.Env.Spaces(), State: string(text)}, err
}

// CountersOf reads the counters of a checkpoint.
func CountersOf(f *checkpoint.File) (c Counters, err error) {
	if err := json.Unmarshal([]byte(f.State), &c); err != nil {
		return c, fmt.Errorf("%s: read its counters: %w", f.Path, err)
	}
	return c, nil
}

// ConfigOf returns the config under which a checkpoint was trained, with some overrides.
func ConfigOf(f *checkpoint.File, overrides ...string) (*config.Config, error) {
	return config.LoadStored(config.Source{Name: f.Path, Text: []byte(f.Config)}, overrides)
}

// SpecOf returns the spec under which to act with a checkpoint: that of its own config, with some overrides.
func SpecOf(ctx context.Context, f *checkpoint.File, overrides []string) (*run.Spec, error) {
	c, err := ConfigOf(f, append(config.PlayingOverrides(), overrides...)...)
	if err != nil {
		return nil, err
	}
	return probeFor(ctx, f, c)
}

// HeldOutSpecOf is SpecOf in the env of the checkpoint's evaluation block, to which the overrides apply.
func HeldOutSpecOf(ctx context.Context, f *checkpoint.File, overrides []string) (*run.Spec, error) {
	trained, err := ConfigOf(f)
	if err != nil {
		return nil, err
	}
	if len(trained.Evaluation.Env) == 0 {
		return nil, trained.Problem("evaluation.env", "the run has none, so leave out --held-out, and change the env with --set")
	}
	c, err := trained.Evaluated()
	if err == nil {
		c, err = c.With(overrides)
	}
	if err != nil {
		return nil, err
	}
	return probeFor(ctx, f, c)
}

func probeFor(ctx context.Context, f *checkpoint.File, c *config.Config) (*run.Spec, error) {
	spec, err := run.ProbeEnv(ctx, c, run.LocalHost())
	if err != nil {
		return nil, err
	}
	return spec, CheckCompatible(f, spec)
}

// CheckCompatible refuses a checkpoint of another model or of other spaces.
func CheckCompatible(f *checkpoint.File, spec *run.Spec) error {
	c := spec.Config
	if f.Spaces != spec.Env.Spaces() {
		return c.Problem("env", fmt.Sprintf("its spaces are %s, but %s was trained on %s", spec.Env.Spaces(), f.Path, f.Spaces))
	}
	trained, err := ConfigOf(f)
	if err != nil {
		return err
	}
	settings := spec.Policy.Architecture.Settings
	settings.Tasks = trained.Model.Tasks // They change only the width of the value head, which LoadModel adapts.
	arch, err := network.NewArchitecture(spec.Env.Spec, settings)
	if err != nil {
		return err
	}
	if difference := modelDifference(f, trained.Model, arch); difference != "" {
		return c.Problem("model", fmt.Sprintf("%s is of another model: %s", f.Path, difference))
	}
	return nil
}

// modelDifference says how the model of a checkpoint, which was trained with some settings, differs from an
// architecture. It is empty if it does not. The settings of the initial weights make no difference.
func modelDifference(f *checkpoint.File, was config.Model, arch *network.Architecture) string {
	// These add or replace layers, and say more than the name of a missing tensor would.
	is := arch.Settings
	for _, setting := range []struct {
		key     string
		was, is any
	}{
		{key: "lstm", was: was.LSTM, is: is.LSTM},
		{key: "gru", was: was.GRU, is: is.GRU},
		{key: "embedding", was: was.Embedding, is: is.Embedding},
		{key: "pool", was: cmp.Or(was.Pool, network.PoolNone), is: cmp.Or(is.Pool, network.PoolNone)},
	} {
		if setting.was != setting.is {
			return fmt.Sprintf("its model.%s is %#v, not %#v", setting.key, setting.was, setting.is)
		}
	}
	for _, g := range Model(arch, device.Buffer{}) {
		if difference := g.Difference(f); difference != "" {
			return difference
		}
	}
	// Some settings change no tensor's shape.
	if was.Torso != is.Torso || was.Activation != is.Activation || !slices.Equal(was.Strides, is.Strides) {
		return fmt.Sprintf("it has the torso %q, the activation %q and the strides %v", was.Torso, was.Activation, was.Strides)
	}
	return ""
}
