// Package suggest guesses what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns the name that typed is most like, if any is near enough to be a typo.
func Nearest(typed string, names []string) (nearest string, found bool) {
	const threshold = 0.55
	best := threshold
	for _, name := range names {
		if len(typed) > 100*len(name) { // It is no typo, and would take long to compare.
			continue
		}
		if score := levenshtein.Match(strings.ToLower(typed), name, nil); score > best {
			nearest = name
			best = score
			found = true
		}
	}
	return nearest, found
}

// Hint returns a clause that proposes the nearest name or, failing that, lists them all.
func Hint(typed string, names []string) string {
	if nearest, ok := Nearest(typed, names); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(names) == 0 {
		return "there are none to choose from"
	}
	return "choose from " + strings.Join(names, ", ")
}
