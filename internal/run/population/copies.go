package population

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/store/runfolder"
)

// copies are the checkpoints that the members of a population take from each other at the end of a round. All are
// staged before the state is written, and installed after that. So a member that is copied may itself copy another, and a
// kill at any moment leaves either none or, after the resume, each once.
type copies struct {
	dir   string // the population's
	round int
}

func (c copies) stagingDir() string { return filepath.Join(c.dir, fmt.Sprint(".copies-", c.round)) }

// stage writes the checkpoint with which a member that has come as far as own is to go on.
func (c copies) stage(member int, own saved.Counters, donor int) error {
	f, _, err := runfolder.Checkpoints(runfolder.MemberDir(c.dir, donor)).Latest()
	if err != nil {
		return err
	}
	if f == nil {
		return fmt.Errorf("the checkpoints of %s have been removed", runfolder.MemberDir(c.dir, donor))
	}
	defer f.Close()
	return saved.Transplant(checkpoint.Store(runfolder.MemberDir(c.stagingDir(), member)), f, own)
}

// install moves whatever is still staged to the folders of so many members. Each has the steps of the checkpoint that it replaces.
func (c copies) install(members int) error {
	for i := range members {
		from, to := runfolder.MemberDir(c.stagingDir(), i), string(runfolder.Checkpoints(runfolder.MemberDir(c.dir, i)))
		staged, err := os.ReadDir(from)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(err, os.MkdirAll(to, 0o755)); err != nil {
			return err
		}
		for _, file := range staged {
			if err := os.Rename(filepath.Join(from, file.Name()), filepath.Join(to, file.Name())); err != nil {
				return err
			}
		}
	}
	return c.discard()
}

func (c copies) discard() error { return os.RemoveAll(c.stagingDir()) }
