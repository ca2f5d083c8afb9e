package plot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/text"
)

// eachLine visits each line of a JSON Lines file, and warns of the damaged ones. A last line with no newline is
// still being written, and is not damaged. A file that has not been made yet has no lines.
func eachLine[T any](log hclog.Logger, path string, visit func(T)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var unterminated bool
	lines := bufio.NewScanner(text.NewReader(file))
	lines.Buffer(nil, 16<<20) // A crash can leave a long stretch of zeros.
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		unterminated = advance > 0 && data[advance-1] != '\n'
		return advance, line, err
	})
	damaged := 0
	for lines.Scan() {
		var line T
		if json.Unmarshal(lines.Bytes(), &line) == nil {
			visit(line)
		} else if !unterminated && len(bytes.TrimSpace(lines.Bytes())) > 0 {
			damaged++
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if damaged > 0 {
		log.Warn("some lines of "+filepath.Base(path)+" are damaged, and are left out", "lines", damaged)
	}
	return nil
}

// numbers are those of a JSON object, by dotted keys such as "info.is_success". A null is a NaN.
type numbers map[string]float64

func numbersOf(object map[string]any) numbers {
	n := make(numbers, len(object))
	n.add("", object)
	return n
}

func (n numbers) add(prefix string, object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case float64:
			n[prefix+key] = value
		case nil:
			n[prefix+key] = math.NaN()
		case map[string]any:
			n.add(prefix+key+".", value)
		}
	}
}
