package python

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/filelock"
)

// readyFile is written last, so an environment whose installation was cut short is not used.
const readyFile = "impala-ready"

// Private returns the interpreter of an environment in the cache folder. Of several processes
// that find none, one installs it while the others wait.
func (n Requirements) Private(ctx context.Context, wheels string) (Interpreter, error) {
	stem, err := n.folder()
	if err != nil {
		return Interpreter{}, err
	}
	if dir, usable := n.search(ctx, stem); usable {
		return privateIn(dir), nil
	}
	base, err := n.base(ctx)
	if err != nil {
		return Interpreter{}, err
	}
	lock, err := acquireLock(ctx, stem+".lock")
	if filelock.Unsupported(err) {
		return n.installUnlocked(ctx, base, stem, wheels)
	} else if err != nil {
		return Interpreter{}, fmt.Errorf("lock the Python environment (IMPALA_CACHE chooses its place): %w", err)
	}
	defer lock.Close()
	dir, usable := n.search(ctx, stem)
	if !usable {
		if err := n.install(ctx, base, dir, wheels); err != nil {
			return Interpreter{}, errors.Join(err, os.RemoveAll(dir))
		}
	}
	return privateIn(dir), nil
}

// installUnlocked makes an environment in a folder of its own, and then links to it, unless another process has been quicker.
func (n Requirements) installUnlocked(ctx context.Context, base, stem, wheels string) (Interpreter, error) {
	own := stem + "." + rand.Text()
	if err := n.install(ctx, base, own, wheels); err != nil {
		return Interpreter{}, errors.Join(err, os.RemoveAll(own))
	}
	dir, usable := n.search(ctx, stem)
	if usable {
		return privateIn(dir), os.RemoveAll(own)
	}
	if !isReady(dir) {
		_ = os.RemoveAll(dir) // It was cut short, if it is there. If it stays, so does this process's own.
	}
	if os.Symlink(filepath.Base(own), dir) != nil {
		dir = own
	}
	return privateIn(dir), nil
}

func isReady(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, readyFile))
	return err == nil
}

func privateIn(dir string) Interpreter {
	return Interpreter{Path: filepath.Join(dir, "bin", "python"), private: true}
}

// search returns the first environment that is usable here or, failing that, a place for a new
// one. A finished environment is never replaced: one that does not run on this machine, because
// the Python that it was made from is missing, may be serving others that share the cache.
func (n Requirements) search(ctx context.Context, stem string) (dir string, usable bool) {
	for number := 1; ; number++ {
		dir = fmt.Sprint(stem, "-", number)
		if !isReady(dir) {
			return dir, false
		}
		if n.check(ctx, privateIn(dir)) == nil {
			return dir, true
		}
	}
}

func acquireLock(ctx context.Context, path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		hclog.FromContext(ctx).Info("waiting for another process to install the Python environment", "lock", path)
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	return lock, err
}

// folder returns the stem of the environments' paths. It is named by the pins, so a release with
// other pins leaves this one's environments alone.
func (n Requirements) folder() (string, error) {
	cache, err := Cache()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder to install %s in; set IMPALA_CACHE: %w", n.Package, err)
	}
	pins := sha256.Sum256([]byte(strings.Join(n.Pins, "\n")))
	return filepath.Join(cache, "python", fmt.Sprintf("%s-%s-%s-%x", n.Name, runtime.GOOS, runtime.GOARCH, pins[:4])), nil
}

// Cache returns the folder that has the private environments.
func Cache() (string, error) {
	if cache := os.Getenv("IMPALA_CACHE"); cache != "" {
		return filepath.Abs(cache)
	}
	user, err := os.UserCacheDir()
	return filepath.Join(user, "impala"), err
}

func (n Requirements) install(ctx context.Context, base, dir, wheels string) error {
	hclog.FromContext(ctx).Info("creating a private Python environment, once", "for", n.Package, "folder", dir, "python", base)
	// -I keeps the working folder and PYTHONPATH out of the installation.
	python := privateIn(dir).Path
	pip := []string{python, "-I", "-m", "pip"}
	if err := run(ctx, exec.Command(base, "-I", "-m", "venv", "--clear", dir)); err != nil {
		// Debian's Python cannot put pip into an environment, but a pip outside can fill one.
		pip = []string{base, "-m", "pip", "--python", python}
		if run(ctx, exec.Command(base, "-m", "pip", "--version")) != nil ||
			run(ctx, exec.Command(base, "-I", "-m", "venv", "--clear", "--without-pip", dir)) != nil {
			return fmt.Errorf("create a virtual environment with %s, which needs its venv or pip package: %w", base, err)
		}
	}

	args := append(pip[1:], "install", "--quiet", "--no-input", "--disable-pip-version-check", "--no-user", "--only-binary=:all:")
	if wheels != "" {
		args = append(args, "--no-index", "--find-links", wheels)
	}
	if err := run(ctx, exec.Command(pip[0], append(args, n.Pins...)...)); err != nil {
		return fmt.Errorf("install %s: %w\nWithout a network, run this elsewhere with the same version of Python:\n"+
			"  pip download -d wheels '%s'\nand then here: impala setup -c CONFIG --wheels wheels",
			n.Package, err, strings.Join(n.Pins, "' '"))
	}
	if err := n.check(ctx, privateIn(dir)); err != nil {
		return fmt.Errorf("pip succeeded, but %s is not in %s (does pip's config choose another target?): %w", n.Package, dir, err)
	}
	return os.WriteFile(filepath.Join(dir, readyFile), nil, 0o644)
}
