package runfolder

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/atomicfile"
)

// completeHeader gives episodes.csv each of the Columns that it lacks, after those that it has. Its rows get empty cells.
func (f *Folder) completeHeader() (err error) {
	has, headerBytes := headerOf(f.Episodes)
	columns := slices.Clone(has)
	for _, needed := range f.Columns {
		if !slices.Contains(columns, needed) {
			columns = append(columns, needed)
		}
	}
	f.Columns = columns
	if len(columns) == len(has) {
		return nil
	}
	old := f.Episodes
	defer func() { err = errors.Join(err, old.Close()) }()
	f.Episodes = nil
	err = atomicfile.Write(f.path(episodesFile), func(file *os.File) error {
		var padding string
		if len(has) > 0 {
			padding = strings.Repeat(",", len(columns)-len(has))
		}
		return writeWidened(file, columns, io.NewSectionReader(old, headerBytes, 1<<62), padding)
	})
	if err != nil {
		return err
	}
	f.Episodes, err = f.openHistory(episodesHistory)
	return err
}

func writeWidened(file io.Writer, header []string, rows *io.SectionReader, padding string) error {
	w := bufio.NewWriter(file) // It keeps its first error for Flush.
	failure := csv.NewWriter(w).WriteAll([][]string{header})
	err := eachLine(rows, func(row []byte, start, end int64) {
		if len(row) > 0 {
			_, _ = fmt.Fprintf(w, "%s%s\n", row, padding)
		} else if _, err := io.Copy(w, io.NewSectionReader(rows, start, end-start)); err != nil { // It is blank, or damaged.
			failure = err
		}
	})
	return errors.Join(failure, err, w.Flush())
}

// headerOf returns no columns for a file that does not begin with a header of ours.
func headerOf(episodes *os.File) (columns []string, size int64) {
	line, _ := bufio.NewReader(io.NewSectionReader(episodes, 0, maxLineBytes)).ReadBytes('\n') // The copy would fail too.
	columns, _ = csv.NewReader(bytes.NewReader(line)).Read()
	for i := range columns {
		columns[i] = strings.TrimSpace(columns[i])
	}
	if len(columns) == 0 || columns[0] != "step" {
		return nil, 0
	}
	return columns, int64(len(line))
}
