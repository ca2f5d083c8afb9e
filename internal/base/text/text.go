// Package text reads files as editors save them, and writes cells that spreadsheets leave as text.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives UTF-8 with no byte-order mark. With one, the source may be UTF-16, as Windows saves it.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
