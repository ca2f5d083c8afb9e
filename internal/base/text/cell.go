package text

import (
	"encoding/json"
	"strings"
)

// Cell returns a text for a CSV file, such that a spreadsheet does not take it for a formula. A negative number stays a number.
func Cell(text string) string {
	isNumber := json.Valid([]byte(text)) && strings.HasPrefix(text, "-")
	if strings.IndexAny(text, "=+-@\t\r") == 0 && !isNumber {
		return "'" + text
	}
	return text
}
