//go:build gpu

package check

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/cuda/internal/check/runner"
	"github.com/impala/impala/internal/testkit"
)

// offline returns the start of a command line that runs the rest with no network but loopback.
func offline(t *testing.T) []string {
	ip, err := exec.LookPath("ip")
	prefix := []string{"unshare", "--net", "--map-root-user", "/bin/sh", "-c", `"$0" link set lo up && exec "$@"`, ip}
	if err == nil {
		err = exec.Command(prefix[0], append(prefix[1:], "true")...).Run()
	}
	if err == nil {
		return prefix
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks network namespaces: %v", err)
	}
	t.Logf("the network stays, since this machine lacks network namespaces: %v", err)
	return nil
}

// pathWith returns a folder for PATH with those of the programs that exist, and so with no Go.
func pathWith(t *testing.T, programs ...string) string {
	dir := t.TempDir()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			testkit.Must(t, os.Symlink(path, filepath.Join(dir, filepath.Base(program))))
		}
	}
	return dir
}

func listFiles(t *testing.T, dir string) (paths []string) {
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths[1:]
}

// `make test-gpu` builds the folder, and puts the simulated driver in LD_LIBRARY_PATH.
func TestTheKitRunsEveryStageAwayFromTheCheckout(t *testing.T) {
	folder, home, temporary, out := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	folder = filepath.Join(folder, "a copy")
	testkit.Must(t, os.CopyFS(folder, os.DirFS("../../../bin/gpu-check")))
	shipped := listFiles(t, folder)

	tools, _ := testkit.Tools()
	_, lacksPython := os.Stat(filepath.Join(tools, "gpu-host", "ready"))
	path := pathWith(t, filepath.Join(tools, "gpu-host", "bin", "python3"), "sh", "true", "unshare", "mount", "mkdir", "cp")

	line := append(offline(t), filepath.Join(folder, "check"), "--small", "--budget", "2h", "--out", out)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = home
	cmd.Env = []string{"PATH=" + path, "HOME=" + home, "TMPDIR=" + temporary}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if name == "CI" || name == "LD_LIBRARY_PATH" || strings.HasPrefix(name, "SIM_CUDA_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	testkit.Must(t, cmd.Run())

	if after := listFiles(t, folder); !slices.Equal(after, shipped) {
		t.Errorf("the kit had %v, and now has %v", shipped, after)
	}
	if left := slices.Concat(listFiles(t, home), listFiles(t, temporary)); len(left) > 0 {
		t.Errorf("the check has left %v behind", left)
	}
	if results := listFiles(t, out); !slices.Equal(results, []string{reportFile, logFile}) {
		t.Errorf("the results are %v", results)
	}
	if lacksPython != nil {
		testkit.Lacking(t, "the Python that `make gpu-host-tools` installs, so the stages that need it were skipped")
	}
	checkThatAllHasRun(t, filepath.Join(out, reportFile))
}

func checkThatAllHasRun(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	var report runner.Report
	testkit.Must(t, json.Unmarshal(text, &report))

	var names []string
	for _, stage := range report.Stages {
		names = append(names, stage.Name)
		for _, part := range stage.Parts {
			maySkip := stage.Name == "sanitizer" || stage.Name == "profile"
			if part.Status != runner.Passed && !maySkip {
				t.Errorf("%s/%s is %s: %s", stage.Name, part.Name, part.Status, part.Reason)
			}
			if stage.Name != "benchmark" {
				continue
			}
			var ratios map[string]float64
			testkit.Must(t, json.Unmarshal(part.Data["ratios"], &ratios))
			if ratios["float32_over_float32"] <= 0 || ratios["float32_over_tf32"] <= 0 || ratios["bf16_over_bf16"] <= 0 {
				t.Errorf("the ratios over PyTorch of %s are %v", part.Name, ratios)
			}
		}
	}
	if want := []string{"doctor", "tests", "lockstep", "pong", "inference", "benchmark", "memory", "sanitizer", "profile"}; !slices.Equal(names, want) {
		t.Errorf("the stages are %v, want %v", names, want)
	}
}
