package video

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

func needFFmpeg(t *testing.T) {
	if _, err := exec.LookPath(FFmpeg); err != nil {
		testkit.Lacking(t, FFmpeg)
	}
}

func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).Output()
	testkit.Must(t, err)
	return out
}

// halves returns a picture whose left and right have a colour each.
func halves(size image.Point, left, right colour) image.Image {
	row := slices.Concat(slices.Repeat(left[:], size.X/2), slices.Repeat(right[:], size.X-size.X/2))
	return RGB(slices.Repeat(row, size.Y), size.X, size.Y)
}

func TestAnMP4HasThePicturesAtTheirSpeed(t *testing.T) {
	needFFmpeg(t)
	colours := []colour{{255, 0, 0}, {0, 200, 40}, {20, 30, 250}, {255, 255, 255}, {0, 0, 0}}
	for _, c := range []struct {
		size, want image.Point
		step       time.Duration
		rate       int
		shown      []int // the picture in each frame
	}{
		{image.Pt(201, 131), image.Pt(202, 132), time.Second / 15, 30, []int{0, 0, 1, 1, 2, 2, 3, 3}},
		{image.Pt(7, 3), image.Pt(316, 136), time.Second / 100, 60, []int{0, 2}},
	} {
		t.Chdir(t.TempDir())
		const path = "-pipe:%d é.mp4"
		m := NewMP4(t.Context(), path, math.MaxInt)
		for i := range 4 {
			testkit.Must(t, m.Add(halves(c.size, colours[i], colours[i+1]), c.step))
		}
		testkit.Must(t, m.Close())

		got := output(t, "ffprobe", "-v", "error", "-of", "csv=p=0", "-show_entries", "stream=codec_name,width,height,pix_fmt,avg_frame_rate,duration", "file:"+path)
		if want := fmt.Sprintf("h264,%d,%d,yuv420p,%d/1,%.6f\n", c.want.X, c.want.Y, c.rate, m.Length().Seconds()); string(got) != want {
			t.Fatalf("ffprobe says %s, want %s", got, want)
		}
		frames := slices.Collect(slices.Chunk(output(t, FFmpeg, "-v", "error", "-i", "file:"+path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), 3*c.want.X*c.want.Y))
		if len(frames) != len(c.shown) {
			t.Fatalf("it has %d frames, want %d", len(frames), len(c.shown))
		}
		for i, frame := range frames {
			corners, want := slices.Concat(frame[:3], frame[len(frame)-3:]), slices.Concat(colours[c.shown[i]][:], colours[c.shown[i]+1][:])
			if !slices.EqualFunc(corners, want, func(a, b byte) bool { return max(a, b)-min(a, b) <= 8 }) {
				t.Errorf("frame %d of %v has the corners %v, want %v", i, c.size, corners, want)
			}
		}
	}
}

func TestTheFrameRateIsAMultipleOfTheEnvs(t *testing.T) {
	for own, want := range map[float64]int{0.5: 24, 1: 24, 4: 24, 10: 30, 12: 24, 12.5: 25, 20: 40, 23: 46, 24: 24, 50: 50, 60: 60, 500: 60} {
		if got := frameRate(time.Duration(float64(time.Second) / own)); got != want {
			t.Errorf("%v steps a second get %d frames, want %d", own, got, want)
		}
	}
}

func TestFFmpegStaysWithinItsEstimate(t *testing.T) {
	needFFmpeg(t)
	const width, height = 1280, 720
	m := NewMP4(t.Context(), filepath.Join(t.TempDir(), "a.mp4"), MP4Bytes(width, height))
	random, pixels := rng.New(1), make([]byte, 3*width*height)
	for range 24 {
		for range 1000 {
			pixels[random.IntN(len(pixels))] = byte(random.Uint32())
		}
		testkit.Must(t, m.Add(RGB(pixels, width, height), time.Second/30))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.ffmpeg.PID()))
	testkit.Must(t, m.Close())
	if err != nil {
		testkit.Lacking(t, "/proc")
	}
	var peakKiB int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &peakKiB)
	testkit.Must(t, err)
	t.Logf("ffmpeg took %d MiB of %d", peakKiB>>10, MP4Bytes(width, height)>>20)
	if peakKiB<<10 > MP4Bytes(width, height) {
		t.Fail()
	}
}

func TestAnMP4SaysWhyItFailed(t *testing.T) {
	needFFmpeg(t)
	picture, path := image.NewGray(image.Rect(0, 0, 400, 400)), filepath.Join(t.TempDir(), "a.mp4")
	m := NewMP4(t.Context(), path, MP4Bytes(400, 400)-1)
	if err := m.Add(picture, time.Second); !errors.Is(err, ErrTooLarge) || m.Hold(time.Second) != nil || m.Close() == nil {
		t.Errorf("with too little memory, got %v", err)
	}
	m = NewMP4(t.Context(), filepath.Join(path, "in no folder"), math.MaxInt)
	if err := m.Add(picture, time.Hour); !strings.Contains(fmt.Sprint(err), "No such file") || m.Hold(time.Second) != nil {
		t.Errorf("with no folder, got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	m = NewMP4(ctx, path, math.MaxInt)
	testkit.Must(t, m.Add(picture, time.Second/30))
	cancel()
	<-m.ffmpeg.Exited()
	if m.Close() == nil {
		t.Error("a video that was cut off counts as whole")
	}
}
