package tfevents

import (
	"bytes"
	"slices"
	"testing"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// FuzzEachStep reads a whole file, and then any event, and then any bytes.
func FuzzEachStep(f *testing.F) {
	f.Add(int64(7), event(1, 9, sessionStart()), []byte{3, 0, 0, 0, 0, 0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, step int64, anyEvent, tail []byte) {
		var file bytes.Buffer
		w, err := NewWriter(&file, 3)
		testkit.Must(t, err)
		testkit.Must(t, w.Write(metrics.Line{Steps: step}))
		text := append(appendRecord(file.Bytes(), anyEvent), tail...)
		var steps, offsets []int64
		EachStep(bytes.NewReader(text), func(step, offset int64) bool {
			steps, offsets = append(steps, step), append(offsets, offset)
			return true
		})
		if len(steps) < 3 || !slices.Equal(steps[:3], []int64{0, 3, step}) {
			t.Fatalf("the steps are %v", steps)
		}
		if cut := text[:offsets[len(offsets)-1]]; !EachStep(bytes.NewReader(cut), func(int64, int64) bool { return true }) {
			t.Errorf("the file is not whole when it is cut at the last of %v", offsets)
		}
	})
}
