package video

import (
	"bufio"
	"compress/lzw"
	"encoding/binary"
	"image"
	"io"
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	tick     = 10 * time.Millisecond // a GIF's unit of time
	minTicks = 2                     // of a frame: browsers slow a shorter one down to 10

)

// GIF writes an animation that loops, a frame at a time, where image/gif would hold all frames. A frame has
// only the pixels that have changed, in a palette of its own.
type GIF struct {
	screen
	out     *bufio.Writer // It keeps its first error.
	shown   *image.RGBA   // what a viewer has after the last frame, before any loss of colours
	palette palette
	lzw     lzw.Writer
	row     []byte

	frames         int
	clock, written time.Duration // the length of the pictures, and of the frames
}

// NewGIF returns an animation that is yet to have its size.
func NewGIF(out io.Writer) *GIF { return &GIF{out: bufio.NewWriter(out)} }

// Add shows a picture for so long. Of more than 50 a second some are left out, so the speed stays true.
func (g *GIF) Add(picture image.Image, d time.Duration) error {
	if err := g.show(picture); err != nil {
		return err
	}
	if g.shown == nil {
		g.begin(g.picture.Rect.Size())
	}
	return g.Hold(d)
}

// Hold shows the last picture for so much longer.
func (g *GIF) Hold(d time.Duration) error {
	g.clock += d
	ticks := min((g.clock-g.written).Round(tick)/tick, math.MaxUint16)
	if g.picture == nil || ticks < minTicks {
		return nil
	}
	g.written += ticks * tick
	return g.frame(int(ticks))
}

// Length returns how long the animation plays.
func (g *GIF) Length() time.Duration { return g.written }

// Close ends the animation, and leaves its writer open.
func (g *GIF) Close() error {
	if g.frames == 0 {
		return errEmpty
	}
	g.put(';')
	return g.out.Flush()
}

func (g *GIF) begin(size image.Point) {
	g.shown = image.NewRGBA(image.Rectangle{Max: size})
	g.put([]byte("GIF89a")...)
	g.putPoint(size)
	g.put(0x70, 0, 0)                                            // 8 bits to a primary colour, and no global palette
	g.put([]byte("!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00")...) // It loops for ever.
}

func (g *GIF) put(bytes ...byte) { _, _ = g.out.Write(bytes) }

func (g *GIF) putPoint(p image.Point) {
	g.put(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, uint16(p.X*g.scale)), uint16(p.Y*g.scale))...)
}

// changed returns a pixel's colour, and whether a viewer has yet to get it.
func (g *GIF) changed(x, y int) (colour, bool) {
	at := g.picture.PixOffset(x, y)
	now := colour(g.picture.Pix[at:])
	return now, g.frames == 0 || now != colour(g.shown.Pix[at:])
}

// choosePalette chooses the palette of the pixels that have changed, and returns their bounds, which are never empty.
func (g *GIF) choosePalette() (area image.Rectangle) {
	g.palette.reset()
	for y := range g.picture.Rect.Dy() {
		for x := range g.picture.Rect.Dx() {
			if c, changed := g.changed(x, y); changed {
				g.palette.count(c)
				area = area.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	g.palette.choose()
	if area.Empty() {
		return image.Rect(0, 0, 1, 1)
	}
	return area
}

func (g *GIF) frame(ticks int) error {
	area := g.choosePalette()
	colours := g.palette.colours
	unchanged := byte(len(colours)) // the transparent index
	depth := max(2, bits.Len8(unchanged))

	const keep, transparent, localPalette = 1 << 2, 1, 1 << 7
	g.put('!', 0xf9, 4, keep|transparent, byte(ticks), byte(ticks>>8), unchanged, 0, ',')
	g.putPoint(area.Min)
	g.putPoint(area.Size())
	g.put(localPalette | byte(depth-1))
	for _, c := range colours {
		g.put(c[:]...)
	}
	g.put(make([]byte, len(colour{})*(1<<depth-len(colours)))...)

	g.put(byte(depth))
	g.lzw.Reset(blocks{g.out}, lzw.LSB, depth)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		g.row = g.row[:0]
		for x := area.Min.X; x < area.Max.X; x++ {
			index := unchanged
			if c, changed := g.changed(x, y); changed {
				index = g.palette.index(c)
			}
			for range g.scale {
				g.row = append(g.row, index)
			}
		}
		for range g.scale {
			if _, err := g.lzw.Write(g.row); err != nil {
				return err
			}
		}
	}
	if err := g.lzw.Close(); err != nil {
		return err
	}
	copy(g.shown.Pix, g.picture.Pix)
	g.frames++
	return g.out.WriteByte(0) // An empty block ends the frame.
}

// blocks cuts a frame's data into pieces that each follow their length.
type blocks struct{ out *bufio.Writer }

func (b blocks) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, math.MaxUint8) {
		_ = b.out.WriteByte(byte(len(piece))) // The next call repeats an error.
		if _, err := b.out.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
