package video

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/child"
)

// FFmpeg is the program that encodes an MP4.
const FFmpeg = "ffmpeg"

const (
	minRate, maxRate = 24, 60 // frames a second that every player takes
	// finishTimeout is for ffmpeg to move the index to the file's start, which rewrites the whole file.
	finishTimeout = 10 * time.Minute
)

// encoding is H.264 in the pixel format and the colours that browsers and slides expect, with the index first. With one
// thread and no lookahead, ffmpeg holds a few frames, whatever the machine and the video's length.
const encoding = "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv " +
	"-c:v libx264 -preset veryfast -tune zerolatency -crf 18 -threads 1 -movflags +faststart -f mp4"

// ErrTooLarge is the cause of an MP4 that cannot be encoded in the memory that it may take.
var ErrTooLarge = errors.New("too little memory is left")

// MP4Bytes estimates the memory that an MP4 takes while it is written, most of it in ffmpeg.
func MP4Bytes(width, height int) int {
	const programBytes, pixelBytes = 96 << 20, 96
	return programBytes + pixelBytes*width*height
}

// MP4 streams frames to ffmpeg, at a constant rate.
type MP4 struct {
	screen
	path     string
	maxBytes int
	cmd      *exec.Cmd
	ffmpeg   *child.Process // It starts at the first picture, which tells the size and the rate.

	size         image.Point // of a frame; yuv420p needs even sides
	frame        []byte      // three bytes to a pixel
	rate, frames int
	clock        time.Duration // the length of the pictures
}

// NewMP4 returns a video that overwrites path, and takes at most maxBytes of memory. If ctx ends, so does ffmpeg.
func NewMP4(ctx context.Context, path string, maxBytes int) *MP4 {
	return &MP4{path: path, maxBytes: maxBytes, cmd: exec.CommandContext(ctx, FFmpeg)}
}

// Add implements Encoder.
func (m *MP4) Add(picture image.Image, d time.Duration) error {
	if err := m.show(picture); err != nil {
		return err
	}
	if m.ffmpeg == nil {
		if err := m.start(d); err != nil {
			return err
		}
	}
	m.fillFrame()
	return m.Hold(d)
}

// Hold implements Encoder.
func (m *MP4) Hold(d time.Duration) error {
	m.clock += d
	for due := int(math.Round(m.clock.Seconds() * float64(m.rate))); m.frames < due; m.frames++ {
		if _, err := m.ffmpeg.Write(m.frame); err != nil {
			m.rate = 0 // No frame is due any more, so the failure is told once.
			return errors.Join(errors.New("ffmpeg has stopped reading"), m.finish())
		}
	}
	return nil
}

// Length implements Encoder.
func (m *MP4) Length() time.Duration {
	return time.Duration(m.frames) * time.Second / time.Duration(max(m.rate, 1))
}

// Close waits until the file is whole.
func (m *MP4) Close() error {
	if m.ffmpeg == nil {
		return errEmpty
	}
	return m.finish()
}

func (m *MP4) start(step time.Duration) (err error) {
	enlarged := m.picture.Rect.Size().Mul(m.scale)
	m.size = image.Pt(arena.Align(enlarged.X, 2), arena.Align(enlarged.Y, 2))
	if bytes := MP4Bytes(m.size.X, m.size.Y); bytes > m.maxBytes {
		return fmt.Errorf("%w: ffmpeg needs %s for pictures of %d x %d pixels, and may take %s",
			ErrTooLarge, arena.Size(bytes), m.size.X, m.size.Y, arena.Size(max(m.maxBytes, 0)))
	}
	rate := frameRate(step)
	input := fmt.Sprintf("-v error -y -filter_threads 1 -threads 1 -f rawvideo -pix_fmt rgb24 -s %dx%d -framerate %d -i pipe:0 ", m.size.X, m.size.Y, rate)
	m.cmd.Args = append(m.cmd.Args, strings.Fields(input+encoding)...)
	m.cmd.Args = append(m.cmd.Args, "file:"+m.path) // A bare path could be read as an option or an address.
	if m.ffmpeg, err = child.Start(m.cmd, child.Options{Group: true}); err != nil {
		return fmt.Errorf("start ffmpeg: %w", err)
	}
	m.frame = make([]byte, 3*m.size.X*m.size.Y)
	m.rate = rate
	return nil
}

// frameRate returns a whole multiple of the env's own rate where it can, so that each step lasts as many frames.
func frameRate(step time.Duration) int {
	own := 1 / step.Seconds()
	return int(min(math.Round(own*math.Ceil((minRate-0.5)/own)), maxRate))
}

// fillFrame enlarges the picture, and repeats its last row or column to make a side even.
func (m *MP4) fillFrame() {
	last := m.picture.Rect.Max.Sub(image.Pt(1, 1))
	for y := range m.size.Y {
		from, to := m.picture.Pix[m.picture.PixOffset(0, min(y/m.scale, last.Y)):], m.frame[3*y*m.size.X:]
		for x := range m.size.X {
			copy(to[3*x:3*x+3], from[4*min(x/m.scale, last.X):])
		}
	}
}

func (m *MP4) finish() error {
	if err := m.ffmpeg.Stop(finishTimeout); err != nil {
		return fmt.Errorf("ffmpeg, which must have the encoder libx264, has failed: %w", err)
	}
	return nil
}
