// Package video records an env's episodes as a GIF or an MP4, in memory that does not grow with their length.
package video

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/envkit/family"
)

// pause is how much longer an episode's last picture stays.
const pause = 500 * time.Millisecond

// ErrNoPicture is the cause of an env that cannot be recorded.
var ErrNoPicture = errors.New("cannot be drawn")

// Record returns a family whose envs, of one instance or game each, add their first episode to a video. fields are the
// family's own observation, which is recorded if the env is no Drawer.
func Record(c envs.Config, fields []envs.Field, to Encoder) envs.Config {
	return recordedConfig{Config: c, fields: fields, video: to}
}

type recordedConfig struct {
	envs.Config
	fields []envs.Field
	video  Encoder
}

func (c recordedConfig) Open(ctx context.Context, seeds []uint64) (envs.Env, error) {
	env, err := family.Open(ctx, c.Config, seeds, family.OpenOptions{Recording: true})
	if err != nil {
		return nil, err
	}
	if drawer, ok := env.(envs.Drawer); ok {
		return &recorder{Env: env, drawer: drawer, video: c.video}, nil
	}
	if o, ok := newObservationDrawer(env, c.fields); ok {
		return &recorder{Env: o, drawer: o, video: c.video}, nil
	}
	return nil, errors.Join(ErrNoPicture, env.Close())
}

// recorder lies beneath the options of every env, so it sees the frames that they skip. They may restart an
// episode several times before its first action, and once it is over.
type recorder struct {
	envs.Env
	drawer      envs.Drawer
	video       Encoder
	begun, over bool
	games       int // that have begun, in an env with several agents
}

func (r *recorder) Step(b *envs.Batch) error {
	if r.games == 0 && !r.begun && !b.Restart[0] {
		if err := r.capture(); err != nil {
			return err
		}
		r.begun = true
	}
	if err := r.Env.Step(b); err != nil {
		return err
	}
	if slices.Contains(b.Outcomes, autoreset.NewGame) {
		r.games++
	}
	if r.games == 1 {
		return r.capture()
	}
	if !r.begun || r.over {
		return nil
	}
	r.over = b.Restart[0] || b.Outcomes[0] >= envs.Terminated
	if b.Restart[0] {
		return nil
	}
	return r.capture()
}

func (r *recorder) capture() error {
	picture, step, err := r.drawer.Draw()
	switch {
	case err != nil:
		return fmt.Errorf("draw: %w", err)
	case picture == nil:
		return nil
	case step <= 0:
		return fmt.Errorf("draw: a step takes %v, but must take some time", step)
	}
	return r.video.Add(picture, step)
}

func (r *recorder) Close() error { return errors.Join(r.video.Hold(pause), r.Env.Close()) }

// RGB returns a picture of rows of pixels that have three bytes each.
func RGB(pixels []byte, width, height int) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		to, from := picture.Pix[4*i:][:4], pixels[3*i:][:3]
		to[0], to[1], to[2], to[3] = from[0], from[1], from[2], 0xff
	}
	return picture
}
