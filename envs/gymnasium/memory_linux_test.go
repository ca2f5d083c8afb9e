package gymnasium

import (
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func TestAFileThatEachInstanceMapsCountsForEach(t *testing.T) {
	t.Parallel()
	spec, err := load(t, `factory = "hoarders:copying"`).Spec(t.Context())
	testkit.Must(t, err)
	if mebibytes := spec.InstanceBytes >> 20; mebibytes < 15 || mebibytes > 20 {
		t.Errorf("an instance with a file of 16 MiB takes %d", mebibytes)
	}
}

func TestAWorkerGivesBackWhatItsProbeDid(t *testing.T) {
	t.Parallel()
	c := load(t, `factory = "hoarders:littering"`)
	spec, err := c.Spec(t.Context())
	testkit.Must(t, err)
	env := testkit.Open(t, c, 1, 2, 3, 4, 5, 6)
	env.Step(0)
	if actual, planned := int(env.Rewards[0]), spec.BaseBytes+6*spec.InstanceBytes; actual == 0 || actual > planned {
		t.Errorf("the worker has %d MiB of %d planned", actual>>20, planned>>20)
	}
}
