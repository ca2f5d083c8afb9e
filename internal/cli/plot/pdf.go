package plot

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"math"
	"strings"
	"time"
	"unicode"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdf embeds the letters of the font that the figure uses.
func (p page) pdf() ([]byte, error) {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: p.size.X.Points(), Ht: p.size.Y.Points()}})
	doc.SetCreationDate(time.Unix(0, 0).UTC()) // These three make the bytes repeatable.
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetCatalogSort(true)
	doc.AddUTF8FontFromBytes(string(p.style.face.Font.Typeface), "", bytes.Clone(p.style.file)) // It writes to the bytes.
	doc.AddPage()
	doc.SetLineJoinStyle("round")

	canvas := &pdfCanvas{doc: doc, height: p.size.Y}
	canvas.Push()
	vg.Initialize(canvas)
	p.draw(canvas)
	canvas.Pop()
	var file bytes.Buffer
	err := doc.Output(&file)
	return file.Bytes(), err
}

// pdfCanvas is a vg.Canvas on the library that vgpdf uses. That one garbles all text beyond ASCII, and darkens
// translucent colours.
type pdfCanvas struct {
	doc    *fpdf.Fpdf
	height vg.Length
}

// xy converts to fpdf's coordinates, whose y goes down. The file's own, which transforms apply to, are vg's.
func (c *pdfCanvas) xy(p vg.Point) (x, y float64) { return p.X.Points(), (c.height - p.Y).Points() }

func (c *pdfCanvas) Push() { c.doc.TransformBegin() }

func (c *pdfCanvas) Pop() { c.doc.TransformEnd() }

func (c *pdfCanvas) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c *pdfCanvas) Translate(by vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: by.X.Points(), F: by.Y.Points()})
}

func (c *pdfCanvas) Scale(x, y float64) { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }

func (c *pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	var points []float64
	for _, length := range pattern {
		points = append(points, length.Points())
	}
	c.doc.SetDashPattern(points, offset.Points())
}

func (c *pdfCanvas) SetColor(to color.Color) {
	if to == nil {
		to = color.Black
	}
	rgba := color.NRGBAModel.Convert(to).(color.NRGBA)
	r, g, b := int(rgba.R), int(rgba.G), int(rgba.B)
	c.doc.SetDrawColor(r, g, b)
	c.doc.SetFillColor(r, g, b)
	c.doc.SetTextColor(r, g, b)
	c.doc.SetAlpha(float64(rgba.A)/math.MaxUint8, "Normal")
}

// Stroke draws nothing for a width of 0, which in a PDF would be the thinnest line.
func (c *pdfCanvas) Stroke(path vg.Path) {
	if c.doc.GetLineWidth() > 0 {
		c.paint(path, "D")
	}
}

func (c *pdfCanvas) Fill(path vg.Path) { c.paint(path, "F") }

func (c *pdfCanvas) paint(path vg.Path, operation string) {
	if len(path) == 0 {
		return
	}
	for _, part := range path {
		x, y := c.xy(part.Pos)
		switch part.Type {
		case vg.MoveComp:
			c.doc.MoveTo(x, y)
		case vg.LineComp:
			c.doc.LineTo(x, y)
		case vg.ArcComp:
			const degrees = 180 / math.Pi
			c.doc.ArcTo(x, y, part.Radius.Points(), part.Radius.Points(), 0, part.Start*degrees, (part.Start+part.Angle)*degrees)
		case vg.CurveComp: // All of a figure's curves are cubic.
			x0, y0 := c.xy(part.Control[0])
			x1, y1 := c.xy(part.Control[1])
			c.doc.CurveBezierCubicTo(x0, y0, x1, y1, x, y)
		case vg.CloseComp:
			c.doc.ClosePath()
		}
	}
	c.doc.DrawPath(operation)
}

// FillString replaces the characters that do not fit fpdf's 16 bits, such as emoji.
func (c *pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.doc.SetFont(string(face.Font.Typeface), "", face.Font.Size.Points())
	x, y := c.xy(at)
	c.doc.Text(x, y, strings.Map(func(r rune) rune {
		if r > math.MaxUint16 {
			return unicode.ReplacementChar
		}
		return r
	}, s))
}

func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) { c.doc.SetError(errors.ErrUnsupported) }
