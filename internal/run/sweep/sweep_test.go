package sweep

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/impala/impala/envs/catch"
	_ "github.com/impala/impala/envs/gymnasium"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/testkit"
)

func TestAnAxisIsCutAtTheCommasBetweenItsValues(t *testing.T) {
	for text, want := range map[string][]string{
		"k=1e-3, 3e-3 ,-1":             {"1e-3", "3e-3", "-1"},
		"k=[64,64],[128],[]":           {"[64,64]", "[128]", "[]"},
		`k={a=[1,2],b="],"}, {}`:       {`{a=[1,2],b="],"}`, "{}"},
		`k="a,b","c\",d",""`:           {`"a,b"`, `"c\",d"`, `""`},
		`k=it's,5" disk,:(,a=b,(1, 2)`: {"it's", `5" disk`, ":(", "a=b", "(1, 2)"},
	} {
		if axis, err := ParseAxis(text); err != nil || axis.Key != "k" || !slices.Equal(axis.Values, want) {
			t.Errorf("%s gives %q and the error %v, want %q", text, axis, err, want)
		}
	}
	for text, want := range map[string]string{"k": "write KEY=", "=1": "write KEY=", "k=": "missing", "k=1,,2": "missing", "k=1,": "missing", "k=[1,2": "[ of", `k=a,"b`: `" of`} {
		if _, err := ParseAxis(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives the error %v, want one with %q", text, err, want)
		}
	}
}

// FuzzAxis holds that no text is lost or made up, and that any string can be a value once it is quoted.
func FuzzAxis(f *testing.F) {
	f.Add(`k=[1,"]"],{a=1}, b`)
	f.Add("k=\"\\\\\",\n=1")
	f.Fuzz(func(t *testing.T, text string) {
		withoutSpace := func(text string) string { return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), "") }
		if axis, err := ParseAxis(text); err == nil && withoutSpace(axis.Key+"="+strings.Join(axis.Values, ",")) != withoutSpace(text) {
			t.Errorf("%q gives %q", text, axis)
		}
		quoted := strconv.Quote(text)
		if axis, err := ParseAxis("k=" + quoted + "," + quoted); err != nil || !slices.Equal(axis.Values, []string{quoted, quoted}) {
			t.Errorf("%s twice gives %q and the error %v", quoted, axis, err)
		}
	})
}

func TestNamesAreSafeAndDifferInMoreThanCase(t *testing.T) {
	pieces := []string{"a", "A", "..", "/", " ", "-", ".", "_", "é", "e\u0301", "\n", "$(x)", "*", "_seed-1", strings.Repeat("long", 80)}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range 1 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	safe := regexp.MustCompile(`^\w[\w.-]{0,142}$`)
	for range 20 {
		keys := []string{"env.kwargs." + text(), "env.kwargs." + text()}
		names, seen := newNamer(keys), map[string]bool{}
		for range 200 {
			values := []string{text(), text()}
			folder := setting{Name: names.name(values)}.folder(math.MaxInt64)
			if !safe.MatchString(folder) || strings.Contains(folder, "..") || seen[strings.ToLower(folder)] {
				t.Fatalf("%q with %q gets the folder %q", keys, values, folder)
			}
			seen[strings.ToLower(folder)] = true
		}
	}
}

// gridOf expands a config's text with some axes.
func gridOf(t *testing.T, text string, seeds int, axes ...string) *Grid {
	t.Helper()
	r := Request{Experiment: NewExperiment(config.Source{Name: "a.hcl", Text: []byte(text)}, nil), Seeds: seeds}
	for _, text := range axes {
		axis, err := ParseAxis(text)
		testkit.Must(t, err)
		r.Axes = append(r.Axes, axis)
	}
	g, err := r.Expand()
	testkit.Must(t, err)
	return g
}

func claim(t *testing.T, dir string, g *Grid) *Sweep {
	t.Helper()
	s, err := Open(dir, g, true)
	testkit.Must(t, err)
	testkit.Must(t, s.Claim(1))
	testkit.Must(t, s.Close())
	return s
}

const catch = `env "catch" {}` + "\n"

func TestAResumeKnowsItsRunsHoweverTheyAreWritten(t *testing.T) {
	dir := t.TempDir()
	claim(t, dir, gridOf(t, catch+"steps = 1000", 1, "optimizer.learning_rate=1e-3", "model.hidden=[8,8]"))
	edited := "\uFEFF# a note\r\nsteps = 1e3\r\nmemory { limit = \"1GiB\" }\r\n" + catch
	s := claim(t, dir, gridOf(t, edited, 0, "model.hidden=[8, 8]", "seed=7,1", "optimizer.learning_rate=0.01,0.001"))
	var folders []string
	for _, n := range s.Unfinished() {
		folders = append(folders, s.Result(n).Folder)
	}
	want := []string{
		"learning_rate-0.01_hidden-8-8_seed-7", "learning_rate-1e-3_hidden-8-8_seed-7",
		"learning_rate-0.01_hidden-8-8_seed-1", "learning_rate-1e-3_hidden-8-8_seed-1",
	}
	if !slices.Equal(folders, want) || len(s.Runs) != len(want) {
		t.Errorf("the sweep has %d runs, and is to train %q", len(s.Runs), folders)
	}
}

func TestASettingThatWasLeftToBeChosenIsNotTheSameAsItsFixedDefault(t *testing.T) {
	dir := t.TempDir()
	claim(t, dir, gridOf(t, catch, 1))
	_, err := Open(dir, gridOf(t, catch+"learner { unroll = 20 }", 1), true)
	if want := "learner.unroll was left out and is now 20"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

func TestTasksShareAFolderThatASweepCannot(t *testing.T) {
	dir, g := t.TempDir(), gridOf(t, catch, 2)
	open := func() *Sweep {
		s, err := Open(dir, g, true)
		testkit.Must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
	first, second := open(), open()
	testkit.Must(t, first.Join(1))
	testkit.Must(t, second.Join(1))
	if err := open().Claim(1); !strings.Contains(fmt.Sprint(err), "in use by another sweep") {
		t.Errorf("beside the tasks, a sweep gets the error %v", err)
	}
	testkit.Must(t, first.Refuse(0, os.ErrPermission))
	testkit.Must(t, second.Refuse(1, os.ErrPermission))
	if rows := readResults(t, dir); rows[1][3] != "failed" || rows[2][3] != "failed" {
		t.Errorf("the results lack what one of the tasks has done: %q", rows)
	}
}

func readResults(t *testing.T, dir string) [][]string {
	file, err := os.Open(filepath.Join(dir, ResultsFile))
	testkit.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testkit.Must(t, err)
	return rows
}

func TestResultsHaveTheSummariesFiguresAndGroupsOnlyThoseOfFinishedRuns(t *testing.T) {
	dir, g := t.TempDir(), gridOf(t, `env "gymnasium" { id = "A-v0" }`, 4, `env.kwargs.x=-1,"-1"`)
	s := claim(t, dir, g)
	for seed, summary := range []string{
		`{"status": "done", "steps": 10, "return_mean": 1, "info": {"won": 0.5}, "evaluation": {"return_ci95": [1, 3], "returns": [1, 3], "info": {"won": 1}}}`,
		`{"status": "target", "steps": 20000000, "return_mean": 4}`,
		`{"status": "interrupted", "steps": 5, "return_mean": 100}`,
		`{"status": "do`,
	} {
		folder := filepath.Join(dir, s.Runs[seed].Folder)
		testkit.Must(t, os.Mkdir(folder, 0o755))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, "summary.json"), []byte(summary), 0o644))
	}
	s = claim(t, dir, g)
	var got []string
	for _, row := range readResults(t, dir)[:6] {
		got = append(got, strings.Join(slices.Delete(row, 5, 6), "|"))
	}
	want := []string{
		"env.kwargs.x|seed|steps|return_mean|status|evaluation.info.won|evaluation.return_ci95.high|evaluation.return_ci95.low|info.won",
		"-1|1|10|1|done|1|3|1|0.5", "-1|2|20000000|4|target||||", "-1|3|5|100|interrupted||||", "-1|4|||failed||||", `"-1"|1|||pending||||`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rows are\n%s", strings.Join(got, "\n"))
	}
	group := s.Groups()[0]
	// Two values are each half their distance from their mean, so their sample's variance is half its square.
	if e := group.Figures[ReturnFigure]; group.Finished != 2 || group.Runs != 4 || e.Mean != 2.5 || math.Abs(*e.Std-math.Sqrt(4.5)) > 1e-12 {
		t.Errorf("the group is %+v", group)
	}
}
