package launch

import (
	"strings"
	"testing"
	"time"
)

// FuzzDirective holds what is accepted to one line of a script, and a time limit to its meaning.
func FuzzDirective(f *testing.F) {
	f.Add(`--comment=it's "a" \`, "2-12:30")
	f.Add("-C a100", "1h30m")
	f.Fuzz(func(t *testing.T, option, limit string) {
		if d, err := parseDirective(option); err == nil && (strings.ContainsAny(d.String(), "\r\n") || !strings.HasPrefix(d.String(), "-") || reserved[d.option] != "") {
			t.Errorf("%q is written as %q", option, d)
		}
		parsed, err := parseTime(limit)
		if err != nil || parsed <= 0 || parsed > 9999*24*time.Hour {
			return
		}
		if again, err := parseTime(formatTime(parsed)); err != nil || again < parsed || again >= parsed+time.Minute {
			t.Errorf("%q is %v, and is written as %s", limit, parsed, formatTime(parsed))
		}
	})
}
