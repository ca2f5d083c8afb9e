package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/atomicfile"
)

// Tensor is a tensor to be written.
type Tensor struct {
	Name  string
	Shape []int
	// Integers makes it int64. The memory of each then passes for two float32, here and in File.Values.
	Integers bool
	// Export passes all the values to take, in order, in pieces of any size.
	Export func(take func(values []float32) error) error
}

// Write saves a checkpoint atomically.
func Write(path string, m Metadata, tensors []Tensor) error {
	// The wider elements come first, so that each tensor is aligned. The format allows no padding.
	isFloat := func(t Tensor) bool { return !t.Integers }
	isInteger := func(t Tensor) bool { return t.Integers }
	tensors = slices.Concat(slices.DeleteFunc(slices.Clone(tensors), isFloat), slices.DeleteFunc(slices.Clone(tensors), isInteger))
	header, err := encodeHeader(m, tensors)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(file *os.File) error {
		sum := newChecksum()
		w := bufio.NewWriterSize(io.MultiWriter(file, sum), bufferBytes)
		if _, err := w.Write(header); err != nil {
			return err
		}
		for _, t := range tensors {
			err := t.Export(func(values []float32) error {
				_, err := w.Write(arena.View[byte](values)) // every supported CPU is little-endian
				return err
			})
			if err != nil {
				return err
			}
		}
		if err := w.Flush(); err != nil {
			return err
		}
		_, err := file.WriteAt([]byte(formatChecksum(sum)), int64(checksumOffset(header, blankChecksum)))
		return err
	})
}

// encodeHeader returns the header with its length before it.
func encodeHeader(m Metadata, tensors []Tensor) ([]byte, error) {
	entries := map[string]any{metadataKey: envelope{Checksum: blankChecksum, Format: formatName, Version: FormatVersion, Metadata: m}}
	var offset int64
	for _, t := range tensors {
		dtype := float32s
		if t.Integers {
			dtype = int64s
		}
		end := offset + elementBytes[dtype]*int64(arena.Product(t.Shape...))
		entries[t.Name] = entry{DType: dtype, Shape: t.Shape, Offsets: [2]int64{offset, end}}
		offset = end
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	// Readers that map the file want the data aligned.
	text = append(text, bytes.Repeat([]byte{' '}, arena.Align(len(text), 8)-len(text))...)
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
