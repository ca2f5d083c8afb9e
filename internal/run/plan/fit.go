package plan

import (
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
)

// Fit returns the spec or, if it is over its limit, one that does without the defaults that take memory: first
// without replay, and then with the fixed defaults. If nothing fits, it returns the spec without replay.
func Fit(spec *run.Spec) *run.Spec {
	if fits(spec) || spec.Config.Defaults == config.FixedDefaults {
		return spec
	}
	withoutReplay := economize(spec, config.Values{"replay.slots": 0})
	if fits(withoutReplay) {
		return withoutReplay
	}
	if fixed := economize(spec, config.Values{"defaults": config.FixedDefaults}); fits(fixed) {
		return fixed
	}
	return withoutReplay
}

func fits(spec *run.Spec) bool {
	p := dryRun(spec)
	return p.HostBytes <= min(p.LimitBytes, spec.Host.Memory.Bytes)
}

// economize resolves a spec anew with other defaults. It returns the spec itself if they do not suit its config.
func economize(spec *run.Spec, values config.Values) *run.Spec {
	c, ok := spec.Config.Rechoose(config.Choice{Reason: "to fit the memory limit", Values: values})
	if !ok {
		return spec
	}
	smaller, err := spec.Variant(c, spec.Host)
	if err != nil {
		return spec
	}
	return smaller
}
