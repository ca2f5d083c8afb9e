package runfolder

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/impala/impala/internal/base/atomicfile"
)

// asidePath picks an unused path in set-aside/ for a file of this name.
func (f *Folder) asidePath(name string) (string, error) {
	if err := os.MkdirAll(f.path(asideDir), 0o755); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		path := filepath.Join(f.Dir, asideDir, fmt.Sprint(n, "-", name))
		if !exists(path) {
			f.Aside = append(f.Aside, path)
			return path, nil
		}
	}
}

// setAside moves a file, if it exists, out of the run's way.
func (f *Folder) setAside(path string) error {
	if !exists(path) {
		return nil
	}
	to, err := f.asidePath(filepath.Base(path))
	if err != nil {
		return err
	}
	return os.Rename(path, to)
}

// cut moves what lies past keep bytes to set-aside/.
func (f *Folder) cut(file *os.File, keep int64) error {
	info, err := file.Stat()
	if err != nil || info.Size() == keep {
		return err
	}
	to, err := f.asidePath(info.Name())
	if err != nil {
		return err
	}
	err = atomicfile.Write(to, func(aside *os.File) error {
		_, err := io.Copy(aside, io.NewSectionReader(file, keep, info.Size()-keep))
		return err
	})
	if err != nil {
		return err
	}
	return file.Truncate(keep)
}
