package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/simd"
)

// A tensor is quantized if it has so many values in all, and in each row. Biases, most heads and the normalizer's
// statistics thus keep their precision. impala.proto states both numbers.
const (
	minQuantizedValues = 4096
	minQuantizedRow    = 32
)

// rangeBytes is the two floats before a quantized row.
const rangeBytes = 8

// Weights is the shapes of a policy's tensors, in the order in which they travel.
type Weights [][]int

// Len returns the number of values.
func (w Weights) Len() (n int) {
	for _, shape := range w {
		n = arena.Sum(n, arena.Product(shape...))
	}
	return n
}

// quantizedRow returns the length of a tensor's rows, or 0 if it stays float32.
func quantizedRow(shape []int) int {
	if row := arena.Product(shape[1:]...); row >= minQuantizedRow && arena.Product(shape...) >= minQuantizedValues {
		return row
	}
	return 0
}

// Int8Bytes returns the size of the weights in the encoding INT8.
func (w Weights) Int8Bytes() (bytes int) {
	for _, shape := range w {
		if row := quantizedRow(shape); row > 0 {
			bytes = arena.Sum(bytes, arena.Product(shape[0], rangeBytes+row))
		} else {
			bytes = arena.Sum(bytes, arena.Product(4, arena.Product(shape...)))
		}
	}
	return bytes
}

// EncodeInt8 writes Int8Bytes to dst.
func (w Weights) EncodeInt8(dst []byte, values []float32) {
	w.pair(values, dst, func(tensor []float32, encoded []byte) { copy(encoded, arena.View[byte](tensor)) },
		func(row []float32, encoded []byte) {
			r := simd.Quantize(encoded[rangeBytes:], row)
			binary.LittleEndian.PutUint32(encoded, math.Float32bits(r.Low))
			binary.LittleEndian.PutUint32(encoded[4:], math.Float32bits(r.Step))
		})
}

// DecodeInt8 is the inverse of EncodeInt8, to within half a step of each row.
func (w Weights) DecodeInt8(values []float32, src []byte) {
	w.pair(values, src, func(tensor []float32, encoded []byte) { copy(arena.View[byte](tensor), encoded) },
		func(row []float32, encoded []byte) {
			low := math.Float32frombits(binary.LittleEndian.Uint32(encoded))
			step := math.Float32frombits(binary.LittleEndian.Uint32(encoded[4:]))
			for i, level := range encoded[rangeBytes:] {
				row[i] = low + step*float32(level)
			}
		})
}

// pair visits each tensor that stays float32, and each row of the others, together with its part of the encoding.
func (w Weights) pair(values []float32, encoded []byte, exact, quantized func(values []float32, encoded []byte)) {
	next := func(bytes int) (part []byte) {
		part, encoded = encoded[:bytes], encoded[bytes:]
		return part
	}
	for _, shape := range w {
		tensor := values[:arena.Product(shape...)]
		values = values[len(tensor):]
		rowLen := quantizedRow(shape)
		if rowLen == 0 {
			exact(tensor, next(4*len(tensor)))
			continue
		}
		for row := range slices.Chunk(tensor, rowLen) {
			quantized(row, next(rangeBytes+rowLen))
		}
	}
}
