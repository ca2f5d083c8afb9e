package learner

import (
	"errors"
	"fmt"
	"math"

	"github.com/impala/impala/internal/nn/device"
)

// ErrDiverged is the cause of a gradient or of weights that are no longer usable.
var ErrDiverged = errors.New("training has diverged")

const divergenceAdvice = "lower optimizer.learning_rate, or scale the env's rewards and observations down"

// Verify checks the weights, and their outputs on the last microbatch. A finite gradient can still lead to weights
// that overflow, and those must not be saved in the place of good ones.
func (l *Learner) Verify() error {
	rows := l.net.Recompute()
	heads := l.net.Heads
	for _, head := range [...]device.Head{heads.Policy, heads.Value} {
		if err := l.verify(head.Values.Slice(0, min(rows*head.Pitch, head.Values.Len)), device.SafeToSquare, "puts out"); err != nil {
			return err
		}
	}
	// The outputs do not show a weight whose input is zero.
	return l.verify(l.params, func(magnitude float64) bool { return magnitude <= math.MaxFloat32 }, "has a weight of")
}

func (l *Learner) verify(b device.Buffer, good func(magnitude float64) bool, verb string) error {
	return l.eachChunk(b, func(values []float32, _ device.Buffer) error {
		for _, v := range values {
			if !good(math.Abs(float64(v))) {
				return fmt.Errorf("%w: after update %d the network %s %g; %s", ErrDiverged, l.Progress.Updates, verb, v, divergenceAdvice)
			}
		}
		return nil
	})
}

// eachChunk reads a buffer from the device, a small part at a time.
func (l *Learner) eachChunk(b device.Buffer, visit func(values []float32, chunk device.Buffer) error) error {
	for from := 0; from < b.Len; from += len(l.chunk) {
		chunk := b.Slice(from, min(len(l.chunk), b.Len-from))
		values := l.chunk[:chunk.Len]
		if err := l.dev.Read(values, chunk); err != nil {
			return err
		}
		if err := visit(values, chunk); err != nil {
			return err
		}
	}
	return nil
}
