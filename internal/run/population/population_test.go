package population_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/population"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/runfolder"
	"github.com/impala/impala/internal/testkit"
)

// TestMain makes this binary impala when a population or a run starts it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		impala.Main()
	}
	os.Exit(m.Run())
}

// The rate is so high that the members soon differ. Their checkpoints have every kind of state but past opponents.
const unstable = `
steps = 9000
env "cartpole" { normalize = true }
model { hidden = [16] }
algorithm "impala" { normalize_returns = true }
optimizer "adam" { learning_rate = 0.1 }
exploration {
  lifetime   = 0.01
  resolution = 1
  lifetime_entries = 64
}
learner {
  device   = "cpu"
  schedule = "lockstep"
  batch    = 4
}
population {
  size   = 3
  every  = 3000
  mutate = ["optimizer.learning_rate", "algorithm.discount"]
}
`

func train(ctx context.Context, t *testing.T, o population.Options) (population.Result, error) {
	c, err := config.Load(config.Source{Name: "unstable.hcl", Text: []byte(unstable)}, nil)
	testkit.Must(t, err)
	p, err := population.NewPlan(ctx, c, runtest.Host(2), o.Out)
	testkit.Must(t, err)
	o.Resume = true
	return population.Train(hclog.WithContext(ctx, hclog.NewNullLogger()), p, o)
}

// trainUntilACopy ends as a kill would, once a copy has been decided and before it has been made.
func trainUntilACopy(t *testing.T, dir string) (copied population.Change) {
	killed := make(chan struct{})
	go func() {
		defer close(killed)
		_, _ = train(t.Context(), t, population.Options{Out: dir, Watch: func(e population.Event) {
			if e.Change != nil && e.Change.From != nil {
				copied = *e.Change
				runtime.Goexit()
			}
		}})
	}()
	<-killed
	if copied.From == nil {
		t.Fatal("no member has copied another")
	}
	return copied
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// latest returns the bytes of the tensors of a member's newest checkpoint, and its counters.
func latest(t *testing.T, dir string, member int) (tensors string, counters saved.Counters) {
	f, _, err := runfolder.Checkpoints(runfolder.MemberDir(dir, member)).Latest()
	testkit.Must(t, err)
	defer f.Close()
	counters, err = saved.CountersOf(f)
	testkit.Must(t, err)
	for _, name := range slices.Sorted(maps.Keys(f.Shapes())) {
		for value, next := make([]float32, 1), f.Values(name); next(value) == nil; {
			tensors += string(binary.LittleEndian.AppendUint32(nil, math.Float32bits(value[0])))
		}
	}
	return tensors, counters
}

func TestACopyIsWholeAndMadeOnceWhereverAKillComes(t *testing.T) {
	whole, killed := t.TempDir(), t.TempDir()
	_, err := train(t.Context(), t, population.Options{Out: whole})
	testkit.Must(t, err)

	copied := trainUntilACopy(t, killed)
	donorTensors, donor := latest(t, killed, *copied.From)
	_, before := latest(t, killed, copied.Member)

	// A start that is stopped at once only completes the round.
	stopped, stop := context.WithCancelCause(t.Context())
	signal := errors.New("a signal")
	result, err := train(stopped, t, population.Options{Out: killed, Begin: func(string) { stop(signal) }})
	if !errors.Is(err, signal) || result.Summary.Status != metrics.Interrupted || !result.Run.Resumable {
		t.Fatalf("the result is %+v, with the error %v", result, err)
	}
	tensors, after := latest(t, killed, copied.Member)
	if tensors != donorTensors || *after.PopArt != *donor.PopArt || after.Averaged != donor.Averaged || after.Inherited+after.Steps != donor.Inherited+donor.Steps {
		t.Errorf("the copier lacks some of what its donor has learned: %+v, and not %+v", after, donor)
	}
	if after.Steps != before.Steps || after.Updates != before.Updates || after.Episodes != before.Episodes || after.Seconds != before.Seconds || after.Recent != nil {
		t.Errorf("the copier must keep its counts and forget its returns, but has gone from %+v to %+v", before, after)
	}

	// A kill just before the end of the next round would have left copies that were never decided.
	var state struct{ Rounds int }
	testkit.Must(t, runfolder.ReadPopulation(killed, &state))
	undecided := filepath.Join(killed, fmt.Sprint(".copies-", state.Rounds+1))
	for member := range 3 {
		testkit.Must(t, os.CopyFS(runfolder.MemberDir(undecided, member), os.DirFS(string(runfolder.Checkpoints(runfolder.MemberDir(whole, 0))))))
	}

	_, err = train(t.Context(), t, population.Options{Out: killed})
	testkit.Must(t, err)
	if got, want := read(t, filepath.Join(killed, "population.jsonl")), read(t, filepath.Join(whole, "population.jsonl")); got != want {
		t.Errorf("the lineage is\n%s\nand with no kill\n%s", got, want)
	}
	for member := range 3 {
		got, _ := latest(t, killed, member)
		if want, _ := latest(t, whole, member); got != want {
			t.Errorf("member %d ends with other tensors than with no kill", member)
		}
		records := runfolder.RecordsOf(runfolder.MemberDir(killed, member))
		testkit.Must(t, testkit.CheckRising(read(t, records.Metrics), read(t, records.Episodes)))
	}
	if left, _ := filepath.Glob(filepath.Join(killed, ".copies-*")); left != nil {
		t.Errorf("%q are left", left)
	}
}
