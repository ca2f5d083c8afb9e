package tfevents

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// A record is a length and its checksum, and then the event and its checksum.
const (
	lengthBytes, checksumBytes = 8, 4
	maxRecordBytes             = 1 << 20
)

// EachStep visits the step of each event that a Writer has written, with the offset of its record, while that returns
// true. It reports whether it has reached the file's end, and met no damage on the way.
func EachStep(file io.Reader, visit func(step, offset int64) bool) (whole bool) {
	r := bufio.NewReaderSize(file, maxRecordBytes)
	for offset := int64(0); ; {
		head, err := r.Peek(lengthBytes)
		if err != nil {
			return len(head) == 0 && errors.Is(err, io.EOF)
		}
		length := int(min(binary.LittleEndian.Uint64(head), maxRecordBytes))
		record, err := r.Peek(lengthBytes + length + 2*checksumBytes)
		if err != nil {
			return false
		}
		event := record[lengthBytes+checksumBytes:][:length]
		step, found := stepOf(event)
		if !found || binary.LittleEndian.Uint32(record[len(record)-checksumBytes:]) != checksum(event) || !visit(step, offset) {
			return false
		}
		skipped, _ := r.Discard(len(record)) // It has been read.
		offset += int64(skipped)
	}
}

// stepOf reads an event's second field.
func stepOf(event []byte) (step int64, found bool) {
	_, _, timeBytes := protowire.ConsumeField(event)
	if timeBytes < 0 {
		return 0, false
	}
	field, _, tagBytes := protowire.ConsumeTag(event[timeBytes:])
	if tagBytes < 0 || field != eventStep {
		return 0, false
	}
	value, valueBytes := protowire.ConsumeVarint(event[timeBytes+tagBytes:])
	return int64(value), valueBytes > 0
}
