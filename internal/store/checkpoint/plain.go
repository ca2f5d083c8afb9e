package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// OpenAny is Open, but also takes a plain file: one in the safetensors format that another program has written. That has no
// checksum, and whatever Metadata it has kept of a checkpoint may be out of date.
func OpenAny(path string) (*File, error) { return open(path, true) }

// isPlain tells a whole header of another program's from one of Write's, which may be damaged. The metadata cannot, since it
// may have been copied. But Write has two habits that the safetensors library lacks, and one change hides only one of them: it escapes the
// arrow in the spaces, and it lists tensors by name instead of in the order of their data.
func isPlain(header []byte, e envelope) bool {
	if bytes.Contains(header, []byte(`-\u003e`)) {
		return false
	}
	return e.Format != formatName || listsInDataOrder(header)
}

func listsInDataOrder(header []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(header))
	_, err := decoder.Token() // the opening brace
	for end := int64(0); err == nil && decoder.More(); {
		var t entry
		name, _ := decoder.Token() // Decode repeats an error.
		if err = decoder.Decode(&t); name == metadataKey {
			continue
		}
		if t.Offsets[0] != end {
			return false
		}
		end = t.Offsets[1]
	}
	return err == nil
}

// readPlainEntries keeps tensors of any type, and empty ones, since a caller may not need them.
func (f *File) readPlainEntries(entries map[string]json.RawMessage, dataBytes int64) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var t entry
		err := json.Unmarshal(entries[name], &t)
		_, isFloat := floatDecoders[t.DType]
		switch {
		case err == nil && t.Offsets[1] > dataBytes:
			return damaged("it is cut short, and ends before %q does", name)
		case err != nil, isFloat && !slices.Contains(t.Shape, 0) && !t.fits(dataBytes):
			return damaged("the description of %q makes no sense", name)
		}
		f.entries[name] = t
	}
	return nil
}

// Rename gives each tensor another name, by which it is known from then on.
func (f *File) Rename(rename func(name string) string) error {
	entries, origins := map[string]entry{}, map[string]string{}
	for _, old := range slices.Sorted(maps.Keys(f.entries)) {
		name := rename(old)
		if other, taken := origins[name]; taken {
			return fmt.Errorf("it has both %q and %q, which name the same tensor", other, old)
		}
		entries[name], origins[name] = f.entries[old], old
	}
	f.entries = entries
	return nil
}

// floatDecoders read one value of each floating-point type.
var floatDecoders = map[string]func([]byte) float32{
	float16s:  func(b []byte) float32 { return fromFloat16(binary.LittleEndian.Uint16(b)) },
	bfloat16s: func(b []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16) },
	float32s:  func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) },
	float64s:  func(b []byte) float32 { return float32(math.Float64frombits(binary.LittleEndian.Uint64(b))) },
}

// fromFloat16 decodes IEEE 754's binary16: a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
func fromFloat16(bits uint16) float32 {
	sign, exponent, fraction := uint32(bits>>15)<<31, uint32(bits>>10&0x1f), uint32(bits&0x3ff)
	switch exponent {
	case 0: // zero, or subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)*0x1p-24))
	case 0x1f: // infinite, or not a number
		return math.Float32frombits(sign | 0xff<<23 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent-15+127)<<23 | fraction<<13)
}

// readFloats converts the next values of a plain file's tensor.
func (f *File) readFloats(dtype string, values []float32) error {
	decode, size := floatDecoders[dtype], int(elementBytes[dtype])
	if decode == nil {
		return errors.New("its type is " + dtype + ", and not one of F32, F16, BF16 and F64")
	}
	for i := range values {
		element, err := f.reader.Peek(size)
		if err != nil {
			return err
		}
		values[i] = decode(element)
		_, _ = f.reader.Discard(size) // It has been buffered.
	}
	return nil
}
