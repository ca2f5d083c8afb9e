package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// program is the path of a binary.
type program string

func build(b *testing.B) program {
	path := filepath.Join(b.TempDir(), "impala")
	cmd := exec.Command("go", "build", "-o", path, "../cmd/impala")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	testkit.Must(b, cmd.Run())
	return program(path)
}

// process is the program at work.
type process struct {
	*exec.Cmd
	b   *testing.B
	log strings.Builder
}

func (p program) start(b *testing.B, args ...string) *process {
	r := &process{Cmd: exec.CommandContext(b.Context(), string(p), args...), b: b}
	r.Stderr = &r.log
	testkit.Must(b, r.Start())
	return r
}

func (r *process) wait() {
	if err := r.Wait(); err != nil {
		r.b.Fatalf("%v\n%s", err, &r.log)
	}
}

// training is a learner with its folder.
type training struct {
	*process
	dir string
}

func configured(command, config string, settings []string) []string {
	args := []string{command, "-c", config}
	for _, s := range settings {
		args = append(args, "--set", s)
	}
	return args
}

func (p program) train(b *testing.B, config string, settings ...string) training {
	dir := b.TempDir()
	return training{process: p.start(b, append(configured("train", config, settings), "--out", dir)...), dir: dir}
}

// lines waits for the run's end, and returns its metrics.
func (r training) lines() (lines []metrics.Line) {
	r.wait()
	text, err := os.ReadFile(filepath.Join(r.dir, "metrics.jsonl"))
	testkit.Must(r.b, err)
	for line := range strings.Lines(string(text)) {
		lines = append(lines, metrics.Line{})
		testkit.Must(r.b, json.Unmarshal([]byte(line), &lines[len(lines)-1]))
	}
	return lines
}

// last is the last of lines, whose rate is that of the whole run.
func (r training) last() metrics.Line {
	lines := r.lines()
	return lines[len(lines)-1]
}

// figures collects the values of some rounds.
type figures map[string][]float64

func (f figures) note(name string, value float64) { f[name] = append(f[name], value) }

// report gives the medians as metrics, and logs all values.
func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, values := range f {
		b.ReportMetric(median(values), name)
		b.Logf("%s: %.3f", name, values)
	}
}
