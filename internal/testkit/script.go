package testkit

import (
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/impala/impala/internal/base/arena"
)

// Scripts returns the parameters for the scripts in testdata/script, with the commands below.
func Scripts(setup func(*testscript.Env)) testscript.Params {
	return testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Values["test"] = env.T()
			env.Setenv("IMPALA_CACHE", filepath.Join(env.WorkDir, "cache"))
			setup(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "figure": figure, "same": same, "same-tensors": sameTensors, "close-tensors": closeTensors,
			"rising": rising, "needs-tools": needsTools,
		},
	}
}

// exits STATUS PROGRAM ARGS... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

// figure FILE KEY LOW HIGH checks a number in a JSON object.
func figure(ts *testscript.TestScript, _ bool, args []string) {
	var low, high float64
	ts.Check(errors.Join(json.Unmarshal([]byte(args[2]), &low), json.Unmarshal([]byte(args[3]), &high)))
	value := member(ts, args[0], args[1])
	if got, ok := value.(float64); !ok || got < low || got > high {
		ts.Fatalf("%s is %v, want from %v to %v", args[1], value, low, high)
	}
}

// same FILE FILE KEY checks that two JSON objects have the same value for a key.
func same(ts *testscript.TestScript, _ bool, args []string) {
	if a, b := member(ts, args[0], args[2]), member(ts, args[1], args[2]); a == nil || !reflect.DeepEqual(a, b) {
		ts.Fatalf("%s is %v and %v", args[2], a, b)
	}
}

// same-tensors DIR DIR checks that the last checkpoints of two runs hold the same tensors, to the bit.
func sameTensors(ts *testscript.TestScript, negated bool, args []string) {
	if same := lastTensors(ts, args[0]) == lastTensors(ts, args[1]); same == negated {
		ts.Fatalf("that the tensors are the same is %v", same)
	}
}

// close-tensors DIR DIR TOLERANCE is same-tensors within rounding. Words that are equal need not be floats.
func closeTensors(ts *testscript.TestScript, _ bool, args []string) {
	tolerance, err := strconv.ParseFloat(args[2], 64)
	ts.Check(err)
	a, b := arena.View[float32]([]byte(lastTensors(ts, args[0]))), arena.View[float32]([]byte(lastTensors(ts, args[1])))
	for i := range min(len(a), len(b)) {
		if math.Float32bits(a[i]) == math.Float32bits(b[i]) {
			a[i], b[i] = 0, 0
		}
	}
	ts.Logf("they differ by %.1g", Close(scriptFailer{ts}, "the tensors", a, b, tolerance))
}

type scriptFailer struct{ *testscript.TestScript }

func (scriptFailer) Helper() {}

// lastTensors returns the bytes of all tensors in a run's last checkpoint.
func lastTensors(ts *testscript.TestScript, dir string) string {
	var summary struct{ Steps int64 }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(dir+"/summary.json")), &summary))
	file := ts.ReadFile(fmt.Sprintf("%s/checkpoints/step-%d.safetensors", dir, summary.Steps))
	return file[8+binary.LittleEndian.Uint64([]byte(file[:8])):]
}

// member follows a key such as tasks.pong.steps.
func member(ts *testscript.TestScript, file, key string) any {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &value))
	for name := range strings.SplitSeq(key, ".") {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	return value
}

// rising DIR checks that every record of a run can be read, and that their steps only rise.
func rising(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(CheckRising(ts.ReadFile(args[0]+"/metrics.jsonl"), ts.ReadFile(args[0]+"/episodes.csv")))
}

// CheckRising is the command rising, for the texts of metrics.jsonl and episodes.csv.
func CheckRising(metrics, episodes string) error {
	last := int64(0)
	for line := range strings.Lines(metrics) {
		var l struct{ Steps int64 }
		if err := json.Unmarshal([]byte(line), &l); err != nil || l.Steps < last {
			return errors.New("a bad line in metrics.jsonl: " + line)
		}
		last = l.Steps
	}
	rows, err := csv.NewReader(strings.NewReader(episodes)).ReadAll() // which refuses a row of another width
	if err != nil || len(rows) == 0 || !strings.HasPrefix(episodes, "step,return,length") {
		return errors.Join(errors.New("episodes.csv is no table with its header"), err)
	}
	last = 0
	for _, row := range rows[1:] {
		step, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil || step <= last {
			return fmt.Errorf("a bad row in episodes.csv: %q", row)
		}
		last = step
	}
	if last == 0 || metrics == "" {
		return errors.New("metrics.jsonl or episodes.csv is empty")
	}
	return nil
}

// needs-tools skips a script until `make tools` has run.
func needsTools(ts *testscript.TestScript, _ bool, _ []string) {
	Python(ts.Value("test").(testing.TB))
}
