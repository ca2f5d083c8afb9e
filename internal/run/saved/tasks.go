package saved

import (
	"fmt"
	"slices"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
)

// taskSources returns, for each task of a spec, the task of a checkpoint that it starts from: the one of its name,
// or else the first.
func taskSources(f *checkpoint.File, spec *run.Spec) ([]int, error) {
	trained, err := ConfigOf(f)
	if err != nil {
		return nil, err
	}
	return sourcesByName(trained, spec), nil
}

func sourcesByName(trained *config.Config, spec *run.Spec) (sources []int) {
	for _, task := range spec.Config.Env.Tasks() {
		sources = append(sources, max(slices.Index(trained.Env.TaskNames(), task.Name), 0))
	}
	return sources
}

// CheckTasks refuses to resume a run with other tasks, to which its history would not belong.
func CheckTasks(f *checkpoint.File, spec *run.Spec) error {
	trained, err := ConfigOf(f)
	if err != nil {
		return err
	}
	if was, is := trained.Env.TaskNames(), spec.Config.Env.TaskNames(); !slices.Equal(was, is) {
		return spec.Config.Problem("env.tasks", fmt.Sprintf("they are %q, but %s was trained on %q; start a new run, with init_from", is, f.Path, was))
	}
	return nil
}

// LoadModel streams a compatible checkpoint's policy to the device. It may have had other tasks.
func LoadModel(f *checkpoint.File, converter *network.LayoutConverter, spec *run.Spec, params device.Buffer) error {
	sources, err := taskSources(f, spec)
	if err != nil {
		return err
	}
	arch := spec.Policy.Architecture
	return loadPolicy(f, converter, arch, Model(arch, params), sources, params)
}

func loadPolicy(f *checkpoint.File, converter *network.LayoutConverter, arch *network.Architecture, groups []Group, sources []int, params device.Buffer) error {
	for _, g := range groups {
		for _, t := range g.tensors {
			if err := converter.Import(t, params, tensorReader(f, g.prefix, t, arch, sources)); err != nil {
				return err
			}
		}
	}
	return nil
}

// tensorReader returns a function that reads a tensor in chunks. For the value head, each is the output of the next source.
func tensorReader(f *checkpoint.File, prefix string, t network.Tensor, arch *network.Architecture, sources []int) func([]float32) error {
	if !arch.IsValueHead(t) {
		return f.Values(prefix + t.Name)
	}
	return func(output []float32) (err error) {
		read := f.Values(prefix + t.Name)
		for skipped := 0; skipped <= sources[0] && err == nil; skipped++ {
			err = read(output)
		}
		sources = sources[1:]
		return err
	}
}

// ReturnStatisticsOf returns those that go with the value head from LoadModel, or nil.
func ReturnStatisticsOf(f *checkpoint.File, spec *run.Spec) ([]popart.Statistics, error) {
	counters, err := CountersOf(f)
	trained := counters.ReturnStatistics()
	if err != nil || trained == nil {
		return nil, err
	}
	sources, err := taskSources(f, spec)
	var statistics []popart.Statistics
	for _, source := range sources {
		if source >= len(trained) {
			return nil, fmt.Errorf("%s: its counters have PopArt's statistics of only %d tasks", f.Path, len(trained))
		}
		statistics = append(statistics, trained[source])
	}
	return statistics, err
}
