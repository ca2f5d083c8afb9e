package text

import (
	"strconv"
	"strings"
)

// Cell returns a user's text for a cell of a CSV file, so that no spreadsheet takes it for a formula.
func Cell(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
