// Package version says which build this is, and what it can do.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/proto"
)

const module = "github.com/impala/impala"

// Build is what `impala version --json` prints.
type Build struct {
	// Version is a tag, Go's pseudo-version of a commit, or "(devel)" where the go command noted neither.
	Version    string   `json:"version"`
	Commit     string   `json:"commit,omitempty"` // of a build in a clone
	Go         string   `json:"go"`
	Platform   string   `json:"platform"`
	Kernels    string   `json:"cpu_kernels"` // on this machine
	GPU        bool     `json:"gpu"`
	Checkpoint int      `json:"checkpoint_format"`
	Protocol   string   `json:"protocol"`
	Envs       []string `json:"envs"`
}

// Current returns this program's build.
func Current() Build {
	b := Build{
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Kernels: simd.Name(),
		Checkpoint: checkpoint.FormatVersion, Protocol: proto.Version, Envs: envs.Names(),
	}
	info, _ := debug.ReadBuildInfo()
	b.read(cmp.Or(info, &debug.BuildInfo{}))
	return b
}

// read takes the framework's version, which in a user's own program is not the main module's.
func (b *Build) read(info *debug.BuildInfo) {
	b.Version = "(devel)"
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module {
			b.Version = cmp.Or(cmp.Or(m.Replace, m).Version, b.Version)
		}
	}
	for _, s := range info.Settings {
		switch {
		case s.Key == "-tags":
			b.GPU = slices.Contains(strings.Split(s.Value, ","), "gpu")
		case s.Key == "vcs.revision" && info.Main.Path == module:
			b.Commit = s.Value
		}
	}
}
