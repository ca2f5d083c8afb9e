package e2e_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func TestPrometheusAndTensorBoardReadARunThatWasKilledAndResumed(t *testing.T) {
	python, dir := testkit.Python(t), t.TempDir()
	// A run dies with the thread that started it, so even a test that is killed leaves none.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := func() *training {
		r := prepare(t, dir, "metrics.listen=0", "metrics.every=200ms") // TensorBoard samples a run of over 1,000 lines
		return r.start()
	}
	r := start()
	r.awaitUpdates(1)
	r.interrupt(r.cmd.Process.Pid, syscall.SIGINT)

	r = start()
	r.awaitUpdates(1)
	testkit.Must(t, r.cmd.Process.Kill())
	_ = r.cmd.Wait()

	r = start()
	r.awaitLog("set aside")
	r.awaitLog("progress")
	r.awaitUpdates(1)
	r.awaitUpdates(1) // the line before this one has been published
	address := regexp.MustCompile(`http://(127\.0\.0\.1:\d+)/metrics`).FindStringSubmatch(r.log.String())
	if address == nil {
		t.Fatal("the log has no address on loopback")
	}
	response, err := http.Get(address[0])
	testkit.Must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	testkit.Must(t, err)

	other := prepare(t, filepath.Join(t.TempDir(), "other"), "metrics.listen="+address[1])
	_ = other.cmd.Run()
	if _, err := os.Stat(other.dir); err == nil || other.cmd.ProcessState.ExitCode() != 2 ||
		!regexp.MustCompile(`metrics.listen.*address already in use; choose another`).MatchString(other.log.String()) {
		t.Errorf("on a busy port, %v, the folder gives %v, and the log is:\n%s", other.cmd.ProcessState, err, &other.log)
	}
	r.interrupt(r.cmd.Process.Pid, syscall.SIGINT)

	resumedSteps := regexp.MustCompile(`resuming: .*step-(\d+)`).FindStringSubmatch(r.log.String())[1]
	testkit.RunPython(t, filepath.Join("testdata", "scrape.py"), string(page), dir, resumedSteps)
	board := exec.Command(python, filepath.Join("..", "internal", "store", "runfolder", "testdata", "watch.py"), dir)
	board.Stdin, board.Stderr = strings.NewReader("\n"), os.Stderr
	answer, err := board.Output()
	if points, _ := strconv.Atoi(strings.TrimSpace(string(answer))); err != nil || points < 100 {
		t.Errorf("TensorBoard: %s (%v)", answer, err)
	}
}
