package runfolder

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/metrics"
)

// WriteSummary writes summary.json.
func (f *Folder) WriteSummary(s metrics.Summary) error { return writeJSON(f.path(summaryFile), s) }

// ReadSummary fails unless the last start of the run in dir got as far as writing one.
func ReadSummary(dir string) (s metrics.Summary, err error) {
	err = readJSON(RecordsOf(dir).Summary, &s)
	return s, err
}

func writeJSON(path string, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, append(encoded, '\n'))
}

func readJSON(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewDecoder(text.NewReader(file)).Decode(value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
