package envs

import (
	"fmt"
	"slices"

	"github.com/impala/impala/internal/base/label"
)

const maxMetrics = 64

func validateMetrics(names []string) error {
	refuse := func(format string, args ...any) error {
		return &SettingError{Attribute: "metrics", Problem: fmt.Sprintf(format, args...)}
	}
	if len(names) > maxMetrics {
		return refuse("there may be at most %d, not %d", maxMetrics, len(names))
	}
	for i, name := range names {
		if !label.IsValid(name) {
			return refuse("the name %q %s", name, label.Rule)
		}
		if slices.Contains(names[:i], name) {
			return refuse("it has %q twice", name)
		}
	}
	return nil
}
