package wire

import (
	"math"
	"testing"

	"github.com/impala/impala/internal/base/arena"
)

// FuzzInt8 decodes any bytes as weights, and holds the result to impala.proto's formula.
func FuzzInt8(f *testing.F) {
	const rows, rowLen = minQuantizedValues / minQuantizedRow, minQuantizedRow
	w := Weights{{1}, {rows, rowLen}}
	f.Add([]byte{0, 0, 128, 63, 1, 2, 3})
	f.Fuzz(func(t *testing.T, pattern []byte) {
		encoded, values := arena.View[byte](make([]float32, w.Int8Bytes()/4)), make([]float32, w.Len())
		for at := 0; at < len(encoded) && len(pattern) > 0; {
			at += copy(encoded[at:], pattern)
		}
		w.DecodeInt8(values, encoded)
		for i, got := range values[1:] {
			row := encoded[4+i/rowLen*(rangeBytes+rowLen):]
			lowAndStep := arena.View[float32](row[:rangeBytes])
			if want := lowAndStep[0] + lowAndStep[1]*float32(row[rangeBytes+i%rowLen]); got != want && !math.IsNaN(float64(want)) {
				t.Fatalf("value %d is %v, want %v", i, got, want)
			}
		}
	})
}
