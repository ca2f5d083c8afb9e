package plot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a kind of file, by its extension.
type Format string

// These are the formats.
const (
	PNG Format = ".png"
	SVG Format = ".svg"
	PDF Format = ".pdf"
)

// Render returns the figure as a file. The same runs and options give the same bytes.
func (f *Figure) Render(log hclog.Logger, format Format) ([]byte, error) {
	p, err := f.newPage()
	if err != nil {
		return nil, err
	}
	render := map[Format]func() ([]byte, error){PNG: p.png, SVG: p.svg, PDF: p.pdf}[format]
	file, err := render()
	if format != SVG && len(f.style.missing) > 0 {
		log.Warn("some letters are drawn as boxes, since the font lacks them; --font takes a .ttf file that has them", "letters", string(f.style.missing))
	}
	return file, err
}

// maxPixels keeps a PNG's canvas under 400 MB.
const maxPixels = 100e6

func (p page) png() ([]byte, error) {
	dpi := cmp.Or(p.options.DPI, p.dpi)
	if width, height := p.size.X.Dots(float64(dpi)), p.size.Y.Dots(float64(dpi)); width*height > maxPixels {
		return nil, optionErrorf("a PNG of %.0f by %.0f pixels is too large; lower --dpi, or write a PDF or an SVG", width, height)
	}
	canvas := vgimg.NewWith(vgimg.UseWH(p.size.X, p.size.Y), vgimg.UseDPI(dpi))
	p.draw(missingGlyphBoxes{Canvas: canvas, style: p.style})
	var file bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: canvas}).WriteTo(&file); err != nil {
		return nil, err
	}
	return withResolution(file.Bytes(), dpi), nil
}

// withResolution adds a pHYs chunk to a PNG, so that a document shows it at the size that was asked for.
func withResolution(png []byte, dpi int) []byte {
	const afterHeader, inchesPerMetre, unitIsMetre = 33, 1 / 0.0254, 1
	be := binary.BigEndian
	density := be.AppendUint32(nil, uint32(math.Round(float64(dpi)*inchesPerMetre)))
	data := slices.Concat(density, density, []byte{unitIsMetre})
	named := append([]byte("pHYs"), data...)
	chunk := slices.Concat(be.AppendUint32(nil, uint32(len(data))), named, be.AppendUint32(nil, crc32.ChecksumIEEE(named)))
	return slices.Insert(png, afterHeader, chunk...)
}

// missingGlyphBoxes draws a box for each letter that the font lacks, where vgimg would draw nothing.
type missingGlyphBoxes struct {
	vg.Canvas
	style *style
}

func (c missingGlyphBoxes) FillString(face font.Face, at vg.Point, s string) {
	c.Canvas.FillString(face, at, strings.Map(func(r rune) rune {
		if !c.style.has(r) {
			return '□'
		}
		return r
	}, s))
}

// svgStyle sets what vgsvg has no option for. It names only the font that measured the text, which a viewer may
// lack, and its pointed corners would overshoot the peaks of a noisy curve. No label can match, since its brackets
// and quotes are escaped.
var svgStyle = strings.NewReplacer(
	`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
	`"font-family:Liberation Serif;`, `"font-family:Liberation Serif,Times New Roman,Times,serif;`,
	`<svg `, `<svg stroke-linejoin="round" `,
)

func (p page) svg() ([]byte, error) {
	canvas := vgsvg.New(p.size.X, p.size.Y)
	p.draw(canvas)
	var file strings.Builder
	_, err := canvas.WriteTo(&file)
	return []byte(svgStyle.Replace(file.String())), err
}
