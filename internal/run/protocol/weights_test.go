package protocol

import (
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/testkit"
)

func TestWeightsSurviveTheProtocolsOrder(t *testing.T) {
	arch, err := network.NewArchitecture(testkit.Atari, network.Settings{Hidden: []int{37}})
	testkit.Must(t, err)
	f := NewFlattener(testkit.Arena(t), arch, arch.Layout(20))
	flat := testkit.Normal(rng.New(1), Weights(arch).Len())
	params, again := make([]float32, arch.Len()), make([]float32, len(flat))
	f.Unflatten(params, flat)
	f.Flatten(again, params)
	testkit.Close(t, "weights", again, flat, 0)
	// The first filter's second value is the second tap of its lane, and the last value is the value's bias.
	testkit.Close(t, "places", []float32{params[16], params[len(params)-16+6]}, []float32{flat[1], flat[len(flat)-1]}, 0)
}
