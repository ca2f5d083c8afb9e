package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/envkit/video"
)

// GIF describes one that has been written.
type GIF struct {
	Path    string    `json:"path"`
	Seconds float64   `json:"seconds"`
	Returns []float64 `json:"returns"` // of the episodes in it
}

// record plays the first episodes of each task into a GIF, in envs of their own. Whatever rendering does
// to an env thus cannot reach the evaluation's returns.
func (p player) record(ctx context.Context, tasks []int, path string, episodes int) (*GIF, error) {
	result := &GIF{Path: path}
	var observation []envs.Field
	err := writeInSharedFolder(path, func(file *os.File) error {
		gif := video.NewGIF(file)
		for _, task := range tasks {
			recording := p.inTask(task)
			observation = p.env.Tasks[task].Raw.Observation
			recording.task.Settings = video.Record(recording.task.Settings, observation, gif)
			for env := range episodes {
				played, err := recording.play(ctx, env, 1, 1)
				if errors.Is(err, video.ErrOtherSize) && task != tasks[0] {
					return fmt.Errorf("%w; --task records one task alone", err)
				} else if err != nil {
					return err
				}
				result.Returns = append(result.Returns, played[0][0].total)
			}
		}
		result.Seconds = gif.Length().Seconds()
		return gif.Close()
	})
	if errors.Is(err, video.ErrNoPicture) {
		return nil, p.config.Problem("env", fmt.Sprintf("%q cannot be drawn, and its observation %v has no image; leave out --gif, or give "+
			`an env in Python the render mode "rgb_array", and one in Go the method of envs.Drawer`, p.config.Env.Kind, observation))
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
