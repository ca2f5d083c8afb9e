package stages

import (
	"slices"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/testkit"
)

func TestTheStagesHaveTheWeightsOfInitFrom(t *testing.T) {
	const trained = "../../../e2e/testdata/formats/1"
	spec := runtest.Spec(t, "cartpole.hcl", "init_from="+trained, "model.hidden=[8]", "model.lstm=4", "env.normalize=true")
	s, err := Open(t.Context(), spec)
	testkit.Must(t, err)
	defer s.Close()

	f, err := saved.Choice{Path: trained}.Open(hclog.NewNullLogger())
	testkit.Must(t, err)
	defer f.Close()
	first := make([]float32, 1)
	name := "model." + spec.Policy.Architecture.Tensors()[0].Name
	testkit.Must(t, f.Values(name)(first))
	if first[0] == 0 || !slices.Contains(s.weights, first[0]) {
		t.Errorf("the weights lack %v, the first value of %s", first[0], name)
	}
}
