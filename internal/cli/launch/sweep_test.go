package launch_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// gateSweep gives each run a gate of its own, and an actor beside its learner.
func gateSweep(scheduler string, gates ...string) []string {
	return []string{
		"sweep", scheduler, "-c", "gate.hcl", "--set", "cluster.listen=none", "--set", "actors.count=1", "--set", "actors.max_restarts=0",
		"--cpus", "1", "--vary", "env.file=" + strings.Join(gates, ","),
	}
}

// sweepResults returns the gate and the status of each run in a sweep's results.csv, and their folders.
func sweepResults(t *testing.T, dir string) (outcomes, folders []string) {
	rows, err := csv.NewReader(strings.NewReader(read(dir, "results.csv"))).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows[1:] {
		outcomes, folders = append(outcomes, row[0]+": "+row[4]), append(folders, filepath.Join(dir, row[5]))
	}
	return outcomes, folders
}

func expectOutcomes(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got, _ := sweepResults(t, dir); !slices.Equal(got, want) {
		t.Fatalf("the results are %q, want %q", got, want)
	}
}

func sweepArray(t *testing.T) {
	c := startSlurm(t, 2)
	const endsTheInput = "a\nSWEEP\ntouch oops\n#SBATCH hetjob"
	out := c.path(awkward + " sweep")
	args := append(gateSweep("slurm", awkward, "broken", endsTheInput), "--out", out, "--time", "1h", "--resume")
	write(t, c.path(awkward), "open")
	write(t, c.path("broken"), "broken")
	c.run("impala", args...)
	id := strings.TrimSpace(read(out, "job.id"))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(read(out, "slurm-0.log"), read(out, "slurm-1.log"), read(out, "slurm-2.log"))
		}
	})
	c.refuses("is still in the queue", "impala", args...)
	c.refuses("is still in the queue", "impala", slices.Concat([]string{"sweep"}, gateSweep("", awkward)[2:], []string{"--out", out, "--resume"})...)

	// The last task, whose id is the array's, is requeued before its time limit.
	_, folders := sweepResults(t, out)
	last := job{cluster: c, id: id + "_2", folder: folders[2]}
	last.awaitProgress()
	c.run("scontrol", "update", "JobId="+last.id, "TimeLimit=2")
	saved := last.awaitRequeue()
	write(t, c.path(endsTheInput), "open")
	c.run("scontrol", "update", "JobId="+last.id, "TimeLimit=60")
	awaitEnd := func() { await(t, "the array's end", func() bool { return c.run("squeue", "--noheader") == "" }) }
	awaitEnd()
	expectOutcomes(t, out, awkward+": target", "broken: failed", endsTheInput+": target")
	if log := read(last.folder, "train.log"); !strings.Contains(log, fmt.Sprintf("step-%d.safetensors", saved)) || last.field("Restarts") != "1" {
		t.Errorf("the task has not gone on from the step %d:\n%s", saved, log)
	}

	write(t, c.path("broken"), "open")
	c.run("impala", args...)
	if script := read(out, "job.sbatch"); !strings.Contains(script, "\n#SBATCH --array=1\n") {
		t.Errorf("the second array is not of the failed run alone:\n%s", script)
	}
	awaitEnd()
	expectOutcomes(t, out, awkward+": target", "broken: target", endsTheInput+": target")
	if said := c.run("impala", args...); !strings.Contains(said, "nothing to submit") {
		t.Errorf("for a finished sweep it says %q", said)
	}
	if _, err := os.Stat(c.path("oops")); err == nil {
		t.Error("the shell ran a part of a value")
	}
}

// sweep has the server accept a sweep's Job, and runs the commands of its pods side by side.
func (s server) sweep() {
	t := s.t
	const unprintable = "\u0085\x7f\ufffe\U0001F600 $(INDEX)"
	gates := []string{gateFile, "x" + unprintable}
	write(t, s.path("sweep.yaml"), s.run("impala", append(gateSweep("kubernetes", gates...), "--name", "grid", "--namespace", "lab")...))
	s.run(s.kubectl(), "apply", "--validate=strict", "--warnings-as-errors", "--filename=sweep.yaml")
	got := []string{s.get("job/grid-runs", ".spec.completionMode"), s.get("job/grid-runs", ".spec.completions"), s.get("pvc/grid-folder", ".spec.accessModes[0]")}
	if want := []string{"Indexed", "2", "ReadWriteMany"}; !slices.Equal(got, want) {
		t.Errorf("the Job and its volume have %q, want %q", got, want)
	}

	root, args := s.stage("grid-runs")
	var pods []func() error
	for index, gate := range gates {
		write(t, s.path(gate), "open")
		own := slices.Clone(args)
		own[slices.Index(args, "$(INDEX)")] = fmt.Sprint(index)
		pods = append(pods, s.serve("impala", own...).Wait)
	}
	for _, wait := range pods {
		testkit.Must(t, wait())
	}
	expectOutcomes(t, root+"/data/sweep", gates[0]+": target", gates[1]+": target")
}
