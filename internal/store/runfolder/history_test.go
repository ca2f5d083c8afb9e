package runfolder

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/metrics/tfevents"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/testkit"
)

// resumed returns a file of a run as a resume from a step leaves it, and what that has set aside of it.
func resumed(t testing.TB, name, text string, step int64) (kept, aside string, f *Folder) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	f, err := Open(dir, true)
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Begin(Config{}, step, nil))
	after, err := os.ReadFile(filepath.Join(dir, name))
	testkit.Must(t, err)
	rest, _ := os.ReadFile(filepath.Join(dir, asideDir, "1-"+name))
	return string(after), string(rest), f
}

func TestAResumeKeepsEveryWholeLineOfAFileThatWasSavedAgain(t *testing.T) {
	const rows, later = "step,return,length\n10,1.5,10\n20,-2,10\n", "30,3,10\n"
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(rows + later))
	testkit.Must(t, err)
	const quoted = `"step","return","length"` + "\n" + `"10","1.5","10"` + "\n"
	damaged := strings.Replace(rows, "20,", "99999999,"+strings.Repeat("\x00", 2*maxLineBytes)+"\n20,", 1)
	for name, c := range map[string]struct {
		text, kept, aside string
		damaged           int
	}{
		"clean":        {rows + later, rows, later, 0},
		"CRLF":         {crlf(rows + later), crlf(rows), crlf(later), 0},
		"a BOM":        {"\ufeff" + rows + later, rows, later, 0},
		"UTF-16":       {utf16, crlf(rows), crlf(later), 0},
		"no last end":  {strings.TrimSpace(rows), rows, "", 0},
		"blank lines":  {strings.Replace(rows, "\n", "\n\n", 2), strings.Replace(rows, "\n", "\n\n", 2), "", 0},
		"quoted":       {quoted + later, quoted, later, 0},
		"more columns": {rows + "21,4,1.0,note\n" + later, rows + "21,4,1.0,note\n", later, 0},
		"torn":         {rows + "21,4", rows, "21,4", 0},
		"damaged":      {damaged + later, damaged, later, 1},
		"out of order": {"step,return,length\n900,1,1\n20,1,1\n", "step,return,length\n900,1,1\n20,1,1\n", "", 0},
	} {
		if kept, aside, f := resumed(t, episodesFile, c.text, 25); kept != c.kept || aside != c.aside || f.Damaged[episodesFile] != c.damaged {
			t.Errorf("%s: it keeps %.200q, sets aside %.200q, and finds damaged %v", name, kept, aside, f.Damaged)
		}
	}

	const lines = "{\"steps\":10}\r\n{\"steps\":1\n{\"unix_time\": 5, \"steps\": 20}\n"
	if kept, aside, _ := resumed(t, metricsFile, "\ufeff"+lines+`{"steps":30}`+"\n", 25); kept != lines || aside != `{"steps":30}`+"\n" {
		t.Errorf("of the metrics it keeps %q, and sets aside %q", kept, aside)
	}
}

// longRun makes a folder with so many lines of metrics, and with their events or without.
func longRun(t testing.TB, lines int64, events bool) string {
	f, err := Open(t.TempDir(), false)
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Begin(Config{}, -1, nil))
	file, mean := bufio.NewWriter(f.Metrics), new(1.0/3)
	for step := range lines {
		l := metrics.Line{Steps: step, ReturnMean: mean, LengthMean: mean, LearningRate: mean, ValueMean: mean, Entropy: mean, PolicyLoss: mean,
			BaselineLoss: mean, EntropyLoss: mean, GradientNorm: mean, PolicyLag: mean, Bottleneck: new(metrics.Envs), Memory: &guard.Account{}}
		testkit.Must(t, json.NewEncoder(file).Encode(l))
		if events {
			testkit.Must(t, f.Events.Write(l))
		}
	}
	testkit.Must(t, file.Flush())
	return f.Dir
}

func resume(t testing.TB, dir string, step int64) (newEvents int) {
	f, err := Open(dir, true)
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Begin(Config{}, step, nil))
	written, err := os.ReadFile(f.events.Name())
	testkit.Must(t, err)
	tfevents.EachStep(bytes.NewReader(written), func(int64, int64) bool { newEvents++; return true })
	return newEvents - 2 // which every file starts with
}

func TestAResumeDecodesLittleOfALongHistory(t *testing.T) {
	const lines = 3 * maxSamples
	if n := resume(t, longRun(t, lines, true), lines-10); n != 1 {
		t.Errorf("it has written %d events again", n)
	}
	if n := resume(t, longRun(t, lines, false), lines); n < maxSamples/2 || n > maxSamples+1 {
		t.Errorf("for events that were deleted it has written %d", n)
	}
}

// BenchmarkResume has two weeks of metrics.
func BenchmarkResume(b *testing.B) {
	const lines = 250_000
	for name, events := range map[string]bool{"with events": true, "without": false} {
		b.Run(name, func(b *testing.B) {
			dir := longRun(b, lines, events)
			for b.Loop() {
				resume(b, dir, lines-100)
			}
		})
	}
}

// FuzzResume loses no byte of a history, and leaves it so that a second resume changes nothing.
func FuzzResume(f *testing.F) {
	f.Add("step,return,length\r\n10,1.5,10\n\"20\",-2,10\n30,3", "{\"steps\":10}\n{\"steps\": 30,\"entropy\":1}\n{", int64(25))
	f.Fuzz(func(t *testing.T, episodes, lines string, step int64) {
		step = max(step, -1) % (1 << 60)
		for name, text := range map[string]string{episodesFile: episodes, metricsFile: lines} {
			kept, aside, _ := resumed(t, name, "\n"+text, step) // so that it has no byte-order mark
			if all := kept + aside; !strings.HasSuffix(all, "\n"+text) && all != "\n"+text+"\n" {
				t.Errorf("%q becomes %q and %q", text, kept, aside)
			}
			if again, more, _ := resumed(t, name, kept, step); again != kept || more != "" {
				t.Errorf("%q becomes %q and %q", kept, again, more)
			}
		}
	})
}
