package hclbind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Problem is one mistake. Its place is "file:line" or "--set KEY=VALUE".
type Problem struct{ Place, Message string }

// Problems is the error for a config with mistakes.
type Problems []Problem

// maxShown is how many mistakes an error lists.
const maxShown = 50

func (p Problems) Error() string {
	var lines []string
	for _, problem := range p[:min(len(p), maxShown)] {
		lines = append(lines, problem.Place+": "+problem.Message)
	}
	if len(p) == 1 {
		return lines[0]
	}
	if len(p) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(p)-maxShown))
	}
	return fmt.Sprintf("there are %d mistakes:\n  %s", len(p), strings.Join(lines, "\n  "))
}

func (p *Problems) add(place, format string, args ...any) {
	*p = append(*p, Problem{Place: shorten(place), Message: shorten(unshield(fmt.Sprintf(format, args...)))})
}

// shorten leaves out the middle of a text that quotes too much of a config.
func shorten(text string) string {
	const kept = 500
	if len(text) <= 3*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+" ... "+text[len(text)-kept:], "")
}

// Sorted puts the problems in the order of their lines, and those with no line last.
func (p Problems) Sorted() Problems {
	line := func(problem Problem) uint {
		n, _ := strconv.Atoi(problem.Place[strings.LastIndex(problem.Place, ":")+1:])
		return uint(n) - 1
	}
	slices.SortStableFunc(p, func(a, b Problem) int { return cmp.Compare(line(a), line(b)) })
	return p
}
