package plot

import (
	"bytes"
	"compress/zlib"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/impala/impala/internal/testkit"
)

func render(t *testing.T, f *Figure, format Format) []byte {
	t.Helper()
	file, err := f.Render(hclog.NewNullLogger(), format)
	testkit.Must(t, err)
	return file
}

// returnFigure has one panel.
func returnFigure(t *testing.T, o Options, dirs ...string) *Figure {
	t.Helper()
	o.Metrics = []string{meanReturn}
	return figureOf(t, o, dirs...)
}

// svgFile has the elements of an SVG in the order in which they were drawn. Its paths' y goes up from the
// bottom, and its texts' y is the negative of that.
type svgFile struct {
	Width  string `xml:"width,attr"`
	Height string `xml:"height,attr"`
	Texts  []struct {
		X       float64 `xml:"x,attr"`
		Y       float64 `xml:"y,attr"`
		Style   string  `xml:"style,attr"`
		Content string  `xml:",chardata"`
	} `xml:"g>text"`
	Paths []struct {
		Style string `xml:"style,attr"`
		Data  string `xml:"d,attr"`
	} `xml:"g>path"`
}

func renderSVG(t *testing.T, f *Figure) (svg svgFile) {
	t.Helper()
	testkit.Must(t, xml.Unmarshal(render(t, f, SVG), &svg))
	return svg
}

// pathPoints returns the points that a path moves and draws lines to. A dot has one, on its rim at the height
// of its centre.
func pathPoints(t *testing.T, data string) []point {
	var points []point
	data, _, _ = strings.Cut(data, "A")
	for pair := range strings.FieldsFuncSeq(data, func(r rune) bool { return r == 'M' || r == 'L' }) {
		var p point
		_, err := fmt.Sscanf(pair, "%g,%g", &p.x, &p.y)
		testkit.Must(t, err)
		points = append(points, p)
	}
	return points
}

// firstLine returns the points of the first line in the first series' colour.
func (svg svgFile) firstLine(t *testing.T) []point {
	t.Helper()
	for _, path := range svg.Paths {
		if strings.Contains(path.Style, "stroke:#0072B2") {
			return pathPoints(t, path.Data)
		}
	}
	t.Fatal("there is no line")
	return nil
}

// The SVG is read as a person would: a point's height is compared with those of the axis's labels.
func TestACurveIsDrawnWhereItsAxisSays(t *testing.T) {
	const baselineBelowTick = 0.34 * smallScale * float64(defaultFontSize) // A label's digits are 0.68 of its size high, and centred on its tick.
	for _, values := range [][]any{{-20, 0, 20}, {5, 5}, {0, 0}, {1e30, -1e30}, {0.001, 0.002}, {1e6, 1e6 + 1}} {
		svg := renderSVG(t, returnFigure(t, Options{}, writeRun(t, t.TempDir(), "", values...)))
		var valueAtHeight curve
		for _, label := range svg.Texts {
			var value float64
			_, err := fmt.Sscan(strings.NewReplacer("−", "-", "k", "e3", "M", "e6").Replace(label.Content), &value)
			if err == nil && label.Y != svg.Texts[0].Y { // The first is on the x axis.
				valueAtHeight = append(valueAtHeight, point{x: baselineBelowTick - label.Y, y: value})
			}
		}
		drawn := svg.firstLine(t)
		bottom, top := valueAtHeight[0], valueAtHeight[len(valueAtHeight)-1]
		for i, value := range values {
			var want float64
			_, err := fmt.Sscan(fmt.Sprint(value), &want)
			testkit.Must(t, err)
			height := drawn[i].y
			got, _ := valueAtHeight.at(min(max(height, bottom.x), top.x))
			if height < bottom.x-0.3 || height > top.x+0.3 || math.Abs(got-want) > (top.y-bottom.y)/500 {
				t.Errorf("%v is drawn at %v, a height of %v on an axis from %v to %v", want, got, height, bottom.x, top.x)
			}
		}
	}
}

func twoFlatRuns(t *testing.T) string {
	t.Helper()
	top := t.TempDir()
	writeRun(t, top+"/a", "seed = 1\nsteps = 1", 0, 0)
	writeRun(t, top+"/b", "seed = 2\nsteps = 1", 9, 9)
	return top
}

func TestAPNGHasItsSizeAndTheLineOnTopOfATranslucentBand(t *testing.T) {
	const dpi = 254
	f := returnFigure(t, Options{Width: 8 * vg.Centimeter, Height: 5 * vg.Centimeter, DPI: dpi}, twoFlatRuns(t))
	file := render(t, f, PNG)
	picture, err := png.Decode(bytes.NewReader(file))
	testkit.Must(t, err)
	const pixelsPerMetre = "\x00\x00\x27\x10" // 10,000
	if size := picture.Bounds().Size(); size.X != 800 || size.Y != 500 || !bytes.Contains(file, []byte("pHYs"+pixelsPerMetre+pixelsPerMetre)) {
		t.Errorf("the size is %v, and the file starts with %q", size, file[:60])
	}

	line := renderSVG(t, f).firstLine(t)
	colorAt := func(along, above float64) color.NRGBA {
		x, y := line[0].x+along*(line[1].x-line[0].x), line[0].y+above
		return color.NRGBAModel.Convert(picture.At(int(x*dpi/72), 500-int(y*dpi/72))).(color.NRGBA)
	}
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) <= 1 } // Blending rounds.
	for name, c := range map[string]struct{ got, want color.NRGBA }{
		"the line":       {got: colorAt(0.3, 0), want: palette[0]},
		"the band":       {got: colorAt(0.3, 2), want: color.NRGBA{R: 210, G: 230, B: 241, A: 255}},
		"the background": {got: colorAt(-0.3, 2), want: color.NRGBA{R: 255, G: 255, B: 255, A: 255}},
	} {
		if !near(c.got.R, c.want.R) || !near(c.got.G, c.want.G) || !near(c.got.B, c.want.B) {
			t.Errorf("%s is %v, want %v", name, c.got, c.want)
		}
	}
}

// pageOf returns the drawing commands of a PDF, which are its first stream.
func pageOf(t *testing.T, pdf []byte) string {
	t.Helper()
	_, stream, _ := bytes.Cut(pdf, []byte("stream\n"))
	inflated, err := zlib.NewReader(bytes.NewReader(stream))
	testkit.Must(t, err)
	page, err := io.ReadAll(inflated)
	testkit.Must(t, err)
	return string(page)
}

func TestAPDFHasTheSVGsLineAndItsOwnFont(t *testing.T) {
	o, dir := Options{Width: 3.25 * vg.Inch, Height: 2 * vg.Inch}, twoFlatRuns(t)
	f := returnFigure(t, o, dir)
	pdf, svg := render(t, f, PDF), renderSVG(t, f)
	if svg.Width != "234pt" || svg.Height != "144pt" {
		t.Errorf("the SVG is %s by %s", svg.Width, svg.Height)
	}
	for _, part := range []string{"/MediaBox [0 0 234.00 144.00]", "/FontFile2", "/ToUnicode", "/ca 0.176"} {
		if !bytes.Contains(pdf, []byte(part)) {
			t.Errorf("the PDF lacks %s", part)
		}
	}
	line := svg.firstLine(t)
	found := false
	for _, stroke := range regexp.MustCompile(`\S+ \S+ m\n\S+ \S+ l\nS\n`).FindAllString(pageOf(t, pdf), -1) {
		var a, b point
		_, err := fmt.Sscanf(stroke, "%g %g m\n%g %g l", &a.x, &a.y, &b.x, &b.y)
		testkit.Must(t, err)
		found = found || math.Hypot(a.x-line[0].x, a.y-line[0].y)+math.Hypot(b.x-line[1].x, b.y-line[1].y) < 0.03
	}
	if !found {
		t.Errorf("the PDF has no line through %v", line)
	}
	if !bytes.Equal(pdf, render(t, returnFigure(t, o, dir), PDF)) {
		t.Error("the same figure gives other bytes")
	}
}

func TestAUsersTextStaysText(t *testing.T) {
	const name = `=1+1 <text>&amp; $x_1$ \a) "font-family:Liberation Sans; é, Ж 迷路 %s`
	t.Chdir(t.TempDir())
	f := figureOf(t, Options{}, writeRun(t, name+"\x01\n", "", 1))
	const shown = name + "\ufffd\ufffd: 1 run, last return 1"

	var contents []string
	for _, label := range renderSVG(t, f).Texts {
		contents = append(contents, label.Content)
		if !strings.Contains(label.Style, "sans-serif") {
			t.Errorf("%q has no font that every viewer has: %s", label.Content, label.Style)
		}
	}
	if !slices.Contains(contents, shown) {
		t.Errorf("the SVG's texts are %q", contents)
	}

	encoded, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(shown)
	testkit.Must(t, err)
	if escaped := strings.NewReplacer(`\`, `\\`, `)`, `\)`).Replace(encoded); !strings.Contains(pageOf(t, render(t, f, PDF)), "("+escaped+") Tj") {
		t.Error("the PDF lacks the label")
	}

	table, err := f.CSV()
	testkit.Must(t, err)
	rows, err := csv.NewReader(bytes.NewReader(table)).ReadAll()
	testkit.Must(t, err)
	if got := rows[1][2]; got != "'"+name+"\x01\n" {
		t.Errorf("the CSV's label is %q", got)
	}
}

func TestAPNGShowsABoxForALetterThatItsFontLacks(t *testing.T) {
	dir := writeRun(t, t.TempDir(), "", 1)
	dark := func(title string) (pixels int) {
		picture, err := png.Decode(bytes.NewReader(render(t, returnFigure(t, Options{Title: title, DPI: 100}, dir), PNG)))
		testkit.Must(t, err)
		for i := range 20 * picture.Bounds().Dx() { // The title is in the top rows.
			if r, _, _, _ := picture.At(i/20, i%20).RGBA(); r < 0xe000 {
				pixels++
			}
		}
		return pixels
	}
	if missing, blank := dark("迷"), dark(" "); missing < blank+10 {
		t.Errorf("the letter has %d dark pixels, and a space %d", missing, blank)
	}
}

func TestShortenedTextKeepsBothEnds(t *testing.T) {
	st, err := newStyle("sans", 12)
	testkit.Must(t, err)
	style := st.text(1, gray, text.XLeft)
	short := st.fit(style, "runs/"+strings.Repeat("é", 500)+"\xff/seed-3", 200)
	if width := style.Width(short); width > 200 || width < 180 || !strings.HasPrefix(short, "runs/") || !strings.HasSuffix(short, "\ufffd/seed-3") {
		t.Errorf("%q is %v wide", short, width)
	}
}

// The package's comment has the reason.
func TestTheBinaryLeavesOutGonumPlotsRootPackage(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/impala").Output()
	testkit.Must(t, err)
	packages := strings.Fields(string(listing))
	if !slices.Contains(packages, "gonum.org/v1/plot/vg") || slices.Contains(packages, "gonum.org/v1/plot") {
		t.Error("the binary should have gonum.org/v1/plot/vg, and not gonum.org/v1/plot")
	}
}
