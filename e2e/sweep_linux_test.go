package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/testkit"
)

// sweepOf prepares a sweep of runs with one slow env each, on a host that has four CPUs whatever this one has.
func sweepOf(t *testing.T, dir string, settings []string, args ...string) (*training, mark) {
	small := alone("env=faulty", "env.fault=slow", "env.pause=1ms", "target_return=none", "learner.unroll=10", "model.hidden=[4]")
	r := newProcess(t, dir, slices.Concat([]string{"sweep", "--out", dir, "--resume"}, endless(append(small, settings...)), args))
	r.cmd.Env = append(r.cmd.Environ(), host.Share{CPUs: 4}.Variable())
	return r, r.marked()
}

// results returns the rows of a sweep's results.csv, each by its columns.
func (r *training) results() (results []map[string]string) {
	rows, err := csv.NewReader(strings.NewReader(r.read("results.csv"))).ReadAll()
	testkit.Must(r.t, err)
	for _, row := range rows[min(1, len(rows)):] {
		result := map[string]string{}
		for i, column := range rows[0] {
			result[column] = row[i]
		}
		results = append(results, result)
	}
	return results
}

// runs returns those of a sweep that have finished, and those that have only a checkpoint, by their own folders.
func (r *training) runs() (finished, saved []*training) {
	folders, _ := filepath.Glob(filepath.Join(r.dir, "*seed-*"))
	for _, dir := range folders {
		run := &training{t: r.t, dir: dir}
		if strings.Contains(run.read("summary.json"), `"status": "done"`) {
			finished = append(finished, run)
		} else if len(run.checkpoints()) > 0 {
			saved = append(saved, run)
		}
	}
	return finished, saved
}

func TestASweepThatIsKilledAndResumedRunsNothingTwiceAndLosesNoResult(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	prepare := func() (*training, mark) {
		return sweepOf(t, dir, []string{"steps=300", "checkpoint.every=100"}, "--vary", "optimizer.learning_rate=1e-3,2e-3,3e-3", "--seeds", "3", "--parallel", "2")
	}
	filesOf := func(run *training) string {
		return run.read("summary.json") + run.read("metrics.jsonl") + run.read("train.log")
	}
	filesAtTheEnd, checkpointAtKill := map[string]string{}, map[string]string{}
	for _, target := range []int{1, -1} { // the sweep's own process, and its group
		r, mark := prepare()
		r.start().await("one more run has finished, and another has saved", func() bool {
			finished, saved := r.runs()
			return len(finished) > len(filesAtTheEnd) && len(saved) > 0
		})
		testkit.Must(t, syscall.Kill(target*r.cmd.Process.Pid, syscall.SIGKILL))
		_ = r.cmd.Wait()
		mark.checkGone(t)
		finished, saved := r.runs()
		for _, run := range finished {
			if filesAtTheEnd[run.dir] == "" {
				filesAtTheEnd[run.dir] = filesOf(run)
			}
		}
		for _, run := range saved {
			checkpointAtKill[run.dir] = slices.MaxFunc(run.checkpoints(), func(a, b string) int { return stepOf(a) - stepOf(b) })
		}
		if len(r.results()) != 9 {
			t.Fatalf("after the kill, results.csv is\n%s", r.read("results.csv"))
		}
	}

	r, _ := prepare()
	testkit.Must(t, r.start().cmd.Wait())
	if started := strings.Count(r.log.String(), "started: "); started != 9-len(filesAtTheEnd) || len(checkpointAtKill) == 0 {
		t.Errorf("%d runs were started after %d had finished and %d had saved", started, len(filesAtTheEnd), len(checkpointAtKill))
	}
	for _, row := range r.results() {
		run := &training{t: t, dir: filepath.Join(dir, row["folder"])}
		if summary := run.summary(); row["status"] != "done" || row["steps"] != "300" || summary.Updates != 30 {
			t.Errorf("the row is %v, and the run has had %d updates", row, summary.Updates)
		}
		if files, had := filesAtTheEnd[run.dir]; had && files != filesOf(run) {
			t.Errorf("%s had finished, and has been touched again", row["folder"])
		}
		if checkpoint, had := checkpointAtKill[run.dir]; had && !strings.Contains(run.read("train.log"), checkpoint) {
			t.Errorf("the run has not gone on from %s:\n%s", checkpoint, run.read("train.log"))
		}
	}
}

func stepOf(checkpoint string) int {
	step, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(checkpoint), "step-"), ".safetensors"))
	return step
}

func TestASweepHasItsFolderAloneAndItsRunsSaveOnASignal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, target := range []int{1, -1} { // the sweep's own process, and its group
		r, mark := sweepOf(t, dir, nil, "--seeds", "3", "--parallel", "2")
		r.start()
		for _, folder := range []string{"seed-1", "seed-2"} {
			run := &training{t: t, dir: filepath.Join(dir, folder)}
			from := run.latest().Updates
			r.await("a run learns", func() bool { return run.latest().Updates > from })
		}
		second, _ := sweepOf(t, dir, nil, "--seeds", "3")
		if _ = second.start().cmd.Wait(); second.cmd.ProcessState.ExitCode() != 2 || !strings.Contains(second.log.String(), "in use by another sweep") {
			t.Errorf("a second sweep in the folder ended with %v", second.cmd.ProcessState)
		}
		testkit.Must(t, syscall.Kill(target*r.cmd.Process.Pid, syscall.SIGINT))
		_ = r.cmd.Wait()
		var statuses []string
		for _, row := range r.results() {
			statuses = append(statuses, row["status"])
		}
		if _, saved := r.runs(); len(saved) != 2 || !slices.Equal(statuses, []string{"interrupted", "interrupted", "pending"}) {
			t.Errorf("%d runs have saved, and they are %v", len(saved), statuses)
		}
		if left := mark.find(""); len(left) > 0 || r.cmd.ProcessState.ExitCode() != 128+int(syscall.SIGINT) {
			t.Errorf("it ended with %v, and the processes %v are left", r.cmd.ProcessState, left)
		}
	}
}

func TestASweepWhoseFolderIsRenamedStopsAndLeavesItsSuccessorAlone(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "runs")
	r, _ := sweepOf(t, dir, nil, "--seeds", "2", "--parallel", "1")
	first := &training{t: t, dir: filepath.Join(dir, "seed-1")}
	r.start().await("a run learns", func() bool { return first.latest().Updates > 0 })
	testkit.Must(t, os.Rename(dir, dir+"-old"))
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, ".lock"), nil, 0o644))
	_ = r.cmd.Wait()
	_, err := os.Stat(filepath.Join(dir, "seed-2"))
	if r.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(r.log.String(), "error: "+dir+" has been deleted or renamed") || err == nil || r.read("results.csv") != "" {
		t.Errorf("it ended with %v, and the new folder has the results %q", r.cmd.ProcessState, r.read("results.csv"))
	}
}

// watchTree returns, once a driver has ended, the peak of all that it has started and the most runs that it had at once.
func (r *training) watchTree(m mark) (peak, mostAlive int) {
	for ; alive(r.cmd.Process.Pid); time.Sleep(50 * time.Millisecond) {
		total := 0
		for _, pid := range m.find("") {
			pss := host.ReadPSS(pid)
			total += pss.Private + pss.Files + pss.Shared
		}
		peak, mostAlive = max(peak, total), max(mostAlive, len(children(r.cmd.Process.Pid)))
	}
	return peak, mostAlive
}

func TestAPopulationsWholeTreeStaysUnderTheMemoryLimit(t *testing.T) {
	t.Parallel()
	const limit = 160 << 20
	settings := alone("env=faulty", "env.fault=leak", "env.after=1", "target_return=none", "learner.unroll=10", "model.hidden=[4]",
		"steps=800", "population.size=3", "population.every=800", fmt.Sprintf("memory.limit=%dB", limit))
	r := prepare(t, t.TempDir(), settings...)
	r.cmd.Env = append(r.cmd.Environ(), host.Share{CPUs: 4}.Variable())
	mark := r.marked()
	peak, mostAlive := r.start().watchTree(mark)
	testkit.Must(t, r.cmd.Wait())
	t.Logf("the peak is %d MiB, with %d members at once", peak>>20, mostAlive)
	if peak > limit || peak < limit/4 || mostAlive != 2 {
		t.Errorf("the peak is %d MiB under a limit of %d, with %d members at once", peak>>20, limit>>20, mostAlive)
	}
}

func TestASweepsWholeTreeStaysUnderTheMemoryLimit(t *testing.T) {
	t.Parallel()
	// The limit has room for three of the four. Each env would leak 100 MiB, if nothing stopped it.
	const limit = 220 << 20
	r, mark := sweepOf(t, t.TempDir(), []string{"env.fault=leak", "env.after=1", "steps=800", fmt.Sprintf("memory.limit=%dB", limit)}, "--seeds", "4", "--json")
	var out strings.Builder
	r.cmd.Stdout = &out
	peak, mostAlive := r.start().watchTree(mark)
	testkit.Must(t, r.cmd.Wait())
	var printed struct {
		Plan struct {
			AtOnce int `json:"at_once"`
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(out.String()), &printed))
	t.Logf("the peak is %d MiB, with %d runs at once", peak>>20, mostAlive)
	if peak > limit || peak < limit/4 || mostAlive != 3 || printed.Plan.AtOnce != 3 {
		t.Errorf("the peak is %d MiB under a limit of %d, with %d runs at once where %d were planned", peak>>20, limit>>20, mostAlive, printed.Plan.AtOnce)
	}
}

func TestTextInAVariedValueStaysText(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long ", 100) + "end"
	values := []string{`it's "a" $(touch oops) ${x}`, "../../up/a,b", "two\nlines\t\x1b[2J", "=1+1", "-A1", "é日本", "Case", "case", long}
	typed := slices.Clone(values)
	typed[1] = `"` + typed[1] + `"`
	work := t.TempDir()
	r, _ := sweepOf(t, filepath.Join(work, "a", "b"), []string{"steps=10"}, "--vary", "env.cue="+strings.Join(typed, ","))
	var table strings.Builder
	r.cmd.Dir, r.cmd.Stdout = work, &table
	testkit.Must(t, r.start().cmd.Wait())

	folders := map[string]bool{}
	for i, row := range r.results() {
		if want := regexp.MustCompile(`^[=-]`).ReplaceAllString(values[i], "'$0"); row["env.cue"] != want {
			t.Errorf("the cell is %q, want %q", row["env.cue"], want)
		}
		var config struct{ Env struct{ Cue string } }
		testkit.Must(t, json.Unmarshal([]byte(r.read(row["folder"]+"/config.json")), &config))
		if config.Env.Cue != values[i] || !regexp.MustCompile(`^cue-[\w.-]{1,50}_seed-1$`).MatchString(row["folder"]) {
			t.Errorf("for %q, the run in %q has %q", values[i], row["folder"], config.Env.Cue)
		}
		folders[strings.ToLower(row["folder"])] = true
	}
	made, err := os.ReadDir(work)
	testkit.Must(t, err)
	if len(folders) != len(values) || len(made) != 1 {
		t.Errorf("the runs are in %v, and the working folder has %v", folders, made)
	}
	if rows, _, _ := strings.Cut(table.String(), "\n\n"); strings.Count(rows, "\n") != len(values) || strings.Contains(rows+r.log.String(), "\x1b") {
		t.Errorf("the table is\n%q", rows)
	}
}
