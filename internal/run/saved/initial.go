package saved

import (
	"errors"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
)

// Initial is the weights that init_from names: a checkpoint's, or those of a plain safetensors file.
type Initial struct {
	*checkpoint.File
	NormalizerSteps  int64               // that the normalizer's statistics have seen
	ReturnStatistics []popart.Statistics // of each task; nil if the value head is in the units of the rewards

	arch    *network.Architecture
	groups  []Group // those of the model that it has
	sources []int   // as from taskSources
}

// OpenInitial opens a spec's init_from, and refuses one that does not suit it.
func OpenInitial(spec *run.Spec, log hclog.Logger) (*Initial, error) {
	f, err := openInitFrom(spec.Config.InitFrom, log)
	if err != nil {
		return nil, spec.Config.Problem("init_from", err.Error()+"\nName a run's folder, a checkpoint or a safetensors file of weights, or leave it out.")
	}
	arch := spec.Policy.Architecture
	w := &Initial{File: f, arch: arch, groups: Model(arch, device.Buffer{})}
	if f.Plain {
		err = w.fitPlain(spec, log)
	} else {
		err = w.fitCheckpoint(spec)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return w, nil
}

// openInitFrom is Choice.Open, but a file that is named by itself may be a plain one.
func openInitFrom(path string, log hclog.Logger) (*checkpoint.File, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return checkpoint.OpenAny(path)
	}
	return Choice{Path: path}.Open(log)
}

func (w *Initial) fitCheckpoint(spec *run.Spec) error {
	err := CheckCompatible(w.File, spec)
	if reasons, ok := errors.AsType[config.Problems](err); ok {
		return append(spec.Config.Problem("init_from", "needs the model and the spaces of its checkpoint; change this config to match, or leave it out"), reasons...)
	} else if err != nil {
		return err
	}
	counters, err := CountersOf(w.File)
	if err != nil {
		return err
	}
	w.NormalizerSteps = counters.Inherited + counters.Steps
	if w.sources, err = taskSources(w.File, spec); err != nil {
		return err
	}
	w.ReturnStatistics, err = ReturnStatisticsOf(w.File, spec)
	return err
}

// Load streams the weights to the device. It leaves the normalizer's statistics as they are if the file has none.
func (w *Initial) Load(converter *network.LayoutConverter, params device.Buffer) error {
	return loadPolicy(w.File, converter, w.arch, w.groups, w.sources, params)
}
