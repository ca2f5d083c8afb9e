package runfolder

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/base/text"
	"github.com/impala/impala/internal/metrics"
)

// maxSamples is how many lines of metrics are decoded of a long history. TensorBoard shows half as many.
const maxSamples = 2000

// maxLineBytes is far more than any record has.
const maxLineBytes = 1 << 20

// history is a file with a line for each record, in the order of their steps. Others may have saved it again or damaged it.
type history struct {
	name string
	// stepOf is not given the line's end. The header's step is −1.
	stepOf func(line []byte) (step int64, whole bool)
}

var (
	metricsHistory  = history{name: metricsFile, stepOf: stepOfLine}
	episodesHistory = history{name: episodesFile, stepOf: stepOfRow}
)

// stepOfLine decodes only the step, since a long run has hundreds of megabytes of these.
func stepOfLine(line []byte) (int64, bool) {
	_, rest, _ := bytes.Cut(line, []byte(`"steps":`))
	end := bytes.IndexAny(rest, ",}")
	if end < 0 || line[0] != '{' || line[len(line)-1] != '}' {
		return 0, false
	}
	step, err := strconv.ParseUint(string(bytes.TrimSpace(rest[:end])), 10, 63)
	return int64(step), err == nil
}

func stepOfRow(row []byte) (int64, bool) {
	if bytes.HasPrefix(bytes.TrimLeft(row, `"`), []byte("step")) {
		return -1, true
	}
	cell, rest, _ := bytes.Cut(row, []byte(","))
	step, err := strconv.ParseUint(string(bytes.Trim(cell, `" `)), 10, 63)
	return int64(step), err == nil && bytes.IndexByte(rest, ',') >= 0
}

// eachLine visits each line without its end, with where in the file it starts and where the next does. One that is too
// long to be a record is given as empty.
func eachLine(file io.Reader, visit func(line []byte, start, end int64)) error {
	var start, end int64
	for r := bufio.NewReaderSize(file, maxLineBytes); ; {
		line, err := r.ReadSlice('\n')
		end += int64(len(line))
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if end-start > int64(len(line)) {
			line = nil
		}
		if end > start {
			visit(bytes.TrimSpace(line), start, end)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start = end
	}
}

// extent is where some steps lie in a history.
type extent struct {
	start, end int64 // of the first and the last whole line that has one
	size       int64 // of the file
	damaged    int   // lines before the end
}

func (h history) extentOf(file *os.File, first, last int64) (e extent, err error) {
	damaged := 0
	err = eachLine(io.NewSectionReader(file, 0, 1<<62), func(line []byte, start, end int64) {
		e.size = end
		switch step, whole := h.stepOf(line); {
		case !whole && end-start > int64(len("\r\n")):
			damaged++
		case whole && step < first:
			e.start, e.end = end, end
		case whole && step <= last:
			e.end, e.damaged = end, damaged
		}
	})
	return e, err
}

// openHistory opens one for appending, as UTF-8.
func (f *Folder) openHistory(h history) (*os.File, error) {
	if err := reencode(f.path(h.name)); err != nil {
		return nil, err
	}
	return os.OpenFile(f.path(h.name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
}

// reencode rewrites a file that has a byte-order mark, since what is appended to it has none.
func reencode(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	first, _ := io.ReadAll(io.NewSectionReader(file, 0, 4)) // The copy would fail too.
	if decoded, _ := io.ReadAll(text.NewReader(bytes.NewReader(first))); bytes.Equal(first, decoded) {
		return nil
	}
	return atomicfile.Write(path, func(plain *os.File) error {
		_, err := io.Copy(plain, text.NewReader(file))
		return err
	})
}

// rewind sets aside what follows the last whole line that is not past a step: later records, and one that a crash has torn.
func (f *Folder) rewind(h history, file *os.File, step int64) error {
	kept, err := h.extentOf(file, -1, step)
	if err != nil {
		return err
	}
	if kept.damaged > 0 {
		f.Damaged[h.name] = kept.damaged
	}
	if err := f.cut(file, kept.end); err != nil {
		return err
	}
	last := []byte{'\n'}
	if kept.end == 0 {
		return nil
	}
	if _, err = file.ReadAt(last, kept.end-1); last[0] != '\n' { // An editor may leave out the last line's end.
		_, err = file.WriteString("\n")
	}
	return err
}

// sampleMetrics visits the whole lines in a part of metrics.jsonl or, if it is long, evenly spaced ones and the last.
func sampleMetrics(file *os.File, start, end int64, visit func(metrics.Line) error) (failure error) {
	var next int64
	err := eachLine(io.NewSectionReader(file, start, end-start), func(text []byte, from, to int64) {
		var line metrics.Line
		if failure == nil && (from >= next || to == end-start) && json.Unmarshal(text, &line) == nil {
			next = from + (end-start)/maxSamples
			failure = visit(line)
		}
	})
	return errors.Join(err, failure)
}

// SampleMetrics visits the lines of metrics.jsonl, or a sample of a long run's. It follows Begin.
func (f *Folder) SampleMetrics(visit func(metrics.Line) error) error {
	info, err := f.Metrics.Stat()
	if err != nil {
		return err
	}
	return sampleMetrics(f.Metrics, 0, info.Size(), visit)
}
