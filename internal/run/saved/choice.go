// Package saved is what a run's checkpoints mean: which one a path leads to, what its tensors and counters are,
// and whether it suits a run. Package checkpoint owns their format.
package saved

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/store/runfolder"
)

// ErrNoCheckpoint is the cause of a path that leads to no checkpoint.
var ErrNoCheckpoint = errors.New("no checkpoint")

// Choice names a checkpoint: a file, or the newest whole one of a run or of a folder of them. A population stands for
// its best member.
type Choice struct {
	Path string
	Best bool // take a folder's best instead of its newest
}

// Open opens the checkpoint that the choice leads to.
func (c Choice) Open(log hclog.Logger) (*checkpoint.File, error) {
	info, err := os.Stat(c.Path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoCheckpoint, err)
	case !info.IsDir() && c.Best:
		return nil, fmt.Errorf("%w to choose: --best needs a run's folder, and %s is a file", ErrNoCheckpoint, c.Path)
	case !info.IsDir():
		return checkpoint.Open(c.Path)
	case runfolder.HoldsPopulation(c.Path):
		c.Path, err = runfolder.BestMemberDir(c.Path)
		if err != nil {
			return nil, err
		}
	}
	for _, store := range []checkpoint.Store{runfolder.Checkpoints(c.Path), checkpoint.Store(c.Path)} {
		if !c.Best && store.HasSteps() {
			f, _, err := Latest(store, log)
			return f, err
		}
		// A run that was killed before its first periodic save has only this one.
		if f, err := checkpoint.Open(store.Best()); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	if c.Best {
		return nil, fmt.Errorf("%w in %s is kept as the best, which needs an episode to have ended; leave out --best", ErrNoCheckpoint, c.Path)
	}
	return nil, fmt.Errorf("%w in %s", ErrNoCheckpoint, c.Path)
}

// Latest is Store.Latest, with a warning for each damaged checkpoint.
func Latest(store checkpoint.Store, log hclog.Logger) (*checkpoint.File, []checkpoint.Damage, error) {
	f, damaged, err := store.Latest()
	for _, d := range damaged {
		log.Warn("passing over a checkpoint", "error", d.Err)
	}
	return f, damaged, err
}

// Origin says which checkpoint a result is of.
type Origin struct {
	Checkpoint string `json:"checkpoint"`
	Steps      int64  `json:"checkpoint_steps"`
}

// OriginOf returns the path and the steps of a checkpoint.
func OriginOf(f *checkpoint.File) (Origin, error) {
	counters, err := CountersOf(f)
	return Origin{Checkpoint: f.Path, Steps: counters.Steps}, err
}
