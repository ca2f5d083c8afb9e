// Package network is the policy and value network: a list of layers over one flat vector of
// parameters, on any device.
//
// An Architecture describes the layers and the variables between them, and holds no memory. A Network is an
// architecture that has been built on a device.
package network

import (
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// LogStd is the name of the tensor with the logarithms of a Gaussian policy's standard deviations.
const LogStd = "log_std"

// Architecture is the shape of a network. It holds no memory.
type Architecture struct {
	Settings Settings // Every default is filled in.
	Spec     envs.Spec
	Inputs   []*Input
	Layers   []Layer // They are in the order of the forward pass.
	// These are the heads. LogStd has no Variable in a categorical policy.
	Policy, Value, LogStd Head
	// Custom is the only layer of a registered model, and nil in a built-in one.
	Custom *Custom

	tensors, statistics     []Tensor
	trainableLen, paramsLen int // The normalizer's statistics follow the trainable parameters.
	stateLen                int
	criticFrom, criticTo    int // No action depends on the layers in this range.
}

// Head is an output of the network: the channels of a variable from First on.
type Head struct {
	*Variable
	First int
}

// NewArchitecture returns the architecture for a valid spec. Its error is a *SettingError.
func NewArchitecture(spec envs.Spec, s Settings) (*Architecture, error) {
	if err := s.resolve(spec); err != nil {
		return nil, err
	}
	a := &Architecture{Settings: s, Spec: spec}
	observed, err := a.addObservation()
	if err != nil {
		return nil, err
	}
	if model := lookup(s.Torso); model != nil {
		err = a.addCustom(model)
	} else {
		err = a.addBuiltIn(observed)
	}
	if err != nil {
		return nil, err
	}
	if spec.Action.Continuous() {
		a.LogStd = Head{Variable: a.addBroadcast(LogStd, len(spec.Action.Low), float32(s.LogStd))}
	}

	a.trainableLen = a.paramsLen
	if s.Normalize && observed.flat != nil {
		mean := a.newRowMajorTensor("mean", constant(0), observed.flat.Channels)
		variance := a.newRowMajorTensor("variance", constant(1), observed.flat.Channels)
		a.statistics = []Tensor{mean, variance}
	}
	return a, nil
}

// Layout returns the layout of the slots that the network reads.
func (a *Architecture) Layout(unroll int) *trajectory.Layout {
	return trajectory.NewLayout(a.Spec, unroll, a.stateLen)
}

// IsImage reports whether the network takes a field of the observation for an image.
func (a *Architecture) IsImage(field int) bool {
	return a.Settings.isImage(a.Spec.Observation[field], a.Spec.Action)
}

// IsEmbedded reports whether the network looks a field of the observation up in a table.
func (a *Architecture) IsEmbedded(field int) bool {
	return a.Settings.isEmbedded(a.Spec.Observation[field])
}

// Len returns the length of the flat parameter vector, padding included.
func (a *Architecture) Len() int { return a.paramsLen }

// TrainableLen returns the length of its first part, which has a gradient.
func (a *Architecture) TrainableLen() int { return a.trainableLen }

// Tensors lists the trainable values.
func (a *Architecture) Tensors() []Tensor { return slices.Clone(a.tensors) }

// Statistics lists the mean and the variance of the input that is normalised, if one is.
func (a *Architecture) Statistics() []Tensor { return slices.Clone(a.statistics) }

// NumParameters returns the number of trainable values.
func (a *Architecture) NumParameters() int { return NumValues(a.tensors) }

// RowBytes returns about what the activations of one row take in training, with their gradients.
func (a *Architecture) RowBytes() int {
	onHeap := a.HeapBytes(MinRows+1, true) - a.HeapBytes(MinRows, true)
	return arena.Sum(arena.Product(4, a.planMemory().rowValues()), onHeap)
}

// InferenceRows returns an actor's batch size for inference over some rows: enough to be worth reading
// the weights for, and beyond that no more than stay in the cache.
func (a *Architecture) InferenceRows(rows int) int {
	const minRows, cacheBytes = 32, 4 << 20
	passes := arena.CeilDiv(rows, max(minRows, cacheBytes/a.RowBytes()))
	return arena.CeilDiv(rows, max(1, passes))
}

// FLOP returns the floating-point operations of the matrix products in the forward pass over one row, and
// those of its forward and backward passes together. It knows nothing of a registered model.
func (a *Architecture) FLOP() (forward, train int) {
	var sum flop
	for _, l := range a.Layers {
		sum = sum.plus(l.signature().flop)
	}
	return sum.forward, sum.forwardAndBackward
}
