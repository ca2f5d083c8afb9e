package version

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTheFrameworksOwn(t *testing.T) {
	settings := []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "-tags", Value: "netgo,gpu"}}
	user := debug.Module{Path: "example.com/forest", Version: "v7.0.0"}
	for name, c := range map[string]struct {
		info            debug.BuildInfo
		version, commit string
		gpu             bool
	}{
		"a clone":          {debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.0+dirty"}, Settings: settings}, "v1.2.0+dirty", "abc", true},
		"a user's program": {debug.BuildInfo{Main: user, Deps: []*debug.Module{{Path: module, Version: "v1.1.0"}}, Settings: settings}, "v1.1.0", "", true},
		"a replacement":    {debug.BuildInfo{Main: user, Deps: []*debug.Module{{Path: module, Version: "v1.1.0", Replace: &debug.Module{Path: "../impala"}}}}, "(devel)", "", false},
		"no information":   {debug.BuildInfo{}, "(devel)", "", false},
	} {
		var b Build
		b.read(&c.info)
		if b.Version != c.version || b.Commit != c.commit || b.GPU != c.gpu {
			t.Errorf("%s: %+v", name, b)
		}
	}
}
