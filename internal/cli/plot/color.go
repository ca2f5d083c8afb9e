package plot

import (
	"image/color"
	"math"
)

var (
	darkGray  = color.Gray{Y: 0x22}
	gray      = color.Gray{Y: 0x66}
	lightGray = color.Gray{Y: 0xe8}
)

// palette starts with the seven dark colours of Okabe and Ito, which the colour-blind can tell apart.
var palette = []color.NRGBA{
	{R: 0x00, G: 0x72, B: 0xb2, A: 0xff},
	{R: 0xd5, G: 0x5e, B: 0x00, A: 0xff},
	{R: 0x00, G: 0x9e, B: 0x73, A: 0xff},
	{R: 0xcc, G: 0x79, B: 0xa7, A: 0xff},
	{R: 0xe6, G: 0x9f, B: 0x00, A: 0xff},
	{R: 0x56, G: 0xb4, B: 0xe9, A: 0xff},
	{R: 0x00, G: 0x00, B: 0x00, A: 0xff},
	{R: 0x6a, G: 0x3d, B: 0x9a, A: 0xff},
	{R: 0x99, G: 0x99, B: 0x33, A: 0xff},
	{R: 0x88, G: 0x22, B: 0x44, A: 0xff},
}

// seriesColor starts with the palette. Further series go round the hues by the golden angle.
func seriesColor(index int) color.NRGBA {
	if index < len(palette) {
		return palette[index]
	}
	sin, cos := math.Sincos(float64(index) * math.Pi * (3 - math.Sqrt(5)))
	r, g, b := color.YCbCrToRGB(uint8(90+30*(index%3)), uint8(128+65*cos), uint8(128+65*sin))
	return color.NRGBA{R: r, G: g, B: b, A: 0xff}
}
