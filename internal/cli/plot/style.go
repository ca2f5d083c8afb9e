package plot

import (
	"bytes"
	"image/color"
	"os"
	"slices"
	"strings"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-fonts/liberation/liberationserifregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

const defaultFontSize vg.Length = 9

// These are multiples of the font's size.
const (
	titleScale = 1.1
	smallScale = 0.9
)

// style is a figure's one font. Lines and gaps are in proportion to its size.
type style struct {
	size    vg.Length
	file    []byte
	face    font.Face
	handler text.Plain // It reads no markup.
	missing []rune     // These are the letters of the figure that the font lacks.
}

// newStyle takes "sans" or "serif", which have the widths of Helvetica and Times, or the path of a TrueType font.
func newStyle(name string, size vg.Length) (*style, error) {
	s := &style{size: size}
	var err error
	switch name {
	case "", "sans":
		s.file = liberationsansregular.TTF
	case "serif":
		s.file = liberationserifregular.TTF
	default:
		if s.file, err = os.ReadFile(name); err != nil {
			return nil, optionErrorf("--font must be sans, serif or a .ttf file: %w", err)
		}
	}
	if !bytes.HasPrefix(s.file, []byte("\x00\x01\x00\x00")) { // A PDF can embed no other outlines.
		return nil, optionErrorf("--font %s is not a TrueType font; give a .ttf file, and not an .otf or a .ttc", name)
	}
	parsed, err := opentype.Parse(s.file)
	if err != nil {
		return nil, optionErrorf("--font %s is damaged: %w", name, err)
	}
	s.face = font.Face{Font: font.Font{Typeface: "figure", Variant: "Sans"}, Face: parsed}
	s.handler = text.Plain{Fonts: font.NewCache(font.Collection{s.face})}
	return s, nil
}

// centerDigits puts the middle of the font's digits and capitals at a point. text.YCenter sets them lower.
const centerDigits text.YAlignment = -0.39

// text returns the style of a line of text that is centred on its point's height.
func (s *style) text(scale vg.Length, c color.Color, align text.XAlignment) text.Style {
	return text.Style{Font: font.From(s.face.Font, scale*s.size), Color: c, XAlign: align, YAlign: centerDigits, Handler: s.handler}
}

func (s *style) has(letter rune) bool {
	glyph, err := s.face.Face.GlyphIndex(nil, letter)
	return err == nil && glyph != 0
}

// fit makes a user's text printable, and leaves out as much of its middle as makes it fit a width.
func (s *style) fit(style text.Style, label string, width vg.Length) string {
	letters := []rune(printable(label))
	for _, letter := range letters {
		if !s.has(letter) && !slices.Contains(s.missing, letter) {
			s.missing = append(s.missing, letter)
		}
	}
	if style.Width(string(letters)) <= width {
		return string(letters)
	}
	for keep := min(len(letters)/2, int(width)); keep > 0; keep-- {
		short := string(letters[:keep]) + "…" + string(letters[len(letters)-keep:])
		if style.Width(short) <= width {
			return short
		}
	}
	return "…"
}

// printable replaces the characters that neither a font nor XML has a place for.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
