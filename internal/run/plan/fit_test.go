package plan

import (
	"fmt"
	"testing"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/testkit"
)

func TestDefaultsGiveWayToTheMemoryLimit(t *testing.T) {
	resolve := func(overrides ...string) *run.Spec {
		c, err := config.Load(config.Source{Text: []byte("steps = 1e5\n" + `env "cartpole" {}`)}, overrides)
		testkit.Must(t, err)
		spec, err := run.Resolve(c, []run.Task{{Raw: testkit.FlatSpec(1000, 2)}}, runtest.Host(2))
		testkit.Must(t, err)
		return spec
	}
	limitOf := func(overrides ...string) string {
		return fmt.Sprintf("memory.limit=%dB", dryRun(resolve(overrides...)).HostBytes)
	}
	const few = "actors.envs=1"
	for _, c := range []struct {
		overrides    []string
		replay, fits bool
		defaults     int
	}{
		{overrides: []string{limitOf()}, replay: true, fits: true, defaults: config.ChosenDefaults},
		{overrides: []string{limitOf("replay.slots=0")}, fits: true, defaults: config.ChosenDefaults},
		{overrides: []string{few, "learner.batch=2", limitOf(few, "learner.batch=2", "defaults=1")}, fits: true, defaults: config.FixedDefaults},
		{overrides: []string{"memory.limit=1MiB"}, defaults: config.ChosenDefaults},
		{overrides: []string{"replay.slots=100", limitOf("replay.slots=0")}, replay: true, defaults: config.ChosenDefaults},
	} {
		spec := Fit(resolve(c.overrides...))
		if replay := spec.Ring.Kept > 0; replay != c.replay || fits(spec) != c.fits || spec.Config.Defaults != c.defaults {
			t.Errorf("with %v: replay is %v, that it fits is %v, and the defaults are %d", c.overrides, replay, fits(spec), spec.Config.Defaults)
		}
	}
}
