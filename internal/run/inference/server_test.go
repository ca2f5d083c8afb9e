package inference

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/distribution"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/shm"
)

// host is a server with one actor of three envs, whose first half asks about the first two slots.
type host struct {
	*Server
	t       *testing.T
	ring    *shm.Ring
	weights *shm.Weights
	client  *Client
	window  trajectory.Window
}

func newHost(t *testing.T) *host {
	arch, err := network.NewArchitecture(testkit.FlatSpec(5, 3), network.Settings{Hidden: []int{8}, LSTM: 4})
	testkit.Must(t, err)
	layout, a := arch.Layout(4), testkit.Arena(t)
	o := Options{Geometry: Geometry{Layout: layout, Actors: schedule.Actors{Count: 1, EnvsEach: 3}}, Architecture: arch, Schedule: schedule.Async{}, BatchSize: 1}
	h := &host{Server: NewServer(a, cpu.New(a, layout, o.BatchSize, 1), o), t: t, weights: testkit.Weights(t, arch.Len())}
	t.Cleanup(func() { testkit.Must(t, h.Close()) })
	testkit.Must(t, h.Open())
	ring, producers := testkit.Ring(t, shm.Geometry{Producers: 1, Vector: 3, Batch: 3, SlotBytes: layout.Bytes})
	clients, err := Attach(o.Geometry, 0, h.Files(0), producers[0])
	testkit.Must(t, err)
	h.ring, h.client = ring, clients[0]
	h.window = trajectory.RandomPool(rng.New(1), layout, 2).CopyTo(ring.Pool()[:2*layout.Bytes]).Window(1)
	h.publish(0)
	return h
}

func (h *host) publish(version int64) {
	testkit.Must(h.t, h.weights.Publish(version, func(params []float32) error {
		copy(params, testkit.Normal(rng.New(uint64(version)), len(params)))
		return nil
	}))
}

// serve returns the channel that gets the error of Run.
func (h *host) serve() <-chan error {
	ctx, cancel := context.WithCancel(h.t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- h.Run(ctx, h.ring.Pool(), h.weights.Reader(0))
		close(ended)
	}()
	h.t.Cleanup(func() { cancel(); testkit.Must(h.t, <-ended) })
	return ended
}

func ignore(int, distribution.Row, int64) error { return nil }

func TestARequestGetsTheNewestWeightsAndAllocatesNothing(t *testing.T) {
	h := newHost(t)
	h.serve()
	ask := func() (logits []float32, version int64) {
		for _, sequence := range h.window.Sequences {
			clear(sequence.State)
		}
		testkit.Must(t, h.client.Infer(nil, h.window, func(_ int, row distribution.Row, v int64) error {
			logits, version = append(logits, row.Policy...), v
			return nil
		}))
		return logits, version
	}
	first, _ := ask()
	again, _ := ask()
	h.publish(7)
	newer, version := ask()
	if len(first) != 6 || !slices.Equal(first, again) || slices.Equal(first, newer) || version != 7 || h.window.Sequences[1].State[0] == 0 {
		t.Errorf("the logits are %v, %v and then, at version %d, %v", first, again, version, newer)
	}
	testkit.NoAllocations(t, func() error { return h.client.Infer(nil, h.window, ignore) })
}

func TestTheRequestOfADeadActorIsForgotten(t *testing.T) {
	h := newHost(t)
	asked := make(chan error)
	go func() { asked <- h.client.Infer(nil, h.window, ignore) }()
	for !h.Owes(0) {
		time.Sleep(time.Millisecond)
	}
	h.client.Stop()
	if err := <-asked; !errors.Is(err, shm.ErrStopped) {
		t.Fatalf("a wait that was stopped gives %v", err)
	}
	h.Reclaim(0)
	if served, err := h.serveWaiting(h.ring.Pool(), h.weights.Reader(0)); served || err != nil || h.Owes(0) {
		t.Errorf("it is served: %v, %v", served, err)
	}
}

func TestARequestForNoSlotIsAnErrorThatNamesItsActor(t *testing.T) {
	h := newHost(t)
	h.client.mailbox.slots[1], *h.client.mailbox.count = 99, 2
	h.client.mailbox.handToServer()
	if err := <-h.serve(); !strings.Contains(fmt.Sprint(err), "actor 0 has asked for row 0 of slot 99") {
		t.Errorf("got %v", err)
	}
}
