package plot

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/testkit"
)

// writeRun makes a run's folder, with a line of metrics for each return, 100 steps and 2 seconds apart.
func writeRun(t *testing.T, dir, config string, returns ...any) string {
	t.Helper()
	var lines strings.Builder
	for i, r := range returns {
		fmt.Fprintf(&lines, `{"seconds":%d,"steps":%d,"frames":%d,"return_mean":%v,"frames_per_second":200,`+
			`"memory":{"planned":{"learner":3145728},"actual":{"learner":1048576,"shared":1048576}}}`+"\n", 2*(i+1), 100*(i+1), 400*(i+1), r)
	}
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "config.hcl"), []byte(config), 0o644))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "metrics.jsonl"), []byte(lines.String()), 0o644))
	return dir
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o644))
}

func figureOf(t *testing.T, o Options, dirs ...string) *Figure {
	t.Helper()
	o.Axis = cmp.Or(o.Axis, Steps)
	f, err := NewFigure(hclog.NewNullLogger(), dirs, o)
	testkit.Must(t, err)
	return f
}

// numbersIn returns the rows of a figure's CSV, without the header.
func numbersIn(t *testing.T, f *Figure) []string {
	t.Helper()
	table, err := f.CSV()
	testkit.Must(t, err)
	return strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSeedsOfDifferentLengthsBecomeALineAndABand(t *testing.T) {
	top := t.TempDir()
	writeRun(t, top+"/a", "seed = 1\nenv \"catch\" {}\ncluster { listen = \":1\" }", "null", 1, 2, 3)
	writeRun(t, top+"/b", "seed = 2\nenv \"catch\" {}\ncluster { listen = \":2\" }\nmetrics { every = \"1s\" }", 4, 5, 10)
	f := figureOf(t, Options{Axis: Frames, Metrics: []string{meanReturn}}, top, top+"/a") // One run is named twice.
	expect(t, numbersIn(t, f),
		"catch,return_mean,catch,400,4,4,4,1",
		"catch,return_mean,catch,800,3,1,5,2",
		"catch,return_mean,catch,1200,6,2,10,2",
		"catch,return_mean,catch,1600,3,3,3,1")
	expect(t, f.Results(), "catch: 2 runs, last return 6.5 (3 to 10)")

	var log strings.Builder
	warnOfThinEnds(hclog.New(&hclog.LoggerOptions{Output: &log}), f.panels)
	if !strings.Contains(log.String(), "runs=2 at_the_end=1") {
		t.Errorf("the warning is %q", &log)
	}
}

func TestAnyNumberOfTheMetricsOrTheEvaluationsCanBePlotted(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := writeRun(t, "a", `env "maze" {}`)
	writeFile(t, "a/metrics.jsonl", `{"steps":100,"seconds":1,"info":{"goal.reached/x":0.25},"tasks":{"a.b":{"return_mean":null}}}
{"steps":300,"seconds":5,"evaluation":{"steps":200,"info":{"is_success":0.75}},"info":{"goal.reached/x":0.5},"tasks":{"a.b":{"return_mean":7}}}
`)
	writeFile(t, "a/evaluations.jsonl", `{"steps":200,"returns":[1,2],"info":{"is_success":0.75}}`+"\n"+`{"steps":400,"info":{"is_success":1}}`+"\n")
	metrics := []string{"info.goal.reached/x", "tasks.a.b.return_mean", "evaluation.info.is_success"}
	expect(t, numbersIn(t, figureOf(t, Options{Metrics: metrics}, dir)),
		"maze,info.goal.reached/x,a,100,0.25,0.25,0.25,1",
		"maze,info.goal.reached/x,a,300,0.5,0.5,0.5,1",
		"maze,tasks.a.b.return_mean,a,300,7,7,7,1",
		"maze,evaluation.info.is_success,a,200,0.75,0.75,0.75,1",
		"maze,evaluation.info.is_success,a,400,1,1,1,1")
	// An evaluation's time follows from its steps, as far as the metrics go.
	expect(t, numbersIn(t, figureOf(t, Options{Axis: Seconds, Metrics: metrics[2:]}, dir)), "maze,evaluation.info.is_success,a,3,0.75,0.75,0.75,1")

	_, err := NewFigure(hclog.NewNullLogger(), []string{dir}, Options{Axis: Steps, Metrics: []string{"is_success"}})
	if err == nil || !strings.Contains(err.Error(), `did you mean "evaluation.info.is_success"?`) || !strings.Contains(err.Error(), "info.goal.reached/x, seconds") {
		t.Errorf("the error for an unknown metric is %v", err)
	}
}

func TestEvaluationsThatLieAFewStepsApartAreOnePoint(t *testing.T) {
	top := t.TempDir()
	for seed := range 5 {
		dir := writeRun(t, fmt.Sprint(top, "/", seed), fmt.Sprintf("seed = %d\nsteps = 1", seed), 0)
		var lines string
		for i := 1; i <= 4; i++ {
			lines += fmt.Sprintf(`{"steps":%d,"return_mean":%d}`+"\n", 25_000*i+37*seed*i, seed*i)
		}
		writeFile(t, dir+"/evaluations.jsonl", lines)
	}
	summaries := figureOf(t, Options{Metrics: []string{"evaluation.return_mean"}}, top).panels[0].lines[0].summaries
	if len(summaries) != 4 || slices.ContainsFunc(summaries, func(s summary) bool { return s.runs != 5 || s.iqm != 2*math.Floor(s.x/25_000) }) {
		t.Errorf("the points are %v", summaries)
	}
}

func TestEachEnvHasItsOwnPanels(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, env := range []string{`"gymnasium" { id = "Hopper-v5" }`, `"atari" { game = "pong" }`} {
		for _, lag := range []int{0, 1} {
			config := fmt.Sprintf("env %s\nlearner { lag = %d }\nmodel { hidden = [%d] }\ntarget_return = %[3]d", env, lag, 64+i)
			writeRun(t, fmt.Sprint(i, lag), config, 1000*i+lag)
		}
	}
	for _, metrics := range [][]string{nil, {meanReturn}} {
		f := figureOf(t, Options{Metrics: metrics}, ".")
		var got []string
		for _, p := range f.panels {
			for _, l := range p.lines {
				if l.metric == meanReturn {
					got = append(got, fmt.Sprint(strings.TrimPrefix(p.title, "Return in "), ": ", l.series.label, " in colour ", l.series.index, " at ", l.last().y))
				}
			}
		}
		expect(t, got,
			"Hopper-v5: learner.lag=0 in colour 0 at 0", "Hopper-v5: learner.lag=1 in colour 1 at 1",
			"atari pong: learner.lag=0 in colour 0 at 1000", "atari pong: learner.lag=1 in colour 1 at 1001")
	}
}

func TestTheReturnFollowsEachEpisode(t *testing.T) {
	dir := writeRun(t, t.TempDir(), "", "null", 149.5)
	rows := "step,return,length\n"
	for i := range 200 {
		rows += fmt.Sprintf("%d,%d,1\n", i+1, i)
	}
	testkit.Must(t, os.WriteFile(dir+"/episodes.csv", []byte(rows+"200,99999,1"), 0o644)) // The last row is still being written.
	got := figureOf(t, Options{Axis: Seconds}, dir).groups[0].runs[0].curves[meanReturn]
	for step, want := range map[float64]float64{1: 0, 50: 24.5, 150: 99.5, 200: 149.5} {
		if y, _ := got.at(step / 50); math.Abs(y-want) > 1e-6 {
			t.Errorf("the mean at step %v is %v, want %v", step, y, want)
		}
	}
}

func TestALongCurveKeepsItsShapeItsPeakAndItsEnd(t *testing.T) {
	const n = 300_000
	ramp, spike := downsampler{}, downsampler{keepMax: true}
	for i := range n + 1 {
		x := float64(i)
		ramp.add(point{x: x, y: 3 * x})
		if i == 12345 {
			spike.add(point{x: x, y: 9})
		} else {
			spike.add(point{x: x})
		}
	}
	c := ramp.curve()
	if len(c) > maxPoints || len(c) < maxPoints/2 || c[len(c)-1] != (point{x: n, y: 3 * n}) {
		t.Errorf("%d points, which end at %v", len(c), c[len(c)-1])
	}
	for _, p := range c {
		if math.Abs(p.y-3*p.x) > 1e-3 {
			t.Fatalf("%v is off the line", p)
		}
	}
	if !slices.ContainsFunc(summarize([]curve{spike.curve()}), func(s summary) bool { return s.high == 9 }) {
		t.Error("the peak is lost")
	}
}
