package sweep

import (
	"errors"
	"fmt"
	"strings"
)

// Axis is a setting, and the values that a sweep gives it. Each is written as for --set.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ParseAxis reads KEY=A,B,... A value that starts with a bracket or a double quote may have commas up to the matching one.
func ParseAxis(text string) (Axis, error) {
	key, rest, assigns := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	if !assigns || axis.Key == "" {
		return Axis{}, errors.New("write KEY=A,B,..., such as learner.batch=16,32")
	}
	for more := true; more; {
		rest = strings.TrimSpace(rest)
		enclosed, err := enclosedLength(rest)
		if err != nil {
			return Axis{}, err
		}
		tail, after, found := strings.Cut(rest[enclosed:], ",")
		value := strings.TrimSpace(rest[:enclosed] + tail)
		if value == "" {
			return Axis{}, errors.New(`a value is missing; an empty string is written ""`)
		}
		axis.Values = append(axis.Values, value)
		rest, more = after, found
	}
	return axis, nil
}

// enclosedLength returns the length of the list, object or quoted string with which a text starts, or 0 if there is none.
func enclosedLength(text string) (int, error) {
	const openers, closers = "[{(", "]})"
	if strings.IndexAny(text, openers+`"`) != 0 {
		return 0, nil
	}
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case strings.IndexByte(openers, c) >= 0:
			depth++
		case strings.IndexByte(closers, c) >= 0:
			depth--
		}
		if depth == 0 && !quoted {
			return i + 1, nil
		}
	}
	return 0, fmt.Errorf("the %c of a value is not closed", text[0])
}
