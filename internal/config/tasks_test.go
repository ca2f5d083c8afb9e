package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func TestOnlyATasksPathFromTheFileIsReadFromItsFolder(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "here"), 0o755))
	source := Source{Name: filepath.Join(dir, "run.hcl"), Text: []byte(`env "foreign" { tasks = { a = { path = "here" }, ab = { path = "here" } } }`)}
	for override, want := range map[string]string{
		"seed=1":                    "DIR/here DIR/here",
		"env.tasks.a.args.x=1":      "DIR/here DIR/here",
		"env.tasks.a.path=here":     "here DIR/here",
		" env.tasks.a.path = here":  "here DIR/here",
		"env.tasks.ab={path=here}":  "DIR/here here",
		"env.tasks.c.path=here":     "DIR/here DIR/here here",
		"env.tasks={b={path=here}}": "here",
	} {
		c, err := Load(source, []string{override})
		testkit.Must(t, err)
		var paths []string
		for _, task := range c.Env.Tasks() {
			paths = append(paths, task.Settings.(*foreign).Path)
		}
		if got := strings.ReplaceAll(strings.Join(paths, " "), dir, "DIR"); got != want {
			t.Errorf("with %s the paths are %s, want %s", override, got, want)
		}
	}
}

func TestOnlyAnEvaluationsPathFromTheFileIsReadFromItsFolder(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "here"), 0o755))
	source := Source{Name: filepath.Join(dir, "run.hcl"), Text: []byte("env \"foreign\" {}\nevaluation { env = { path = \"here\" } }")}
	for override, want := range map[string]string{"seed=1": dir + "/here", "evaluation.env.path=here": "here", "evaluation.env.tasks.a.path=here": "here"} {
		c, err := Load(source, []string{"env.tasks={a={}}", override})
		testkit.Must(t, err)
		env, _ := c.evaluatedEnv()
		if got := env.Tasks()[0].Settings.(*foreign).Path; got != want {
			t.Errorf("with %s the path is %s, want %s", override, got, want)
		}
	}
}
