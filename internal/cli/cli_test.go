package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/testkit"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	call := regexp.MustCompile(`impala ([^#|>)\n]*)`)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, match := range call.FindAllStringSubmatch(cmd.Example, -1) {
			called, rest, err := rootCommand(nil).Find(strings.Fields(match[1]))
			if err == nil {
				err = called.ParseFlags(rest)
			}
			if err == nil {
				err = called.ValidateArgs(called.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", match[0], err)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand(nil))
}

func TestAFileThatIsTooLargeIsNotParsed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.hcl")
	for text, want := range map[string]string{strings.Repeat("#", 1<<20+1): "over 1 MiB", strings.Repeat("a = [\n", 31_000): "over 120000 words"} {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
		if _, err := readConfig(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
