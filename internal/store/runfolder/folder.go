// Package runfolder owns a run's folder: who may write to it, and what is in it.
//
// One process has a folder at a time. Nothing that an earlier start wrote is overwritten: what a
// resumed run replaces moves to set-aside/. Only TensorBoard's events, a copy of metrics.jsonl, are
// just cut off.
package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/impala/impala/internal/base/filelock"
	"github.com/impala/impala/internal/metrics/tfevents"
	"github.com/impala/impala/internal/store/checkpoint"
)

const (
	configFile      = "config.hcl"
	configJSONFile  = "config.json"
	metricsFile     = "metrics.jsonl"
	episodesFile    = "episodes.csv"
	evaluationsFile = "evaluations.jsonl"
	summaryFile     = "summary.json"
	joinFile        = "join.json"
	secretFile      = "secret.pem"
	lockFile        = ".lock"
	checkpointsDir  = "checkpoints"
	asideDir        = "set-aside"
)

// These are the reasons for which a folder is refused.
var (
	ErrHoldsRun = errors.New("already holds a run; add --resume to continue it, or choose another --out")
	ErrInUse    = errors.New("is in use by another run")
)

// ErrLost is the cause with which a run stops when its folder has gone.
var ErrLost = errors.New("has been deleted or renamed during the run, or its " + lockFile + " has")

// Folder is a run's folder, locked for this process.
type Folder struct {
	// Columns are those of episodes.csv: before Begin, the ones that the run needs, and then all that the file has.
	Columns []string

	Dir string
	// Metrics, Episodes and Events are open for appending, after Begin.
	Metrics, Episodes *os.File
	Events            *tfevents.Writer
	// Aside lists the files that Begin has put in set-aside/.
	Aside []string
	// Damaged counts the lines of each file that Begin could not read, and has left in place.
	Damaged map[string]int

	lock   *flock.Flock
	anchor *os.File // the lock's file, by which the folder is told from another of its name
	events *os.File
}

// Fresh creates a folder under parent, named by the env and the time, that no other run has.
func Fresh(parent, env string) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", fmt.Errorf("create the run's folder (--out chooses another): %w", err)
	}
	base := filepath.Join(parent, filepath.Base(env)+time.Now().Format("-20060102-150405"))
	dir := base
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprint(base, "-", n)
	}
}

// Open creates the folder if need be, and locks it. It changes no file of a run.
func Open(dir string, resume bool) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("create the run's folder: %w", err)
	}
	f := &Folder{Dir: dir, Damaged: map[string]int{}, lock: flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))}
	switch locked, err := f.lock.TryLock(); {
	case filelock.Unsupported(err):
		// Some cluster file systems are mounted without locks, and a run must still be possible there.
	case err != nil:
		return nil, fmt.Errorf("lock the run's folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("%s %w", dir, ErrInUse)
	}
	for _, name := range []string{checkpointsDir, metricsFile, episodesFile, evaluationsFile, summaryFile, configFile} {
		if !resume && exists(f.path(name)) {
			return nil, errors.Join(fmt.Errorf("%s is there, so %s %w", f.path(name), dir, ErrHoldsRun), f.Close())
		}
	}
	anchor, err := os.Open(f.path(lockFile))
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.anchor = anchor
	return f, nil
}

// Check returns ErrLost if the folder is no longer at its path, where another run's may be.
func (f *Folder) Check() error {
	own, errOfOwn := f.anchor.Stat()
	found, err := os.Stat(f.path(lockFile))
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(errOfOwn, syscall.ESTALE)
	if gone || err == nil && errOfOwn == nil && !os.SameFile(own, found) {
		return fmt.Errorf("%s %w", f.Dir, ErrLost)
	}
	return nil // A write will report any other failure.
}

// Replacement opens a new folder beside one that is lost, with a config.
func (f *Folder) Replacement(config Config) (*Folder, error) {
	lost, err := filepath.Abs(f.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := Fresh(filepath.Dir(lost), filepath.Base(lost)+"-rescued")
	if err != nil {
		return nil, err
	}
	replacement, err := Open(dir, true)
	if err != nil {
		return nil, err
	}
	if err := replacement.writeConfig(config); err != nil {
		return nil, errors.Join(err, replacement.Close())
	}
	return replacement, nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.Dir, name) }

// Checkpoints returns the store of the run in dir.
func Checkpoints(dir string) checkpoint.Store {
	return checkpoint.Store(filepath.Join(dir, checkpointsDir))
}

// Begin readies the folder for training on from a step, or from the start if that is negative.
// It sets aside the damaged checkpoints and whatever was recorded later, so steps only rise.
func (f *Folder) Begin(config Config, step int64, damaged []checkpoint.Damage) (err error) {
	for _, d := range damaged {
		if err := f.setAside(d.Path); err != nil {
			return err
		}
	}
	if err := f.setAside(f.path(summaryFile)); err != nil {
		return err
	}
	if err := f.writeConfig(config); err != nil {
		return err
	}
	if f.Metrics, err = f.openHistory(metricsHistory); err != nil {
		return err
	}
	if f.Episodes, err = f.openHistory(episodesHistory); err != nil {
		return err
	}
	if err := f.beginEvents(step); err != nil {
		return fmt.Errorf("write the events for TensorBoard: %w", err)
	}
	if err := errors.Join(f.rewind(metricsHistory, f.Metrics, step), f.rewind(episodesHistory, f.Episodes, step)); err != nil {
		return err
	}
	return f.completeHeader()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Close closes the files and gives up the lock.
func (f *Folder) Close() (err error) {
	for _, file := range []*os.File{f.Metrics, f.Episodes, f.events, f.anchor} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return errors.Join(err, f.lock.Close())
}
