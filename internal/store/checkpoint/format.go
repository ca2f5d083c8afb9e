// Package checkpoint owns the checkpoint format and the folder that holds a run's checkpoints.
//
// A checkpoint is a safetensors file: the length of a JSON header as eight
// little-endian bytes, the header, and the data. Tensors are streamed in both directions. A file
// appears whole or not at all, and a checksum finds any later damage. Safetensors files of other programs can be read too.
package checkpoint

import (
	"bytes"
	"fmt"
	"hash"
	"hash/crc32"
)

// FormatVersion is that of the checkpoints which this build writes, and the newest that it reads.
const FormatVersion = 1

const (
	formatName = "impala"

	metadataKey = "__metadata__"
	lengthBytes = 8
	maxHeader   = 16 << 20
	bufferBytes = 64 << 10
)

// Metadata is what a checkpoint holds beside its tensors.
type Metadata struct {
	Config string `json:"config"` // the resolved config, as HCL
	Spaces string `json:"spaces"` // the env's observation and action spaces, in words
	State  string `json:"state"`  // the run's counters, as JSON
}

// envelope is the header's metadata, in which safetensors allows only strings.
type envelope struct {
	// Checksum is the CRC-32C of the whole file with blankChecksum in its own place. It comes
	// first, so that no user's text can be mistaken for it.
	Checksum string `json:"checksum"`
	Format   string `json:"format"`
	Version  int    `json:"format_version,string"`
	Metadata
}

const blankChecksum = "00000000"

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

func formatChecksum(sum hash.Hash32) string { return fmt.Sprintf("%08x", sum.Sum32()) }

// checksumOffset returns where in the header the checksum's digits are, or -1.
func checksumOffset(header []byte, digits string) int {
	const key = `"checksum":"`
	i := bytes.Index(header, []byte(key+digits))
	if i < 0 {
		return -1
	}
	return i + len(key)
}

// These are the types of tensors, under safetensors' names. A checkpoint has only F32 and I64.
const (
	float16s  = "F16"
	bfloat16s = "BF16"
	float32s  = "F32"
	float64s  = "F64"
	int64s    = "I64"
)

var elementBytes = map[string]int64{float16s: 2, bfloat16s: 2, float32s: 4, float64s: 8, int64s: 8}

// entry describes a tensor in the header.
type entry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}
