package video

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/envkit/preprocess"
	"github.com/impala/impala/internal/testkit"
)

func encode(t *testing.T, step time.Duration, pictures ...image.Image) ([]*image.RGBA, []int) {
	t.Helper()
	var file bytes.Buffer
	g := NewGIF(&file)
	for _, picture := range pictures {
		testkit.Must(t, g.Add(picture, step))
	}
	testkit.Must(t, g.Close())
	return testkit.ViewGIF(t, &file)
}

func TestFramesOfUpTo255NewColoursAreExact(t *testing.T) {
	random, pixels := rng.New(1), make([]byte, 3*150*40)
	var want []image.Image
	for _, colours := range []int{1, 2, 3, 4, 0, 5, 17, 128, 255, 0, 200} {
		for first, i := random.IntN(3000), 0; i < 3000 && colours > 0; i += 1 + random.IntN(2) {
			c := random.IntN(colours)
			copy(pixels[3*(first+i):], []byte{byte(c), byte(c * 7), byte(colours)})
		}
		want = append(want, RGB(pixels, 150, 40))
	}
	got, _ := encode(t, time.Second, want...)
	for i := range want {
		if !bytes.Equal(got[i].Pix, want[i].(*image.RGBA).Pix) {
			t.Errorf("frame %d differs", i)
		}
	}
}

func TestAFrameOfManyColoursStaysClose(t *testing.T) {
	var pixels []byte
	for i := range 256 * 64 {
		pixels = append(pixels, byte(i), byte(i/256*4), 90)
	}
	want := RGB(pixels, 256, 64).(*image.RGBA)
	got, _ := encode(t, time.Second, want)
	for i, v := range want.Pix {
		// 255 squares cover the plane of red and green with sides of 16, but for one of 32.
		if miss := math.Abs(float64(v) - float64(got[0].Pix[i])); miss > 16 {
			t.Fatalf("byte %d is off by %v", i, miss)
		}
	}
}

func TestAGIFKeepsTheRealSpeed(t *testing.T) {
	for _, rate := range []time.Duration{1, 15, 50, 60, 500} {
		_, ticks := encode(t, time.Second/rate, slices.Repeat([]image.Image{image.NewGray(image.Rect(0, 0, 200, 1))}, 3*int(rate))...)
		total := 0
		for _, n := range ticks {
			total += n
		}
		if total < 299 || total > 300 || slices.Min(ticks) < 2 || rate <= 50 && len(ticks) != 3*int(rate) {
			t.Errorf("3 s at %d a second became %v", rate, ticks)
		}
	}
}

func TestALongGIFTakesNoMoreMemory(t *testing.T) {
	g, picture := NewGIF(io.Discard), image.NewRGBA(image.Rect(0, 0, 130, 2))
	heapAfter := func(frames int) int {
		for i := range frames {
			picture.Set(i%130, 0, color.RGBA{byte(i), byte(i >> 8), 0, 255})
			testkit.Must(t, g.Add(picture, time.Second/15))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	if early, late := heapAfter(100), heapAfter(27_000); late > early+100_000 || g.Length() < 30*time.Minute {
		t.Errorf("the heap went from %d to %d bytes in %v", early, late, g.Length())
	}
}

func TestPicturesMustHaveOneSize(t *testing.T) {
	g := NewGIF(io.Discard)
	if g.Add(image.NewUniform(color.Black), time.Second) == nil || g.Close() == nil {
		t.Error("an endless picture, or none at all, was taken")
	}
	testkit.Must(t, g.Add(image.NewGray(image.Rect(5, 5, 9, 8)), time.Second))
	if err := g.Add(image.NewGray(image.Rect(0, 0, 3, 4)), time.Second); fmt.Sprint(err) != "a video has one size: a picture has 3 x 4 pixels, but the first had 4 x 3" {
		t.Errorf("got %v", err)
	}
}

// counter is an env whose observation is 10 times its episode plus its step. An episode ends at step 5.
type counter struct {
	shape          []int
	draws          bool
	episode, steps byte
}

type drawnCounter struct{ *counter }

func (c *counter) Spec(context.Context) (envs.Spec, error) {
	return envs.Spec{Observation: []envs.Field{{Name: "count", DType: envs.Uint8, Shape: c.shape}}, Action: envs.Discrete(1)}, nil
}

func (c *counter) Open(_ context.Context, seeds []uint64) (envs.Env, error) {
	return envs.Vectorize(seeds, func(*rand.Rand) (envs.Single, error) {
		if c.draws {
			return drawnCounter{c}, nil
		}
		return c, nil
	})
}

func (c *counter) Reset(obs envs.Observation) error {
	c.episode, c.steps = c.episode+1, 0
	obs[0][0] = 10 * c.episode
	return nil
}

func (c *counter) Step(_ envs.Action, obs envs.Observation) (float32, envs.Outcome, error) {
	c.steps++
	obs[0][0] = 10*c.episode + c.steps
	if c.steps == 5 {
		return 0, envs.Terminated, nil
	}
	return 0, envs.Continue, nil
}

func (c drawnCounter) Draw() (image.Image, time.Duration, error) {
	return RGB([]byte{100 + 10*c.episode + c.steps, 0, 0}, 1, 1), 100 * time.Millisecond, nil
}

func TestEveryFrameOfTheFirstEpisodeIsRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		env     counter
		options preprocess.Options
		want    string // the last is the pause
	}{
		"a Drawer":           {counter{shape: []int{1}, draws: true}, preprocess.Options{}, "[110 111 112 113 114 115 115]"},
		"skipped frames":     {counter{shape: []int{1}, draws: true}, preprocess.Options{FrameSkip: 3}, "[130 131 132 133 134 135 135]"},
		"a time limit":       {counter{shape: []int{1}, draws: true}, preprocess.Options{TimeLimit: 2}, "[110 111 112 112]"},
		"a grey observation": {counter{shape: []int{2, 2}}, preprocess.Options{}, "[10 11 12 13 14 14]"},
		"before the options": {counter{shape: []int{2, 2, 3}}, preprocess.Options{Grey: true, Resize: []int{1, 1}}, "[10 11 12 13 14 14]"},
	} {
		var file bytes.Buffer
		g := NewGIF(&file)
		t.Run(name, func(t *testing.T) {
			spec, _ := c.env.Spec(t.Context())
			env := testkit.Open(t, c.options.Around(Record(&c.env, spec.Observation, g)), 1)
			for range 12 {
				env.Step(0)
			}
		})
		testkit.Must(t, g.Close())
		pictures, _ := testkit.ViewGIF(t, &file)
		var reds []int
		for _, picture := range pictures {
			reds = append(reds, int(picture.Pix[0]))
		}
		if fmt.Sprint(reds) != c.want || pictures[0].Rect.Dx() != enlargedSide {
			t.Errorf("%s: got %v in %v, want %s", name, reds, pictures[0].Rect, c.want)
		}
	}
}

func TestAnEnvWithNoPictureIsRefusedWhenItOpens(t *testing.T) {
	env := &counter{shape: []int{4}}
	spec, _ := env.Spec(t.Context())
	if _, err := Record(env, spec.Observation, NewGIF(io.Discard)).Open(t.Context(), []uint64{1}); !errors.Is(err, ErrNoPicture) {
		t.Errorf("got %v", err)
	}
}
