package group

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
)

// learners are some rings, each with a gradient of noise.
type learners struct {
	rings     []*Ring
	buffers   []device.Buffer
	gradients [][]float32
}

func newLearners(t *testing.T, n, gradientLen int) (l learners) {
	a, layout := testkit.Arena(t), trajectory.NewLayout(testkit.FlatSpec(1, 2), 1, 0)
	for rank := range n {
		dev := cpu.New(a, layout, 0, 1)
		buffer := dev.Alloc(arena.Gradient, gradientLen)
		dev.Write(buffer, testkit.Normal(rng.New(uint64(rank)), gradientLen))
		l.rings = append(l.rings, NewRing(a, dev, Options{Rank: rank, Learners: n, GradientLen: gradientLen, Timeout: time.Minute}))
		l.buffers = append(l.buffers, buffer)
		l.gradients = append(l.gradients, dev.Floats(buffer))
	}
	return l
}

func (l learners) sum(rank int) error { return l.rings[rank].SumGradient(l.buffers[rank]) }

// The longest gradient has segments beyond the flow-control window, and the shortest has none for most learners.
func TestAllLearnersGetTheSumWithTheSameBits(t *testing.T) {
	for _, c := range []struct{ learners, values int }{{2, 1}, {2, 3_000_001}, {3, 8000}, {4, 3}, {5, 100_003}} {
		l := newLearners(t, c.learners, c.values)
		want := make([]float64, c.values)
		for _, gradient := range l.gradients {
			for i, v := range gradient {
				want[i] += float64(v)
			}
		}
		testkit.Must(t, OnLoopback(t.Context(), l.rings, func(rank int) error {
			counts, word := []float64{1, float64(rank)}, fmt.Append(nil, "rank ", rank)
			if err := errors.Join(l.sum(rank), l.rings[rank].Sum(counts), l.rings[rank].Broadcast(word)); err != nil {
				return err
			}
			if n := float64(c.learners); counts[0] != n || counts[1] != n*(n-1)/2 || string(word) != "rank 0" {
				t.Errorf("%+v: rank %d has %v and %q", c, rank, counts, word)
			}
			return nil
		}))
		testkit.Close(t, fmt.Sprint(c), l.gradients[0], want, 2e-6)
		if slices.ContainsFunc(l.gradients, func(g []float32) bool { return !slices.Equal(g, l.gradients[0]) }) {
			t.Errorf("%+v: the learners have other bits", c)
		}
	}
}

// The gradient is a small MLP's, and each update also sums its totals.
func TestEachLearnerSendsUnderTwiceTheGradientWhateverTheirNumber(t *testing.T) {
	const values, updates = 40_000, 4
	for _, n := range []int{2, 4, 16, 32} {
		l, times := newLearners(t, n, values), make([]float64, n)
		testkit.Must(t, OnLoopback(t.Context(), l.rings, func(rank int) (err error) {
			ring := l.rings[rank]
			before := ring.Sent()
			for range updates {
				err = errors.Join(err, l.sum(rank), ring.Sum(make([]float64, 15)))
			}
			times[rank] = float64(ring.Sent()-before) / updates / (4 * values)
			return err
		}))
		t.Logf("%d learners each send at most %.3f times the gradient", n, slices.Max(times))
		if least := 1.95 * float64(n-1) / float64(n); slices.Min(times) < least || slices.Max(times) > 2.1 {
			t.Errorf("they send %.3f", times)
		}
	}
}

func TestALearnerThatIsOutOfStepEndsTheGroup(t *testing.T) {
	l := newLearners(t, 2, 1)
	err := OnLoopback(t.Context(), l.rings, func(rank int) error { return l.rings[rank].Sum(make([]float64, 4+2*rank)) })
	if !strings.Contains(fmt.Sprint(err), "is out of step") {
		t.Errorf("got %v", err)
	}
}

// What is left is gRPC's, which Options.HeapBytes and the collector's limit hold within the plan.
func TestAnAllReduceAllocatesUnderAFiftiethOfWhatItSends(t *testing.T) {
	const values, updates = 1 << 20, 30
	l := newLearners(t, 2, values)
	var warm, end runtime.MemStats
	testkit.Must(t, OnLoopback(t.Context(), l.rings, func(rank int) (err error) {
		for _, stats := range []*runtime.MemStats{&warm, &end} {
			for range updates {
				clear(l.gradients[rank])
				err = errors.Join(err, l.sum(rank))
			}
			if rank == 0 {
				runtime.ReadMemStats(stats)
			}
		}
		return err
	}))
	each := (end.TotalAlloc - warm.TotalAlloc) / updates / 2
	t.Logf("each learner allocates %d bytes for a gradient of %d", each, 4*values)
	if each > 4*values/50 {
		t.Fail()
	}
}

// ownAllocations counts the objects that have been allocated by this module's source, and not by what it calls.
func ownAllocations() (objects int64) {
	runtime.GC() // The profile lags by up to two collections.
	runtime.GC()
	n, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, 2*n)
	n, _ = runtime.MemProfile(records, true)
	for _, record := range records[:n] {
		frames := runtime.CallersFrames(record.Stack())
		frame, more := frames.Next()
		for more && strings.HasPrefix(frame.Function, "runtime.") {
			frame, more = frames.Next()
		}
		if strings.Contains(frame.Function, "/impala/") && !strings.HasSuffix(frame.File, "_test.go") {
			objects += record.AllocObjects
		}
	}
	return objects
}

func TestOnlyGRPCAllocatesInAnAllReduce(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	const sums = 300
	l := newLearners(t, 3, 1<<15)
	var warm, end int64
	testkit.Must(t, OnLoopback(t.Context(), l.rings, func(rank int) (err error) {
		for _, count := range []*int64{&warm, &end} {
			for range sums {
				clear(l.gradients[rank])
				err = errors.Join(err, l.sum(rank))
			}
			if rank == 0 {
				*count = ownAllocations()
			}
			err = errors.Join(err, l.rings[rank].barrier())
		}
		return err
	}))
	// The runtime takes a few for goroutines that wait, after a collection has emptied its cache.
	if warm == 0 || end-warm > sums/5 {
		t.Errorf("the rings allocated %d objects to start, and %d more in %d sums", warm, end-warm, sums)
	}
}
