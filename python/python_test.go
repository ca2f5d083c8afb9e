// Package python_test runs the tests of the Python package, in tests/.
package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/impala/impala"
	"github.com/impala/impala/internal/testkit"
)

// TestMain puts this binary on PATH as impala.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"impala": impala.Main})
}

// install lays a copy of this folder out as a wheel does. Reading the files also makes Go's test cache depend on them.
func install(t *testing.T) (folder string) {
	folder = t.TempDir()
	testkit.Must(t, os.CopyFS(folder, os.DirFS(".")))
	binary, err := exec.LookPath("impala")
	testkit.Must(t, err)
	bundled := filepath.Join(folder, "impala", "bin", "impala")
	testkit.Must(t, os.RemoveAll(bundled)) // An editable install has left one.
	testkit.Must(t, os.Symlink(binary, bundled))
	return folder
}

func TestThePythonPackage(t *testing.T) {
	python, folder := testkit.Python(t), install(t)
	files, err := filepath.Glob(filepath.Join(folder, "tests", "test_*.py"))
	if len(files) == 0 {
		t.Fatal("there are no tests", err)
	}
	for _, file := range files {
		module := strings.TrimSuffix(filepath.Base(file), ".py")
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), python, "-m", "unittest", "--verbose", module)
			cmd.Dir = t.TempDir()
			cmd.Env = append(os.Environ(), "IMPALA_BINARY=", "PYTHONPATH="+folder+string(os.PathListSeparator)+filepath.Dir(file))
			output, err := cmd.CombinedOutput()
			t.Logf("%s", output)
			testkit.Must(t, err)
		})
	}
}
