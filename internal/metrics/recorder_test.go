package metrics

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/learner"
)

// update has one slot of four rows: a step that ends a long episode by a time limit, the masked
// row, and a whole episode of two steps.
func update(reward float32) *learner.Update {
	pool := trajectory.NewPool(trajectory.NewLayout(testkit.FlatSpec(1, 2), 4, 0), 1)
	slot := pool.Slots[0]
	*slot.Header() = trajectory.Header{Episode: trajectory.Episode{Return: 10, Length: 9}, InferenceTime: time.Second}
	copy(slot.Rewards(), []float32{reward, 0, 1, 0.5})
	copy(slot.Flags(), []trajectory.Flags{0, trajectory.Masked, trajectory.First, trajectory.Terminal, trajectory.First})
	return &learner.Update{
		Batch: pool.Window(4).Sequences, Steps: 3, Trained: 3, Descents: 1, Progress: learner.Progress{Updates: 1},
		Totals: device.Totals{Value: 6, EntropyLoss: -1.5}, ReturnScale: popart.Identity,
		Waited: time.Second, Worked: time.Second,
	}
}

func TestLinesAndEpisodesAreRecorded(t *testing.T) {
	var lines, episodes bytes.Buffer
	r := NewRecorder(learner.Progress{Steps: 100}, History{}, Run{FrameSkip: 4})
	r.Attach(&lines, &episodes, r.EpisodeColumns())
	for _, want := range [][]string{
		{`"steps":100,"frames":400`, `"return_mean":null`, `"entropy":null`},
		{`"steps":103,"frames":412,"updates":1,"episodes":2,"return_mean":8.25,"length_mean":6`, `"value_mean":2,"entropy":0.5`, `"bottleneck":"inference"`},
	} {
		lines.Reset()
		_, err := r.Record(false)
		testkit.Must(t, err)
		for _, part := range want {
			if !strings.Contains(lines.String(), part) {
				t.Errorf("%s lacks %s", &lines, part)
			}
		}
		r.Observe(update(5))
	}
	if want := "101,15,10\n103,1.5,2\n"; episodes.String() != want {
		t.Errorf("got %q, want %q", &episodes, want)
	}
}

func TestTargetNeedsAFullWindowAndSurvivesAResume(t *testing.T) {
	r := NewRecorder(learner.Progress{}, History{}, Run{FrameSkip: 1})
	r.Attach(io.Discard, io.Discard, Run{}.EpisodeColumns())
	for i := range 75 {
		if r.Reached(0) != (i >= 50) {
			t.Fatalf("after %d episodes, Reached is %v", 2*i, r.Reached(0))
		}
		r.Observe(update(float32(i)))
	}
	text, err := json.Marshal(r.History())
	testkit.Must(t, err)
	var history History
	testkit.Must(t, json.Unmarshal(text, &history))
	resumed := NewRecorder(learner.Progress{}, history, Run{FrameSkip: 1})
	resumed.Attach(io.Discard, io.Discard, Run{}.EpisodeColumns())
	resumed.Observe(update(75))
	// Of the last fifty updates, the mean reward is 50.5, which makes the mean return 31.
	if line := resumed.Peek(); *line.ReturnMean != 31 || line.Episodes != 152 || !resumed.Reached(31) || resumed.Reached(31.01) {
		t.Errorf("a mean of %v after %d episodes", *line.ReturnMean, line.Episodes)
	}
}

func TestEachDoublingOfEpisodesAddsTheSameRows(t *testing.T) {
	rows := 0
	for index := range int64(16 * maxUnsampledEpisodes) {
		if hasRow(index) {
			rows++
		}
	}
	if want := maxUnsampledEpisodes + 4*maxUnsampledEpisodes/2; rows != want {
		t.Errorf("%d rows, want %d", rows, want)
	}
}

func TestObserveAllocatesNothing(t *testing.T) {
	r, u := NewRecorder(learner.Progress{}, History{}, Run{FrameSkip: 1}), update(0.1)
	r.Attach(io.Discard, io.Discard, Run{}.EpisodeColumns())
	testkit.NoAllocations(t, func() error { r.Observe(u); r.Reached(1); return nil })
}

func TestTheTrendComparesWithTheFirstEpisodesAcrossAResume(t *testing.T) {
	play := func(h History, updates int, reward float32) *Recorder {
		r := NewRecorder(learner.Progress{}, h, Run{FrameSkip: 1})
		r.Attach(io.Discard, io.Discard, Run{}.EpisodeColumns())
		for range updates {
			r.Observe(update(reward))
		}
		return r
	}
	first := play(History{}, 15, 0)
	if _, known := first.Trend(); known {
		t.Error("30 episodes have a trend")
	}
	for reward, improved := range map[float32]bool{2: false, 40: true} {
		trend, known := play(first.History(), 50, reward).Trend()
		if !known || trend.First != 5.75 || trend.Latest != 5.75+float64(reward)/2 || trend.Improved() != improved {
			t.Errorf("a reward of %v gives %+v", reward, trend)
		}
	}
	if _, known := play(History{Episodes: 500}, 50, 0).Trend(); known {
		t.Error("a run whose first episodes are lost has a trend")
	}
}
