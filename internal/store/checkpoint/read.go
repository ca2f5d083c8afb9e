package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/impala/impala/internal/base/arena"
)

// ErrDamaged is the cause of a file that is not a whole checkpoint.
var ErrDamaged = errors.New("damaged, or not a checkpoint")

// File is an open checkpoint that has been verified.
type File struct {
	Metadata
	Path  string
	Plain bool // It is from OpenAny, and no checkpoint.

	file    *os.File
	data    int64 // where the data starts
	entries map[string]entry
	reader  *bufio.Reader
}

// Open reads the header and verifies the whole file.
func Open(path string) (*File, error) { return open(path, false) }

func open(path string, mayBePlain bool) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, file: file, entries: map[string]entry{}, reader: bufio.NewReaderSize(nil, bufferBytes)}
	if err := f.verify(mayBePlain); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func (f *File) verify(mayBePlain bool) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	header, err := f.readHeader(info.Size())
	if err != nil {
		return err
	}
	var entries map[string]json.RawMessage
	if json.Unmarshal(header[lengthBytes:], &entries) != nil || entries == nil {
		return damaged("its header is not one that impala wrote")
	}
	var e envelope
	isOurs := json.Unmarshal(entries[metadataKey], &e) == nil && e.Format == formatName
	delete(entries, metadataKey)
	f.Plain = isPlain(header[lengthBytes:], e)
	switch {
	case f.Plain && mayBePlain:
		if isOurs && e.Version <= FormatVersion {
			f.Metadata = e.Metadata
		}
		return f.readPlainEntries(entries, info.Size()-f.data)
	case f.Plain:
		return damaged("another program has written it, and only init_from takes such a file")
	case !isOurs:
		return damaged("its header is not one that impala wrote")
	}
	// Every version keeps the checksum as it is, so that damage is never taken for a newer format.
	if err := f.verifyChecksum(header, e.Checksum); err != nil {
		return err
	}
	if e.Version > FormatVersion {
		return fmt.Errorf("it has format version %d, and this build reads up to %d; use a newer impala", e.Version, FormatVersion)
	}
	f.Metadata = e.Metadata
	for name, text := range entries {
		var t entry
		if json.Unmarshal(text, &t) != nil || t.DType != float32s && t.DType != int64s || !t.fits(info.Size()-f.data) {
			return damaged("the description of %s makes no sense", name)
		}
		f.entries[name] = t
	}
	return nil
}

// verifyChecksum reads the rest of the file.
func (f *File) verifyChecksum(header []byte, checksum string) error {
	at := checksumOffset(header, checksum)
	if at < 0 || len(checksum) != len(blankChecksum) {
		return damaged("it has no checksum")
	}
	copy(header[at:], blankChecksum)
	sum := newChecksum()
	_, _ = sum.Write(header) // a hash takes everything
	if _, err := io.Copy(sum, f.file); err != nil {
		return err
	}
	if formatChecksum(sum) != checksum {
		return damaged("it is cut short or changed, and does not match its checksum")
	}
	return nil
}

// readHeader returns the header with its length before it.
func (f *File) readHeader(size int64) ([]byte, error) {
	if size < lengthBytes {
		return nil, damaged("it has only %d bytes", size)
	}
	var prefix [lengthBytes]byte
	if _, err := f.file.ReadAt(prefix[:], 0); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(prefix[:], []byte("PK\x03\x04")) {
		return nil, damaged("it is a zip archive, as from torch.save; write the weights with safetensors.torch.save_file")
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > uint64(min(maxHeader, size-lengthBytes)) {
		return nil, damaged("it has no whole safetensors header")
	}
	f.data = lengthBytes + int64(length)
	header := make([]byte, f.data)
	_, err := io.ReadFull(f.file, header)
	return header, err
}

func (t entry) fits(dataBytes int64) bool {
	for _, side := range t.Shape {
		if side < 1 {
			return false
		}
	}
	from, to, size := t.Offsets[0], t.Offsets[1], elementBytes[t.DType]
	return size > 0 && 0 <= from && from <= to && to <= dataBytes && to-from == int64(arena.Product(int(size), arena.Product(t.Shape...)))
}

// Shapes returns the shape of each tensor, by name.
func (f *File) Shapes() map[string][]int {
	shapes := map[string][]int{}
	for name, t := range f.entries {
		shapes[name] = t.Shape
	}
	return shapes
}

// Values returns a function that fills its argument with a tensor's next values. It serves until
// the next call of Values.
func (f *File) Values(name string) func(values []float32) error {
	t := f.entries[name]
	f.reader.Reset(io.NewSectionReader(f.file, f.data+t.Offsets[0], t.Offsets[1]-t.Offsets[0]))
	return func(values []float32) (err error) {
		if f.Plain {
			err = f.readFloats(t.DType, values)
		} else {
			_, err = io.ReadFull(f.reader, arena.View[byte](values))
		}
		if err != nil {
			return fmt.Errorf("read %s from %s: %w", name, f.Path, err)
		}
		return nil
	}
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
