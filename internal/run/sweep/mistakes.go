package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
)

// mistakes gathers those of many configs, most of which have the same.
type mistakes struct {
	problems config.Problems
	seen     map[hclbind.Problem]bool
}

// add notes the error of the config that has some varied assignments. A mistake that is not in one of those names them.
func (m *mistakes) add(err error, varied []string) {
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		problems = config.Problems{{Place: "the config", Message: err.Error()}}
	}
	if m.seen == nil {
		m.seen = map[hclbind.Problem]bool{}
	}
	for _, p := range problems {
		if m.seen[p] {
			continue
		}
		m.seen[p] = true
		if assignment := strings.TrimPrefix(p.Place, "--set "); slices.Contains(varied, assignment) {
			p.Place = "--vary " + assignment
		} else if len(varied) > 0 {
			p.Place = fmt.Sprintf("%s, with %s", p.Place, describe(varied))
		}
		m.problems = append(m.problems, p)
	}
}

func (m *mistakes) err() error {
	if len(m.problems) == 0 {
		return nil
	}
	return m.problems
}
