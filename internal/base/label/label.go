// Package label says which of a user's names may stand in a table, a chart or a line of a log.
package label

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rule states what IsValid accepts.
const Rule = "must have up to 100 printable characters, and start with a letter, a digit or _"

// IsValid accepts what fits on a line, and starts with nothing that a spreadsheet would take for a formula.
func IsValid(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	isPrintable := utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
	return (unicode.IsLetter(first) || unicode.IsDigit(first) || first == '_') && isPrintable && utf8.RuneCountInString(name) <= 100
}
