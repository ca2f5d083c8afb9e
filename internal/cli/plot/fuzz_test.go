package plot

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
)

// FuzzRun draws whatever is in the folder of a population or a sweep, in which damage is no error.
func FuzzRun(f *testing.F) {
	const lines = `{"steps":10,"return_mean":1,"info":{"a":1e30}}` + "\n" + `{"steps":30,"memory":{"planned":{"shared":1}}}` + "\n"
	const changes = `{"steps":0,"member":0,"settings":{"a":1e-9}}` + "\n" + `{"steps":20,"member":0,"from":0,"settings":{"a":1}}` + "\n"
	f.Add(lines, "step,return,length\n5,1,5\n", `env "maze" { tasks = { a = { size = 3 } } }`, "env.size,seed,folder\n3,1,member-0\n", "")
	f.Add(lines, "", "", "", changes)
	top := f.TempDir()
	files := runfolder.RecordsOf(filepath.Join(top, "member-0"))
	testkit.Must(f, os.Mkdir(filepath.Dir(files.Metrics), 0o755))
	f.Fuzz(func(t *testing.T, lines, episodes, config, results, changes string) {
		for path, text := range map[string]string{
			files.Metrics: lines, top + "/member-0/evaluations.jsonl": lines, files.Episodes: episodes, files.Config: config,
			top + "/results.csv": results, top + "/population.jsonl": changes,
		} {
			writeFile(t, path, text)
		}
		if changes == "" {
			testkit.Must(t, os.Remove(top+"/population.jsonl"))
		}
		figure, err := NewFigure(hclog.NewNullLogger(), []string{top}, Options{Axis: Steps})
		if errors.Is(err, ErrNoRun) {
			return
		}
		testkit.Must(t, err)
		render(t, figure, SVG)
	})
}
