package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/envkit/video"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// Recording asks for a video.
type Recording struct {
	Path     string // the file to write, if any
	Episodes int    // of each task; at most Envs
}

// Video describes one that has been written.
type Video struct {
	Path    string    `json:"path"`
	Seconds float64   `json:"seconds"`
	Returns []float64 `json:"returns"` // of the episodes in it
}

// episodes returns how many of each task it plays.
func (r Recording) episodes() int {
	if r.Path == "" {
		return 0
	}
	return r.Episodes
}

// withFFmpeg adds ffmpeg to a budget, as far as the limit allows. The pictures' size is not known until one has been drawn.
func withFFmpeg(b guard.Budget) guard.Budget {
	b.Planned.Workers += min(video.MP4Bytes(1280, 720), b.Limit.Bytes-b.Planned.Total())
	return b
}

func (p player) recordGIF(ctx context.Context, tasks []int, r Recording) (*Video, error) {
	return p.record(ctx, tasks, r, "--gif", func(file *os.File) video.Encoder { return video.NewGIF(file) })
}

// recordMP4 gives ffmpeg the memory that one env leaves.
func (p player) recordMP4(ctx context.Context, spec *run.Spec, tasks []int, r Recording) (*Video, error) {
	ctx, killFFmpeg := context.WithCancel(ctx)
	defer killFFmpeg()
	b := p.budget(spec, plan.Vectors{Threads: 1, EnvsEach: 1})
	result, err := p.record(ctx, tasks, r, "--mp4", func(file *os.File) video.Encoder {
		return video.NewMP4(ctx, file.Name(), b.Limit.Bytes-b.Planned.Total())
	})
	if errors.Is(err, video.ErrTooLarge) {
		return nil, p.config.Problem("memory.limit", fmt.Sprintf("%v, of the %s that %s allows; raise that, or record with --gif", err, arena.Size(b.Limit.Bytes), b.Limit.Source))
	}
	return result, err
}

// record plays the first episodes of each task into a video, if one is asked for, in envs of their own. Whatever
// rendering does to an env thus cannot reach the evaluation's returns.
func (p player) record(ctx context.Context, tasks []int, r Recording, flag string, newEncoder func(*os.File) video.Encoder) (*Video, error) {
	if r.Path == "" {
		return nil, nil
	}
	result := &Video{Path: r.Path}
	var observation []envs.Field
	err := writeInSharedFolder(r.Path, func(file *os.File) error {
		encoder := newEncoder(file)
		for _, task := range tasks {
			recording := p.inTask(task)
			observation = p.env.Tasks[task].Raw.Observation
			recording.task.Settings = video.Record(recording.task.Settings, observation, encoder)
			for env := range r.Episodes {
				played, err := recording.play(ctx, env, 1, 1)
				if errors.Is(err, video.ErrOtherSize) && task != tasks[0] {
					return fmt.Errorf("%w; --task records one task alone", err)
				} else if err != nil {
					return err
				}
				result.Returns = append(result.Returns, played[0][0].total)
			}
		}
		result.Seconds = encoder.Length().Seconds()
		return encoder.Close()
	})
	if errors.Is(err, video.ErrNoPicture) {
		return nil, p.config.Problem("env", fmt.Sprintf("%q cannot be drawn, and its observation %v has no image; leave out %s, or give "+
			`an env in Python the render mode "rgb_array", and one in Go the method of envs.Drawer`, p.config.Env.Kind, observation, flag))
	}
	return result, err
}

// writeInSharedFolder is atomicfile.Write for a folder in which others may be writing too, and which need not exist.
// An error of fill is returned as it is.
func writeInSharedFolder(path string, fill func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	private, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer os.RemoveAll(private)
	complete := filepath.Join(private, filepath.Base(path))
	var fillErr error
	err = atomicfile.Write(complete, func(file *os.File) error {
		fillErr = fill(file)
		return fillErr
	})
	if err != nil {
		return cmp.Or(fillErr, err)
	}
	return os.Rename(complete, path)
}
