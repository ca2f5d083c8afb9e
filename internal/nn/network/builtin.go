package network

import (
	"fmt"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
)

// trunkInputs are what a built-in network reads.
type trunkInputs struct {
	observation
	previous *Variable // It has the previous action and reward for a recurrent core, and is nil with none.
}

// addBuiltIn adds every layer from the inputs to the policy and the value.
//
//	each image ─► convolutions ─► hidden ─┬─► joined ─┬─► recurrent core ─► policy, value
//	all other fields ───────────► hidden ─┘           │
//	previous action and reward ───────────────────────┘
func (a *Architecture) addBuiltIn(o observation) error {
	s := &a.Settings
	severalEncoders := o.encoders() > 1
	if severalEncoders && s.Joined == nil {
		s.Joined = []int{256}
	}
	switch {
	case s.Torso != MLP && len(o.images) == 0:
		return a.refuseTorso()
	case len(o.images) > 0 && len(s.Hidden) == 0 && s.Pool == "" && (severalEncoders || s.Recurrent()):
		return refuse("model.hidden", "an image needs a dense layer, or model.pool, before it meets other fields or a recurrent core")
	}
	in := trunkInputs{observation: o}
	if s.Recurrent() {
		fields := trajectory.PreviousActionReward(a.Spec.Action)
		var indices []int
		for i := range fields {
			indices = append(indices, len(a.Spec.Observation)+i)
		}
		in.previous = a.addFlatInput(indices, fields, false)
	}

	policy := module{name: "policy", outputs: a.Spec.Action.Outputs(), gain: a.policyGain()}
	value := module{name: "value", outputs: a.ValueOutputs(), gain: 1}
	features := a.addTrunk("", in)
	if s.Separate {
		a.Policy = Head{Variable: a.add(a.newDense(features, policy))}
		first := len(a.Layers)
		a.Value = Head{Variable: a.add(a.newDense(a.addTrunk("critic.", in), value))}
		if !s.Recurrent() { // Actors carry a recurrent critic's state.
			a.criticFrom, a.criticTo = first, len(a.Layers)
		}
		return nil
	}
	both := a.add(a.newDense(features, policy, value))
	a.Policy = Head{Variable: both}
	a.Value = Head{Variable: both, First: policy.outputs}
	return nil
}

// refuseTorso returns the error for a torso that finds no image large enough.
func (a *Architecture) refuseTorso() error {
	s := &a.Settings
	remedy := fmt.Sprintf("use the torso %q", MLP)
	fitted := Settings{Torso: Nature}
	fitted.Kernels, fitted.Strides = fittingKernels(a.Spec)
	if slices.ContainsFunc(a.Spec.Observation, func(f envs.Field) bool { return fitted.isImage(f, a.Spec.Action) }) {
		remedy = fmt.Sprintf("the torso %q fits it by itself, with no model.kernels or model.strides", Nature)
	}
	return refuse("model.torso", "the torso %q needs an image of at least %d x %[2]d, with its channels last, but the observation is %v; %s",
		s.Torso, s.minImageSide(), a.Spec.Observation, remedy)
}

// addTrunk adds all that comes before a head. Its tensors' names start with the prefix.
func (a *Architecture) addTrunk(prefix string, in trunkInputs) *Variable {
	s := &a.Settings
	encoderPrefix := func(encoder string) string {
		if in.encoders() == 1 {
			return prefix
		}
		return prefix + encoder + "."
	}
	var encoded []*Variable
	for i, x := range in.images {
		encoder := encoderPrefix(fmt.Sprint("image", i+1))
		if s.Torso == ResNet {
			x = a.addResNet(encoder, x)
		} else {
			x = a.addNatureCNN(encoder, x)
		}
		if s.Pool == PoolAverage {
			x = a.addAveragePool(x)
		}
		encoded = append(encoded, a.addMLP(encoder+"dense", x, s.Hidden))
	}
	if in.encoders() > len(in.images) {
		encoder := encoderPrefix("vector")
		encoded = append(encoded, a.addMLP(encoder+"dense", a.addVector(encoder, in.observation), s.Hidden))
	}
	x := a.addMLP(prefix+"joined", a.addConcat(encoded...), s.Joined)
	switch {
	case s.LSTM > 0:
		return a.addLSTM(prefix+"lstm", a.addConcat(x, in.previous), s.LSTM)
	case s.GRU > 0:
		return a.addGRU(prefix+"gru", a.addConcat(x, in.previous), s.GRU)
	}
	return x
}

// addVector joins all fields but the images. Those with an embedding come last.
func (a *Architecture) addVector(prefix string, o observation) *Variable {
	var parts []*Variable
	if o.flat != nil {
		parts = append(parts, o.flat)
	}
	for i, in := range o.embedded {
		parts = append(parts, a.addEmbedding(fmt.Sprint(prefix, "embedding", i+1), in))
	}
	return a.addConcat(parts...)
}

func (a *Architecture) addMLP(prefix string, x *Variable, widths []int) *Variable {
	for i, width := range widths {
		name := fmt.Sprint(prefix, i+1)
		x = a.addHidden(name+"_norm", a.newDense(x, module{name: name, outputs: width, gain: reluGain}))
	}
	return x
}

// addNatureCNN adds the convolutions of Mnih et al. (2015).
func (a *Architecture) addNatureCNN(prefix string, x *Variable) *Variable {
	s := &a.Settings
	for i, channels := range s.Channels {
		name := fmt.Sprint(prefix, "conv", i+1)
		x = a.addHidden(name+"_norm", a.newConv(x, s.Kernels[i], s.Strides[i], 0, module{name: name, outputs: channels, gain: reluGain}))
	}
	return x
}

// addResNet adds the deep torso of Espeholt et al. (2018, figure 3).
func (a *Architecture) addResNet(prefix string, x *Variable) *Variable {
	for i, channels := range a.Settings.Channels {
		conv3x3 := func(name string, x *Variable, gain float64) *Conv {
			return a.newConv(x, 3, 1, 1, module{name: name, outputs: channels, gain: gain})
		}
		stage := fmt.Sprint(prefix, "stage", i+1)
		x = a.addMaxPool(a.add(conv3x3(stage+".conv", x, 1)))
		for _, block := range []string{stage + ".block1", stage + ".block2"} {
			branch := a.activate(block+".norm1", x)
			branch = a.addHidden(block+".norm2", conv3x3(block+".conv1", branch, reluGain))
			x = a.addResidual(conv3x3(block+".conv2", branch, residualGain), x)
		}
	}
	return a.activate(fmt.Sprint(prefix, "stage", len(a.Settings.Channels), "_norm"), x)
}

// addHidden adds a layer with its activation. A ReLU that follows directly is fused into the matrix product.
func (a *Architecture) addHidden(normName string, c *Conv) *Variable {
	if a.Settings.function() == device.ReLU && a.Settings.Norm == "" {
		c.ReLU = true
		return a.add(c)
	}
	return a.activate(normName, a.add(c))
}

// activate adds a hidden activation, after the normalisation that the settings ask for.
func (a *Architecture) activate(normName string, x *Variable) *Variable {
	if a.Settings.Norm == NormLayer {
		x = a.addLayerNorm(normName, x)
	}
	return a.addActivation(a.Settings.function(), x)
}
