package network

import (
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/nn/device"
)

// The torsos.
const (
	Auto   = "auto"
	MLP    = "mlp"
	Nature = "nature"
	ResNet = "resnet"
)

// The values of model.norm.
const (
	NormNone  = "none"
	NormLayer = "layer"
)

// The values of model.pool.
const (
	PoolNone    = "none"
	PoolAverage = "average"
)

// The values of model.init.
const (
	InitGaussian   = "gaussian"
	InitOrthogonal = "orthogonal"
)

// Settings are the model block. NewArchitecture chooses what is empty, to suit the torso and the spaces.
type Settings struct {
	Torso      string `hcl:"torso"`
	Channels   []int  `hcl:"channels" range:"[1,4096]"` // There is one for each convolution, or each stage of a ResNet.
	Kernels    []int  `hcl:"kernels" range:"[1,15]"`
	Strides    []int  `hcl:"strides" range:"[1,15]"`
	Pool       string `hcl:"pool" oneof:"none,average" feature:"model.pool"` // It is empty for none, once resolved.
	Embedding  int    `hcl:"embedding" range:"[0,4096]" feature:"model.embedding" omitzero:"true"`
	Hidden     []int  `hcl:"hidden" range:"[1,65536]"` // These are the dense layers of each encoder.
	Joined     []int  `hcl:"joined" range:"[1,65536]"` // These are the dense layers after all encoders.
	Activation string `hcl:"activation" oneof:"relu,tanh,elu"`
	Norm       string `hcl:"norm" oneof:"none,layer" feature:"model.norm"` // It is empty for none, once resolved.
	LSTM       int    `hcl:"lstm" range:"[0,16384]"`
	GRU        int    `hcl:"gru" range:"[0,16384]" feature:"model.gru" omitzero:"true"`
	Separate   bool   `hcl:"separate"` // The value has a network of its own.
	Normalize  bool   // It is env.normalize.
	Tasks      int    // It counts env.tasks.

	// These shape only the initial weights.
	Init   string  `hcl:"init" role:"learner" oneof:"gaussian,orthogonal"`        // Empty is InitGaussian.
	LogStd float64 `hcl:"log_std" role:"learner" range:"[-10,5]" omitzero:"true"` // Its range is that of device.Heads.
}

// Recurrent reports whether the network has a recurrent core.
func (s *Settings) Recurrent() bool { return s.LSTM > 0 || s.GRU > 0 }

var functions = map[string]device.Function{"": device.ReLU, "relu": device.ReLU, "tanh": device.Tanh, "elu": device.ELU}

// function returns the activation function of the hidden layers.
func (s *Settings) function() device.Function { return functions[s.Activation] }

func (s *Settings) orthogonal() bool { return s.Init == InitOrthogonal }

// SettingError is why no network fits some settings.
type SettingError struct{ Key, Problem string }

func (e *SettingError) Error() string { return e.Key + ": " + e.Problem }

func refuse(key, format string, args ...any) error {
	return &SettingError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// CheckTorso refuses a torso that does not exist, or whose lists do not match. That can be told before the spaces are known.
func (s *Settings) CheckTorso() *SettingError {
	known := torsos()
	if !slices.Contains(known, s.Torso) {
		problem := fmt.Sprintf("there is no torso %q; %s (a gorgonia model needs the program that registers it)", s.Torso, suggest.Hint(s.Torso, known))
		return &SettingError{Key: "model.torso", Problem: problem}
	}
	defaults, _ := torsoDefaults(Nature)
	length := func(list []int) int {
		if list == nil {
			return len(defaults.Channels)
		}
		return len(list)
	}
	channels, kernels, strides := length(s.Channels), length(s.Kernels), length(s.Strides)
	if s.Torso == Nature && channels > 0 && (kernels != channels || strides != channels) {
		problem := fmt.Sprintf("each convolution needs its channels, its kernel and its stride, but there are %d, %d and %d of them", channels, kernels, strides)
		return &SettingError{Key: "model.channels", Problem: problem}
	}
	return nil
}

// torsoDefaults are the sizes of Mnih et al. (2015) and Espeholt et al. (2018). A torso has no use for a list
// that it lacks here.
func torsoDefaults(torso string) (defaults Settings, builtIn bool) {
	switch torso {
	case MLP:
		return Settings{Hidden: []int{64, 64}}, true
	case Nature:
		return Settings{Channels: []int{32, 64, 64}, Kernels: natureSizes[0].kernels, Strides: natureSizes[0].strides, Hidden: []int{512}}, true
	case ResNet:
		return Settings{Channels: []int{16, 32, 32}, Hidden: []int{256}}, true
	}
	return Settings{}, false
}

// resolve fills in the defaults, and refuses settings that do not fit together.
func (s *Settings) resolve(spec envs.Spec) error {
	if s.Norm == NormNone { // The resolved config then has no such key, which earlier releases would refuse.
		s.Norm = ""
	}
	if s.Pool == PoolNone {
		s.Pool = ""
	}
	if s.Torso == Auto || s.Torso == "" {
		s.Torso = s.defaultTorso(spec)
	}
	if err := s.CheckTorso(); err != nil {
		return err
	}
	if s.LogStd != 0 && !spec.Action.Continuous() {
		return refuse("model.log_std", "it is for the Gaussian policy of a continuous action, but the actions are %v; leave it out", spec.Action)
	}
	defaults, builtIn := torsoDefaults(s.Torso)
	if !builtIn {
		return s.checkRegistered()
	}
	if s.Torso == Nature && s.Kernels == nil && s.Strides == nil {
		defaults.Kernels, defaults.Strides = fittingKernels(spec)
	}
	if s.LSTM > 0 && s.GRU > 0 {
		return refuse("model.gru", "a network has one recurrent core, but model.lstm is %d; set one of the two to 0", s.LSTM)
	}
	lists := []struct {
		key      string
		given    *[]int
		fallback []int
	}{
		{key: "channels", given: &s.Channels, fallback: defaults.Channels},
		{key: "kernels", given: &s.Kernels, fallback: defaults.Kernels},
		{key: "strides", given: &s.Strides, fallback: defaults.Strides},
		{key: "hidden", given: &s.Hidden, fallback: defaults.Hidden},
	}
	for _, list := range lists {
		if *list.given == nil {
			*list.given = list.fallback
		} else if list.fallback == nil {
			return refuse("model."+list.key, "the torso %q has no use for it; leave it out, or choose another model.torso", s.Torso)
		}
	}
	if s.Torso == MLP && s.Pool != "" {
		return refuse("model.pool", "the torso %q has no convolution whose image it could pool; leave it out, or choose another model.torso", s.Torso)
	}
	if s.Torso != MLP && len(s.Channels) == 0 {
		return refuse("model.channels", "the torso %q needs at least one convolution", s.Torso)
	}
	return nil
}

// checkRegistered refuses the settings of the built-in networks for a registered one.
func (s *Settings) checkRegistered() error {
	settings := []struct {
		key   string
		given bool
	}{
		{key: "channels", given: s.Channels != nil},
		{key: "kernels", given: s.Kernels != nil},
		{key: "strides", given: s.Strides != nil},
		{key: "pool", given: s.Pool != ""},
		{key: "embedding", given: s.Embedding > 0},
		{key: "hidden", given: s.Hidden != nil},
		{key: "joined", given: s.Joined != nil},
		{key: "activation", given: s.function() != device.ReLU},
		{key: "norm", given: s.Norm != ""},
		{key: "lstm", given: s.LSTM > 0},
		{key: "gru", given: s.GRU > 0},
		{key: "separate", given: s.Separate},
		{key: "init", given: s.orthogonal()},
	}
	for _, setting := range settings {
		if setting.given {
			return refuse("model."+setting.key, "it is for the built-in torsos, and the model %q is all that its gorgonia graph says; leave it out", s.Torso)
		}
	}
	return nil
}

// defaultTorso is the Nature CNN if there are pixels enough for it, or its sizes are given.
func (s *Settings) defaultTorso(spec envs.Spec) string {
	if s.Kernels != nil || s.Strides != nil {
		return Nature
	}
	nature, _ := torsoDefaults(Nature)
	nature.Torso = Nature
	if slices.ContainsFunc(spec.Observation, func(f envs.Field) bool {
		return nature.isImage(f, spec.Action) && (f.DType == envs.Uint8 || len(f.Shape) == 3)
	}) {
		return Nature
	}
	return MLP
}

// natureSizes are the kernels and strides of the Nature CNN, and then those for ever smaller images, each with the
// least side that it is for.
var natureSizes = []struct {
	side             int
	kernels, strides []int
}{
	{side: 36, kernels: []int{8, 4, 3}, strides: []int{4, 2, 1}},
	{side: 16, kernels: []int{4, 3, 3}, strides: []int{2, 2, 1}},
	{side: 9, kernels: []int{3, 3, 3}, strides: []int{1, 1, 1}},
	{side: 4, kernels: []int{2, 2, 2}, strides: []int{1, 1, 1}},
	{side: 0, kernels: []int{2, 1, 1}, strides: []int{1, 1, 1}},
}

// fittingKernels returns the sizes for the largest image of an observation.
func fittingKernels(spec envs.Spec) (kernels, strides []int) {
	side := 0
	for _, f := range spec.Observation {
		if isGrid(f, spec.Action) {
			side = max(side, min(f.Shape[0], f.Shape[1]))
		}
	}
	i := 0
	for natureSizes[i].side > side {
		i++
	}
	return natureSizes[i].kernels, natureSizes[i].strides
}

// isGrid reports whether a field has rows and columns of numbers.
func isGrid(f envs.Field, action envs.ActionSpace) bool {
	return f.Classes == 0 && f.Name != action.Mask && (len(f.Shape) == 2 || len(f.Shape) == 3)
}

// isImage reports whether the torso takes a field for an image.
func (s *Settings) isImage(f envs.Field, action envs.ActionSpace) bool {
	return s.Torso != MLP && isGrid(f, action) && min(f.Shape[0], f.Shape[1]) >= s.minImageSide()
}

// isEmbedded reports whether a field has an embedding. One with fewer classes is no wider as one-hot.
func (s *Settings) isEmbedded(f envs.Field) bool { return s.Embedding > 0 && f.Classes > s.Embedding }

// minImageSide returns the side of the smallest image that leaves the last convolution an output. A
// ResNet would take any, but a smaller array is hardly an image.
func (s *Settings) minImageSide() int {
	if s.Torso == ResNet {
		return 5
	}
	side := 1
	for i, kernel := range slices.Backward(s.Kernels) {
		side = min((side-1)*s.Strides[i]+kernel, 1<<30)
	}
	return side
}
