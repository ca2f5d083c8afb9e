package run

import (
	"testing"

	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/testkit"
)

func TestInt8IsChosenOnlyWhereItIsFasterAndHarmless(t *testing.T) {
	for _, c := range []struct {
		overrides string
		cpus      int
		want      bool
	}{
		{"", 2, true},
		{"", 32, true},
		{"", 128, false},
		{"actors.precision=float32", 2, false},
		{"defaults=1", 2, false},
		{"learner.schedule=lockstep", 2, false},
		{"cluster.listen=:0", 2, false},
		{"algorithm=ppo", 2, false},
		{"model.torso=resnet", 2, false},
	} {
		s, err := Resolve(load(t, c.overrides), []Task{{Raw: testkit.Atari}}, Host{CPUs: c.cpus})
		testkit.Must(t, err)
		if want := c.want && simd.HasInt8Kernels(); s.Policy.Int8 != want {
			t.Errorf("with %q on %d CPUs, int8 is %v", c.overrides, c.cpus, s.Policy.Int8)
		}
	}
}

func TestAResumeNeverTurnsInt8On(t *testing.T) {
	for _, overrides := range []string{"", "actors.precision=float32", "cluster.listen=:0"} {
		before, err := Resolve(load(t, overrides), []Task{{Raw: testkit.Atari}}, Host{CPUs: 2})
		testkit.Must(t, err)
		c, err := load(t, "").Resuming(before.Config)
		testkit.Must(t, err)
		after, err := Resolve(c, []Task{{Raw: testkit.Atari}}, Host{CPUs: 2})
		testkit.Must(t, err)
		if after.Policy.Int8 != before.Policy.Int8 {
			t.Errorf("after a run with %q, int8 goes from %v to %v", overrides, before.Policy.Int8, after.Policy.Int8)
		}
	}
}

func TestNodesAreSentInt8WhereItIsHarmless(t *testing.T) {
	for overrides, want := range map[string]bool{
		"": true,
		"model.torso=resnet cluster.weights=int8": true,
		"cluster.weights=float32":                 false,
		"defaults=1":                              false,
		"learner.schedule=lockstep":               false,
		"algorithm=ppo":                           false,
	} {
		s, err := Resolve(load(t, "cluster.listen=:0 "+overrides), []Task{{Raw: testkit.Atari}}, Host{CPUs: 2})
		testkit.Must(t, err)
		o := ServerOptions(s)
		if framesInUpdate := 32 * 20 * 4; o.Int8 != want || o.Weights.Int8Bytes()/framesInUpdate > 690 {
			t.Errorf("with %q, int8 is %v, and would take %d bytes", overrides, o.Int8, o.Weights.Int8Bytes())
		}
	}
}
