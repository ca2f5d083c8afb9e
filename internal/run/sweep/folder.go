package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/base/filelock"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/store/runfolder"
)

const (
	// ownerLockFile is held by one sweep alone, or by the tasks of one job together. A run has a lock of the same name,
	// so none starts in a sweep's folder while that is in use.
	ownerLockFile = ".lock"
	// writerLockFile is held while the record or the results are written.
	writerLockFile = ".writer.lock"
)

// Sweep is a grid in its folder.
type Sweep struct {
	Dir string
	Table

	grid      *Grid
	resume    bool
	record    *record
	requested []*Result // by the grid's numbers
	owner     *flock.Flock
	isShared  bool // with other tasks
}

// Open joins a grid with the runs that a folder has. It changes nothing.
func Open(dir string, g *Grid, resume bool) (*Sweep, error) {
	s := &Sweep{Dir: dir, grid: g, resume: resume}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, s.checkInitFrom()
}

// OpenAsTask is Open and Join, but reads the folder only while no other task writes to it.
func OpenAsTask(dir string, g *Grid) (*Sweep, error) {
	s := &Sweep{Dir: dir, grid: g, resume: true}
	if err := s.Join(g.CPUs); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// checkInitFrom finds a wrong path now, and not when its run's turn comes. A run that has begun may no longer need it.
func (s *Sweep) checkInitFrom() error {
	var mistakes mistakes
	for n, r := range s.requested {
		if p := s.grid.pointOf(n); r.Status == Pending && p.config.InitFrom != "" {
			if _, err := os.Stat(p.config.InitFrom); err != nil {
				mistakes.add(p.config.Problem("init_from", err.Error()), assignments(s.grid.keys, p.values))
			}
		}
	}
	return mistakes.err()
}

func (s *Sweep) refuse(format string, args ...any) error {
	return config.Problems{{Place: s.Dir, Message: fmt.Sprintf(format, args...)}}
}

func (s *Sweep) load() (err error) {
	if s.record, err = s.readRecord(); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, setting := range s.record.Settings {
		for _, seed := range setting.Seeds {
			known[setting.folder(seed)] = true
		}
	}
	settingOfPoint := s.record.merge(s.grid)

	s.Table = Table{Keys: s.record.Keys}
	byFolder := map[string]*Result{}
	for i, setting := range s.record.Settings {
		values := map[string]string{}
		for k, key := range s.Keys {
			values[key] = plainValue(setting.Values[k])
		}
		for _, seed := range setting.Seeds {
			r := &Result{Folder: setting.folder(seed), Values: values, Seed: seed, setting: i}
			if r.read(s.Dir); r.Status != Pending && !known[r.Folder] {
				return s.refuse("%s is there, but is not of this sweep; move it away, or choose another --out", r.Folder)
			}
			s.Runs, byFolder[r.Folder] = append(s.Runs, r), r
		}
	}
	s.requested = nil
	for _, seed := range s.grid.seeds {
		for _, i := range settingOfPoint {
			s.requested = append(s.requested, byFolder[s.record.Settings[i].folder(seed)])
		}
	}
	return nil
}

// readRecord returns the record that the grid is to be added to, which is empty in a new folder.
func (s *Sweep) readRecord() (*record, error) {
	r, err := readRecord(s.Dir)
	switch {
	case err != nil:
		return nil, err
	case r != nil && !s.resume:
		return nil, s.refuse("it already holds a sweep; add --resume to continue it, or choose another --out")
	case r != nil:
		if err := r.checkSameExperiment(s.grid); err != nil {
			return nil, s.refuse("it holds a sweep of another experiment: %v; resume it as it was, or choose another --out", err)
		}
		return r, nil
	case exists(runfolder.RecordsOf(s.Dir).Config):
		return nil, s.refuse("it holds a single run; choose another --out")
	case exists(filepath.Join(s.Dir, ResultsFile)):
		return nil, s.refuse("it has a %s but no %s, so that file is not a sweep's; choose another --out", ResultsFile, recordFile)
	}
	return &record{Keys: append([]string{}, s.grid.keys...)}, nil
}

// Claim creates the folder if need be, locks it until Close, and records the grid's runs there, each with so many CPUs.
func (s *Sweep) Claim(cpus int) error { return s.claim(cpus, (*flock.Flock).TryLock) }

// Join is Claim for one of the tasks of a job, which have the folder together.
func (s *Sweep) Join(cpus int) error {
	s.isShared = true
	return s.claim(cpus, (*flock.Flock).TryRLock)
}

func (s *Sweep) claim(cpus int, tryLock func(*flock.Flock) (bool, error)) error {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return fmt.Errorf("create the sweep's folder: %w", err)
	}
	s.owner = s.lock(ownerLockFile)
	switch locked, err := tryLock(s.owner); {
	case filelock.Unsupported(err):
	case err != nil:
		return fmt.Errorf("lock the sweep's folder: %w", err)
	case !locked:
		return s.refuse("it is in use by another sweep")
	}
	return s.asOnlyWriter(func() error {
		if err := s.load(); err != nil { // Others may have written since Open.
			return err
		}
		s.record.CPUs = cpus
		if err := s.record.write(s.Dir); err != nil {
			return err
		}
		return s.writeTable()
	})
}

// Close gives up the folder, if it has been claimed.
func (s *Sweep) Close() error {
	if s.owner == nil {
		return nil
	}
	return s.owner.Close()
}

// check returns runfolder.ErrLost if the folder that was claimed is no longer at its path, where another sweep's may be.
func (s *Sweep) check() error {
	own, errOfOwn := s.owner.Stat()
	found, err := os.Stat(s.owner.Path())
	if errors.Is(err, fs.ErrNotExist) || err == nil && errOfOwn == nil && !os.SameFile(own, found) {
		return fmt.Errorf("%s %w", s.Dir, runfolder.ErrLost)
	}
	return nil
}

func (s *Sweep) lock(name string) *flock.Flock {
	return flock.New(filepath.Join(s.Dir, name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

func (s *Sweep) asOnlyWriter(write func() error) error {
	lock := s.lock(writerLockFile)
	if err := lock.Lock(); err != nil && !filelock.Unsupported(err) {
		return fmt.Errorf("lock the sweep's folder: %w", err)
	}
	return errors.Join(write(), lock.Close())
}

// updateResults writes results.csv anew. A task first reads what the others have done, so the last to end leaves it complete.
func (s *Sweep) updateResults() error {
	return s.asOnlyWriter(func() error {
		if s.isShared {
			for _, r := range s.Runs {
				if !r.Finished() {
					r.read(s.Dir)
				}
			}
		}
		return s.writeTable()
	})
}

func (s *Sweep) writeTable() error {
	return atomicfile.Write(filepath.Join(s.Dir, ResultsFile), func(file *os.File) error { return s.writeCSV(file) })
}
