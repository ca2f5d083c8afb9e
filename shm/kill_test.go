package shm_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/shm"
)

const (
	killsEach   = 100
	weightCount = 2048
	roleVar     = "SHM_TEST_PRODUCER"
)

var chaos = shm.Geometry{Producers: 3, Vector: 3, Queue: 2, Batch: 4, SlotBytes: 4096}

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVar); role != "" {
		fmt.Fprintln(os.Stderr, produce(role))
		os.Exit(1)
	}
	m.Run()
}

// stamp fills a slot. It says which life of which producer wrote it, as its how-manieth slot.
func stamp(life, serial int) uint64 { return uint64(life)<<32 | uint64(serial) }

// produce stamps slots and reads weights until it is killed. After each Submit it notes how many
// slots it has submitted, in a word of the ledger that outlives it.
func produce(role string) error {
	var producer, life int
	if _, err := fmt.Sscan(role, &producer, &life); err != nil {
		return err
	}
	var files []*os.File
	for fd := range uintptr(shm.ProducerFiles + 2) {
		files = append(files, os.NewFile(3+fd, "inherited"))
	}
	ring, err := shm.AttachProducer(chaos, producer, files)
	if err != nil {
		return err
	}
	weights, err := shm.AttachWeights(files[shm.ProducerFiles], weightCount, 4)
	if err != nil {
		return err
	}
	ledger, err := shm.AttachSegment(files[shm.ProducerFiles+1], ledgerBytes)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	for vector, serial := make([]int32, chaos.Vector), 0; ; {
		if err := ring.Acquire(vector); err != nil {
			return err
		}
		values, version := weights.Reader(producer).Pin()
		for _, slot := range vector {
			words := wordsOf(ring.Pool(), slot)
			for i := range words {
				words[i] = stamp(life, serial)
			}
			serial++
		}
		if slices.Min(values) != float32(version) || slices.Max(values) != float32(version) {
			return fmt.Errorf("version %d of the weights is torn", version)
		}
		weights.Reader(producer).Unpin()
		ring.Submit(vector)
		arena.View[int64](ledger.Mem)[life] = int64(serial)
	}
}

const ledgerBytes = 8 * 3 * killsEach

func wordsOf(pool []byte, slot int32) []uint64 {
	return arena.View[uint64](pool[int(slot)*chaos.SlotBytes:][:chaos.SlotBytes])
}

func TestRingLosesRepeatsAndTearsNothingWhileProducersAreKilled(t *testing.T) {
	ring, local := testkit.Ring(t, chaos)
	weights := testkit.Weights(t, weightCount)
	testkit.Must(t, weights.Publish(0, func([]float32) error { return nil }))
	ledger, err := shm.NewSegment("ledger", ledgerBytes)
	testkit.Must(t, err)
	defer ledger.Close()

	var killers sync.WaitGroup
	for producer := range chaos.Producers {
		killers.Go(func() {
			random := rng.New(uint64(producer))
			for life := producer * killsEach; life < (producer+1)*killsEach; life++ {
				files := append(ring.Files(producer), weights.File(), ledger.File)
				if err := liveAndDie(fmt.Sprint(producer, life), files, time.Duration(random.IntN(3000))*time.Microsecond); err != nil {
					t.Error(err)
				}
				weights.Reader(producer).Unpin()
				ring.Reclaim(producer)
			}
		})
	}
	// After the last kill, fillers push the stamped slots through and visit every free one.
	const filler = 1 << 63
	var pusher sync.WaitGroup
	defer pusher.Wait()
	defer local[0].Stop()
	pusher.Go(func() {
		killers.Wait()
		for vector := make([]int32, chaos.Vector); local[0].Acquire(vector) == nil; local[0].Submit(vector) {
			for _, slot := range vector {
				wordsOf(ring.Pool(), slot)[0] = filler
			}
		}
	})

	received, circulating := make([]int, chaos.Producers*killsEach), map[int32]bool{}
	batch, fillers, total := make([]int32, chaos.Batch), 0, 0
	for version := int64(1); fillers < 50*chaos.Slots(); version++ {
		testkit.Must(t, ring.Take(batch))
		testkit.Must(t, weights.Publish(version, func(v []float32) error {
			copy(v, slices.Repeat([]float32{float32(version)}, len(v)))
			return nil
		}))
		for _, slot := range batch {
			words := wordsOf(ring.Pool(), slot)
			if words[0] == filler {
				circulating[slot] = true
				fillers++
				continue
			}
			life := int(words[0] >> 32)
			if want := stamp(life, received[life]); slices.Min(words) != want || slices.Max(words) != want {
				t.Errorf("a slot holds stamps from %x to %x, want %x", slices.Min(words), slices.Max(words), want)
			}
			received[life]++
			total++
		}
		ring.Release(batch)
	}

	for life, noted := range arena.View[int64](ledger.Mem) {
		// A life may end between a Submit and its note.
		if extra := received[life] - int(noted); extra != 0 && extra != chaos.Vector {
			t.Errorf("life %d submitted %d slots, and %d arrived", life, noted, received[life])
		}
	}
	// The other producers' queues each hold the grant that awaits their next process.
	if want := chaos.Slots() - (chaos.Producers-1)*chaos.Vector; len(circulating) != want {
		t.Errorf("%d slots still circulate, want %d", len(circulating), want)
	}
	if total < len(received) {
		t.Errorf("only %d slots arrived, which tests nothing", total)
	}
	t.Logf("%d kills, %d slots", len(received), total)
}

// liveAndDie starts a producer, lets it work for a while, and kills it wherever it is.
func liveAndDie(role string, files []*os.File, lifetime time.Duration) error {
	cmd, spoke := exec.Command(os.Args[0]), make(chan struct{})
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), roleVar+"="+role), files
	once := sync.OnceFunc(func() { close(spoke) })
	p, err := child.Start(cmd, child.Options{Line: func(string) { once() }})
	if err != nil {
		return err
	}
	<-spoke
	time.Sleep(lifetime)
	_ = cmd.Process.Kill() // if it has ended by itself, its output says why
	if exit, _ := errors.AsType[*child.ExitError](p.Wait()); !exit.Killed() || exit.Output != "ready" {
		return exit
	}
	return nil
}
