package runfolder

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/testkit"
)

// start goes on from a step, and records a line at each of some more. Episodes and updates begin at step 200.
func start(t *testing.T, dir string, from int64, steps ...int64) *Folder {
	f, err := Open(dir, true)
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Begin(Config{}, from, nil))
	for i, step := range steps {
		l := metrics.Line{UnixTime: 1.8e9 + float64(step) + float64(i)/8, Steps: step, StepsPerSecond: float64(from) / 7}
		if step >= 200 {
			l.ReturnMean, l.Bottleneck = new(float64(step-from)/-3), new(metrics.Envs)
			l.Memory = &guard.Account{Planned: guard.Roles{Actors: 5 << 30}, Actual: guard.Roles{Shared: int(step)}}
		}
		testkit.Must(t, errors.Join(json.NewEncoder(f.Metrics).Encode(l), f.Events.Write(l)))
	}
	return f
}

func TestTensorBoardShowsWhatMetricsHoldAcrossResumes(t *testing.T) {
	dir := t.TempDir()
	board := exec.Command(testkit.Python(t), filepath.Join("testdata", "watch.py"), dir)
	board.Stderr = os.Stderr
	questions, err := board.StdinPipe()
	testkit.Must(t, err)
	output, err := board.StdoutPipe()
	testkit.Must(t, errors.Join(err, board.Start()))
	defer func() { testkit.Must(t, errors.Join(questions.Close(), board.Wait())) }()
	answers := bufio.NewScanner(output)
	const early, late = 12, 25 // figures in a line
	check := func(when string, points int) {
		t.Helper()
		fmt.Fprintln(questions)
		answers.Scan()
		if answers.Text() != fmt.Sprint(points) {
			t.Fatalf("%s, want %d equal points: %s", when, points, answers.Text())
		}
	}

	start(t, dir, -1, 0, 100, 200, 300)
	check("at first", 2*early+2*late)

	start(t, dir, -1, 150, 250, 250, 350, 450, 5<<32)
	check("after a start with no checkpoint", early+5*late)

	// A kill has torn the end of both files.
	for _, file := range []*os.File{start(t, dir, 5<<32).Metrics, start(t, dir, 5<<32).events} {
		info, err := os.Stat(file.Name())
		testkit.Must(t, err)
		testkit.Must(t, os.Truncate(file.Name(), info.Size()-9))
	}
	start(t, dir, 300, 400, 500)
	check("after a resume from an older checkpoint", early+4*late)

	start(t, dir, 160, 600)
	check("after a resume from before the first episode", early+late)
}

func TestAResumeLeavesOtherEventFilesAloneAndSortsLast(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a [run]*")
	testkit.Must(t, os.Mkdir(dir, 0o755))
	const foreign, future = "events.out.tfevents.1700000000.impala.7.0", "events.out.tfevents.9000000000.impala"
	for _, name := range []string{foreign, future} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("events"), 0o644))
	}
	if name := start(t, dir, -1).events.Name(); !strings.HasSuffix(name, "events.out.tfevents.9000000001.impala") {
		t.Errorf("the new file is %s", name)
	}
	for name, want := range map[string]string{foreign: "events", future: ""} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
	}
}
