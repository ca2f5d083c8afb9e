package saved

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/checkpoint"
)

// assumedNormalizerSteps is the weight of statistics that come with no count. With none, the first batch would replace them,
// and so change what the policy sees.
const assumedNormalizerSteps = 1_000_000

// maxDifferences is how many tensors an error names.
const maxDifferences = 12

// fitPlain takes a plain file by its tensors' names and shapes. Metadata that it has kept of a checkpoint can only add to that.
func (w *Initial) fitPlain(spec *run.Spec, log hclog.Logger) error {
	// A PyTorch module has no such prefix, and has had PopArt's scale folded into its value head.
	_, asCheckpoint := w.Shapes()[modelPrefix+w.arch.Tensors()[0].Name]
	if err := w.Rename(checkpointName); err != nil {
		return spec.Config.Problem("init_from", fmt.Sprintf("%s: %v", w.Path, err))
	}
	trained, counters := keptMetadata(w.File)
	w.NormalizerSteps = counters.Inherited + counters.Steps
	if w.NormalizerSteps <= 0 {
		w.NormalizerSteps = assumedNormalizerSteps
	}
	if len(w.arch.Statistics()) > 0 && !w.hasAny(normalizerPrefix) {
		log.Warn("init_from has no normalizer.mean and normalizer.variance, so env.normalize starts afresh, and changes what the policy sees",
			"remedy", "add them to the file or, if the policy was trained on raw observations, set env.normalize=false")
		w.groups = slices.DeleteFunc(w.groups, func(g Group) bool { return g.prefix == normalizerPrefix })
		w.NormalizerSteps = 0
	}
	outputs := w.matchTasks(spec, trained)
	if err := w.checkTensors(spec.Config, outputs); err != nil {
		return err
	}
	if statistics := counters.ReturnStatistics(); asCheckpoint && len(statistics) == outputs {
		for _, source := range w.sources {
			w.ReturnStatistics = append(w.ReturnStatistics, statistics[source])
		}
	}
	if trained == nil && w.hasAny(optimizerPrefix) {
		log.Warn("init_from is a checkpoint without its metadata, so a value head that PopArt has normalised must learn its scale again",
			"remedy", "pass the checkpoint's metadata to save_file")
	}
	if trained != nil {
		w.warnOfOtherSettings(spec, trained.Model, log)
	}
	return nil
}

// checkpointName returns what a checkpoint calls a tensor of a plain file.
func checkpointName(name string) string {
	// torch.compile and DistributedDataParallel put a module inside their own.
	for _, wrapper := range []string{"_orig_mod.", "module.", "_orig_mod."} {
		name = strings.TrimPrefix(name, wrapper)
	}
	if name == countsName || strings.HasPrefix(name, optimizerPrefix) || strings.HasPrefix(name, "selfplay.") {
		return name
	}
	name = strings.TrimPrefix(name, modelPrefix)
	if strings.HasPrefix(name, normalizerPrefix) {
		return name
	}
	return modelPrefix + name
}

// keptMetadata returns nil and zeros unless a plain file has a checkpoint's metadata, and that can be read.
func keptMetadata(f *checkpoint.File) (*config.Config, Counters) {
	counters, err := CountersOf(f)
	if err != nil {
		return nil, Counters{}
	}
	trained, err := ConfigOf(f)
	if err != nil {
		return nil, Counters{}
	}
	return trained, counters
}

func (w *Initial) hasAny(prefix string) bool {
	for name := range w.Shapes() {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// matchTasks chooses an output of the value head for each task: by name, or else the only one, or else in order. It returns
// how many the head must have.
func (w *Initial) matchTasks(spec *run.Spec, trained *config.Config) (outputs int) {
	outputs = arena.Product(w.Shapes()[modelPrefix+network.ValueBias]...)
	tasks := len(spec.Config.Env.Tasks())
	w.sources = make([]int, tasks)
	switch {
	case trained != nil && len(trained.Env.Tasks()) == outputs:
		w.sources = sourcesByName(trained, spec)
	case outputs != 1:
		outputs = tasks
		for task := range w.sources {
			w.sources[task] = task
		}
	}
	return outputs
}

// checkTensors names each one that is missing, extra or of another shape, or else the first with a value that cannot be used.
func (w *Initial) checkTensors(c *config.Config, valueOutputs int) error {
	var differences []string
	for _, g := range w.groups {
		g.tensors = slices.Clone(g.tensors)
		for i, t := range g.tensors {
			if w.arch.IsValueHead(t) {
				g.tensors[i].Shape = slices.Concat([]int{valueOutputs}, t.Shape[1:])
			}
		}
		differences = append(differences, g.differences(w.File)...)
	}
	if more := len(differences) - maxDifferences; more > 0 {
		differences = append(differences[:maxDifferences], fmt.Sprintf("and %d more", more))
	}
	if differences != nil {
		remedy := "Rename the tensors, or change the model block to match."
		if len(w.arch.Statistics()) == 0 && w.hasAny(normalizerPrefix) {
			remedy += " The normalizer's need env.normalize = true."
		}
		return c.Problem("init_from", fmt.Sprintf("%s does not fit the model:\n  %s\n%s", w.Path, strings.Join(differences, "\n  "), remedy))
	}
	for _, g := range w.groups {
		for _, t := range g.tensors {
			if err := checkValues(w.File, g.prefix+t.Name); err != nil {
				return c.Problem("init_from", err.Error())
			}
		}
	}
	return nil
}

func checkValues(f *checkpoint.File, name string) error {
	read, piece := f.Values(name), make([]float32, 4096)
	for left := arena.Product(f.Shapes()[name]...); left > 0; left -= len(piece) {
		piece = piece[:min(len(piece), left)]
		if err := read(piece); err != nil {
			return err
		}
		for _, v := range piece {
			if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
				return fmt.Errorf("%s: its %s is not finite in float32: it has %v", f.Path, name, v)
			}
			if v < 0 && name == normalizerPrefix+"variance" {
				return fmt.Errorf("%s: its %s must not be negative: it has %v", f.Path, name, v)
			}
		}
	}
	return nil
}

// warnOfOtherSettings compares those that change no tensor's shape. It cannot refuse, since the metadata may be out of date.
func (w *Initial) warnOfOtherSettings(spec *run.Spec, was config.Model, log hclog.Logger) {
	is := w.arch.Settings
	for _, setting := range []struct{ name, was, is string }{
		{name: "the env's spaces", was: w.Spaces, is: spec.Env.Spaces()},
		{name: "model.activation", was: fmt.Sprint(was.Activation), is: fmt.Sprint(is.Activation)},
		{name: "model.strides", was: fmt.Sprint(was.Strides), is: fmt.Sprint(is.Strides)},
	} {
		if setting.was != setting.is {
			log.Warn("the tensors of init_from fit, but its metadata differs from this run", "in", setting.name, "there", setting.was, "here", setting.is)
		}
	}
}
