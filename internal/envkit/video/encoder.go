package video

import (
	"errors"
	"fmt"
	"image"
	"image/draw"
	"math"
	"time"
)

// A picture whose longer side is at most smallSide is enlarged, by a whole factor, to about enlargedSide.
const smallSide, enlargedSide = 128, 320

// ErrOtherSize is the cause of a picture that does not fit its video.
var ErrOtherSize = errors.New("a video has one size")

var errEmpty = errors.New("the env has drawn no picture")

// Encoder writes a video, a picture at a time.
type Encoder interface {
	// Add shows a picture for so long. Some may be left out, so that the speed stays true.
	Add(picture image.Image, d time.Duration) error
	// Hold shows the last picture for so much longer.
	Hold(d time.Duration) error
	// Length returns how long the video plays.
	Length() time.Duration
	// Close ends the video.
	Close() error
}

// screen has the last picture of a video. The first one sets its size.
type screen struct {
	picture *image.RGBA
	scale   int // by which the video enlarges it
}

func (s *screen) show(picture image.Image) error {
	size := picture.Bounds().Size()
	if s.picture == nil {
		if min(size.X, size.Y) < 1 || max(size.X, size.Y) > math.MaxUint16 {
			return fmt.Errorf("a picture has %d x %d pixels, but a side must have from 1 to %d", size.X, size.Y, math.MaxUint16)
		}
		s.picture = image.NewRGBA(image.Rectangle{Max: size})
		s.scale = 1
		if side := max(size.X, size.Y); side <= smallSide {
			s.scale = enlargedSide / side
		}
	}
	if first := s.picture.Rect.Size(); size != first {
		return fmt.Errorf("%w: a picture has %d x %d pixels, but the first had %d x %d", ErrOtherSize, size.X, size.Y, first.X, first.Y)
	}
	draw.Draw(s.picture, s.picture.Rect, picture, picture.Bounds().Min, draw.Src)
	return nil
}
