package hclbind

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/impala/impala/internal/base/text"
)

// plainText returns a source as UTF-8, with no byte-order mark and with LF for each line end.
func plainText(source Source) ([]byte, Problems) {
	plain, err := io.ReadAll(text.NewReader(bytes.NewReader(source.Text)))
	if err != nil {
		return nil, Problems{{Place: source.Name, Message: err.Error()}}
	}
	if bytes.IndexByte(plain, 0) >= 0 {
		return nil, Problems{{Place: source.Name, Message: "it has zero bytes, so it is UTF-16 with no byte-order mark, UTF-32, or not text; save it as UTF-8"}}
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(plain))), nil // HCL takes a lone CR for no line end
}

// otherFormats recognise a line that HCL has refused as a line of another language.
var otherFormats = []struct {
	name string
	line *regexp.Regexp
}{
	{"JSON", regexp.MustCompile(`^\s*(\{\s*("|$)|"\w+"\s*:)`)},
	{"YAML", regexp.MustCompile(`^(---|\s*\w+:(\s|$))`)},
	{"TOML or INI", regexp.MustCompile(`^\s*\[[\w.]+\]`)},
}

// commonMistakes are those in a line for which HCL's own message does not name the cause.
var commonMistakes = []struct {
	line   *regexp.Regexp
	advice string // a template over the groups
}{
	{regexp.MustCompile(`^\s*(\w+)\.(\w+)\s*=`), `in a file, $1.$2 is written in its block: $1 { $2 = ... }`},
	{regexp.MustCompile(`=\s*(\d+(?:,\d+)+)\s*(?:$|[#/}])`), `$1 has a comma; write a number as 1000000, 1e6 or 0.5, and a list as [1, 2]`},
	{regexp.MustCompile(`=\s*(-?)(\.\d+)`), `$1$2 needs a digit before its point: ${1}0$2`},
	{regexp.MustCompile(`=\s*(\d[\d.]* ?[a-df-zA-DF-Z_][\w.]*)\s*(?:$|[#/}])`), `$1 needs quotes: "$1"`},
	{regexp.MustCompile(`=\s*((?:~|\.{0,2}/)[^#}]*[^#}\s])`), `a path needs quotes: "$1"`},
}

// maxDiagnostics is how many of HCL's are looked at. One bad line can give any number.
const maxDiagnostics = 100

// explain turns HCL's diagnostics into one problem for each line, since the later ones follow from the first.
func explain(name string, text []byte, diagnostics hcl.Diagnostics) (problems Problems) {
	lines := strings.Split(string(text), "\n")
	seen := map[int]bool{}
	for _, d := range diagnostics[:min(len(diagnostics), maxDiagnostics)] {
		if d.Subject == nil {
			problems.add(name, "%s: %s", d.Summary, d.Detail)
			continue
		}
		n := min(d.Subject.Start.Line, len(lines)) - 1
		if seen[n] {
			continue
		}
		seen[n] = true
		for _, format := range otherFormats {
			if format.line.MatchString(lines[n]) {
				return Problems{{Place: placeOf(*d.Subject), Message: fmt.Sprintf(
					`this looks like %s, but a config is HCL, with lines such as steps = 1e6 and blocks such as env "atari" { game = "pong" }`, format.name)}}
			}
		}
		problems.add(placeOf(*d.Subject), "%s", cause(d, lines[n], d.Subject.SliceBytes(text)))
	}
	return problems.Sorted()
}

// cause explains a diagnostic about some part of a line.
func cause(d *hcl.Diagnostic, line string, part []byte) string {
	if r, _ := utf8.DecodeRune(part); d.Summary == "Invalid character" && (r < ' ' || r > '~') && r != utf8.RuneError {
		if strings.ContainsRune("“”„‘’«»", r) {
			return fmt.Sprintf(`%c is a curly quote, as word processors make them; type a straight "`, r)
		}
		return fmt.Sprintf("the character %#U can stand only in a string or a comment; type the line again without it", r)
	}
	for _, mistake := range commonMistakes {
		if match := mistake.line.FindStringSubmatchIndex(line); match != nil {
			return string(mistake.line.ExpandString(nil, mistake.advice, line, match))
		}
	}
	return d.Summary + ": " + d.Detail
}
