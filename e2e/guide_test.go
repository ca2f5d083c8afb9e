package e2e

import (
	"encoding/csv"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

var wholeGuide = flag.Bool("guide.whole", false, "train for all the steps that docs/experiment.md has")

func fenced(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// The commands are the page's own. Only the config's steps are fewer.
func TestTheGuideLeadsFromAnEnvToAPDF(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(path...))
		testkit.Must(t, err)
		return string(text)
	}
	testkit.Must(t, os.CopyFS(dir, os.DirFS("../examples/experiment")))
	page, config := read("../docs/experiment.md"), read(dir, "rooms.hcl")
	if shown := fenced(page, "hcl"); !slices.Equal(shown, []string{config}) {
		t.Errorf("the page shows another config than the example has: %s", shown)
	}
	if !*wholeGuide {
		config = regexp.MustCompile(`(?m)^steps = .*`).ReplaceAllString(config, "steps = 200")
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "rooms.hcl"), []byte(config), 0o644))
	}

	shell := exec.CommandContext(t.Context(), "sh", "-exc", strings.Join(fenced(page, "sh"), ""))
	shell.Dir = dir
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(testkit.Python(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}

	results, err := csv.NewReader(strings.NewReader(read(dir, "runs/levels/results.csv"))).ReadAll()
	testkit.Must(t, err)
	heldOut := slices.Index(results[0], "evaluation.info.is_success")
	if len(results) != 1+3*5 || heldOut < 0 || slices.ContainsFunc(results, func(row []string) bool { return row[heldOut] == "" }) {
		t.Errorf("the results are %q", results)
	}
	for _, levels := range []string{"2", "8", "32"} {
		if line := regexp.MustCompile(`(?m),evaluation\.info\.is_success,levels=` + levels + `,.*,5$`); !line.MatchString(read(dir, "figure.csv")) {
			t.Errorf("the figure lacks %v:\n%s", line, read(dir, "figure.csv"))
		}
	}
	if !strings.HasPrefix(read(dir, "figure.pdf"), "%PDF-") {
		t.Error("the figure is no PDF")
	}
}
