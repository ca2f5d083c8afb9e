package plot

import (
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/testkit"
)

// FuzzRun draws whatever is in the folder of a population or a sweep, in which damage is no error.
func FuzzRun(f *testing.F) {
	const lines = `{"steps":10,"return_mean":1,"info":{"a":1e30}}` + "\n" + `{"steps":30,"memory":{"planned":{"shared":1}}}` + "\n"
	const changes = `{"steps":0,"member":0,"settings":{"a":1e-9}}` + "\n" + `{"steps":20,"member":0,"from":1,"settings":{"a":1}}` + "\n"
	f.Add(lines, "step,return,length\n5,1,5\n", `env "maze" { tasks = { a = { size = 3 } } }`, "env.size,seed,folder\n3,1,member-0\n", "")
	f.Add(lines, "", "", "", changes)
	f.Fuzz(func(t *testing.T, lines, episodes, config, results, changes string) {
		top := t.TempDir()
		for _, member := range []string{"/member-0", "/member-1"} {
			dir := writeRun(t, top+member, config)
			writeFile(t, dir+"/metrics.jsonl", lines)
			writeFile(t, dir+"/evaluations.jsonl", lines)
			writeFile(t, dir+"/episodes.csv", episodes)
		}
		writeFile(t, top+"/results.csv", results)
		if changes != "" {
			for _, name := range []string{"/config.hcl", "/population.json", "/population.jsonl"} {
				writeFile(t, top+name, changes)
			}
		}
		figure, err := NewFigure(hclog.NewNullLogger(), []string{top}, Options{Axis: Steps})
		if errors.Is(err, ErrNoRun) {
			return
		}
		testkit.Must(t, err)
		render(t, figure, SVG)
	})
}
