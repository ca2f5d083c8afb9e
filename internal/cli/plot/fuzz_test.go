package plot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
)

// FuzzRun reads a run's records, in which damage is no error.
func FuzzRun(f *testing.F) {
	f.Add("{\"steps\":10,\"return_mean\":1}\n{\"steps\":30,\"memory\":{}}\n", "step,return,length\n5,1,5\n", "env \"maze\" { size = 3 }")
	files := runfolder.RecordsOf(f.TempDir())
	f.Fuzz(func(t *testing.T, lines, episodes, config string) {
		for path, text := range map[string]string{files.Metrics: lines, files.Episodes: episodes, files.Config: config} {
			testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
		}
		_, err := readRun(hclog.NewNullLogger(), filepath.Dir(files.Metrics), Steps)
		testkit.Must(t, err)
	})
}
