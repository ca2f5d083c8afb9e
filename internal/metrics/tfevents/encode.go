package tfevents

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of TensorBoard's event.proto and summary.proto. So few need no generated code,
// whose descriptors every actor would load.
const (
	eventWallTime, eventStep, eventFileVersion, eventSummary, eventSessionLog = 1, 2, 3, 5, 7

	sessionStatus, statusStart = 1, 1

	summaryValue                                      = 1
	valueTag, valueSimple, valueTensor, valueMetadata = 1, 2, 8, 9
	metadataPlugin, pluginName                        = 1, 1
)

func event(time float64, step int64, what []byte) []byte {
	wallTime := protowire.AppendFixed64(protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type), math.Float64bits(time))
	return slices.Concat(wallTime, integer(eventStep, uint64(step)), what)
}

func fileVersion() []byte { return nested(eventFileVersion, []byte("brain.Event:2")) }

func sessionStart() []byte { return nested(eventSessionLog, integer(sessionStatus, statusStart)) }

func summary(values []byte) []byte { return nested(eventSummary, values) }

func scalar(tag string, value float32) []byte {
	simple := protowire.AppendFixed32(protowire.AppendTag(nil, valueSimple, protowire.Fixed32Type), math.Float32bits(value))
	return nested(summaryValue, nested(valueTag, []byte(tag)), simple)
}

// blank is an empty tensor. A tag's first point fixes its plugin, so it names that of scalars.
func blank(tag string) []byte {
	metadata := nested(valueMetadata, nested(metadataPlugin, nested(pluginName, []byte("scalars"))))
	return nested(summaryValue, nested(valueTag, []byte(tag)), nested(valueTensor), metadata)
}

func integer(field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}

func nested(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

// appendRecord frames data as a TFRecord: its length and then itself, each followed by a checksum.
func appendRecord(records, data []byte) []byte {
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(data))), data} {
		records = binary.LittleEndian.AppendUint32(append(records, part...), checksum(part))
	}
	return records
}

func checksum(data []byte) uint32 {
	const mask = 0xa282ead8 // of the format
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + mask
}
