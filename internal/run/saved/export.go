package saved

import (
	"context"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/export"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Export writes the policy of a checkpoint, whose spec is from SpecOf, into dir, which has passed export.CheckFolder.
func Export(ctx context.Context, f *checkpoint.File, spec *run.Spec, dir string) error {
	weights, err := readWeights(f, spec)
	if err != nil {
		return err
	}
	model, err := export.Model(spec.Policy.Architecture, weights)
	if err != nil {
		return spec.Config.Problem("model", err.Error())
	}
	// What the env has to say has just been logged.
	recipe, err := export.NewRecipe(hclog.WithContext(ctx, hclog.NewNullLogger()), spec.Config.Env, spec.Env.Spec)
	if err != nil {
		return run.EnvError(spec.Config, err)
	}
	return export.Write(dir, recipe, model)
}

func readWeights(f *checkpoint.File, spec *run.Spec) (export.Weights, error) {
	sources, err := taskSources(f, spec)
	if err != nil {
		return nil, err
	}
	arch, weights := spec.Policy.Architecture, export.Weights{}
	for _, g := range Model(arch, device.Buffer{}) {
		for _, t := range g.tensors {
			weights[t.Name] = make([]float32, t.Len())
			read := tensorReader(f, g.prefix, t, arch, sources)
			for output := range slices.Chunk(weights[t.Name], t.Len()/t.Shape[0]) {
				if err := read(output); err != nil {
					return nil, err
				}
			}
		}
	}
	statistics, err := ReturnStatisticsOf(f, spec)
	if arch.Custom == nil {
		unnormalizeValues(weights, statistics)
	}
	return weights, err
}

// unnormalizeValues folds PopArt's scales into the value head, which then puts out values in the units of the rewards.
func unnormalizeValues(weights export.Weights, statistics []popart.Statistics) {
	for task, s := range statistics {
		inputs := len(weights[network.ValueWeight]) / len(statistics)
		for i := range inputs {
			weights[network.ValueWeight][task*inputs+i] *= float32(s.Scale().Std)
		}
		bias := &weights[network.ValueBias][task]
		*bias = float32(s.Scale().Unnormalize(float64(*bias)))
	}
}
