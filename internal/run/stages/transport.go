package stages

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/protocol"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

// SharedMemory passes slots between one actor and the learner. Nothing is ever copied, so they are empty.
func (s *Stages) SharedMemory(meter Meter) (err error) {
	batch := make([]int32, s.spec.Ring.Batch)
	vector := make([]int32, s.envRange.Count)
	a := arena.New()
	ring := shm.NewRing(a, shm.Geometry{Producers: 1, Vector: len(vector), Queue: len(batch), Batch: len(batch), SlotBytes: arena.CacheLine})
	defer func() { err = errors.Join(err, ring.Close(), a.Close()) }()
	if err := ring.Open(); err != nil {
		return err
	}
	producer := ring.Local(0)
	var producing sync.WaitGroup
	defer producing.Wait()
	defer producer.Stop()
	producing.Go(func() {
		for producer.Acquire(vector) == nil {
			producer.Submit(vector)
		}
	})
	for {
		if err := ring.Take(batch); err != nil {
			return err
		}
		if !meter(s.steps(len(batch))) {
			return nil
		}
		ring.Release(batch)
	}
}

// Traffic is the bytes that a step takes on a connection, in each direction.
type Traffic struct{ Up, Down float64 }

// GRPC sends the sample over loopback, and for each batch new weights come back. Both ends are in this process.
func (s *Stages) GRPC(ctx context.Context, meter Meter) (_ Traffic, err error) {
	policy := s.spec.Policy
	options := run.ServerOptions(s.spec)
	options.Int8 = run.ChooseWeightsEncoding(s.spec.Config, policy.Architecture).Cluster.Weights == config.Int8
	options.Geometry = shm.Geometry{Guests: 1, Batch: 1, Credits: s.spec.Config.Cluster.Credits, SlotBytes: policy.Layout.Bytes}
	a := arena.New()
	ring := shm.NewRing(a, options.Geometry)
	server := bridge.NewServer(a, options)
	flattener := protocol.NewFlattener(a, policy.Architecture, policy.Layout)
	defer func() { err = errors.Join(err, ring.Close(), a.Close()) }()
	secret, err := join.NewSecret()
	if err := errors.Join(err, a.Err(), ring.Open()); err != nil {
		return Traffic{}, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Traffic{}, err
	}

	var version atomic.Int64
	server.Published(0)
	port := rpc.NewServer(options.Limits(), secret, hclog.NewNullLogger())
	server.Register(port)
	server.Open(bridge.Run{
		Description: protocol.Describe(policy.Architecture, policy.Layout),
		Ring:        ring,
		Log:         hclog.NewNullLogger(),
		Restarted:   func(int) {},
		Flatten: func(flat []float32, _ int64) int64 {
			flattener.Flatten(flat, s.weights)
			return version.Load()
		},
	})
	port.Serve(listener)
	sent := make(chan error, 1)
	go func() {
		sent <- s.send(ctx, secret.File(listener.Addr().String()))
		ring.Stop()
	}()
	traffic := s.receive(ring, server, &version, meter)
	server.Close(true)
	return traffic, <-sent
}

// receive is a learner that learns nothing. If the ring stops first, the sender says why.
func (s *Stages) receive(ring *shm.Ring, server *bridge.Server, version *atomic.Int64, meter Meter) (traffic Traffic) {
	batchSteps := s.steps(s.spec.Ring.Batch)
	slot := make([]int32, 1)
	// The count starts after the first batch, which follows the handshake and the first weights.
	var firstUp, firstDown int64
	for {
		for range s.spec.Ring.Batch {
			if ring.Take(slot) != nil {
				return traffic
			}
			ring.Release(slot)
		}
		_, up, down := server.Traffic()
		if version.Load() == 0 {
			firstUp, firstDown = up, down
		} else {
			steps := float64(version.Load()) * float64(batchSteps)
			traffic = Traffic{Up: float64(up-firstUp) / steps, Down: float64(down-firstDown) / steps}
		}
		if !meter(batchSteps) {
			return traffic
		}
		server.Published(version.Add(1))
	}
}

// send is a node whose slots are full again as soon as they have been sent.
func (s *Stages) send(ctx context.Context, file join.File) (err error) {
	policy := s.spec.Policy
	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	link := bridge.NewLink(a, policy.Layout, protocol.Weights(policy.Architecture))
	flattener := protocol.NewFlattener(a, policy.Architecture, policy.Layout)
	params := arena.Take[float32](a, arena.Weights, policy.Architecture.Len())
	if err := a.Err(); err != nil {
		return err
	}
	connection, err := bridge.Connect(ctx, file, 1)
	if err != nil {
		return err
	}
	defer connection.Close()
	ring := cyclic.NewBlockingRing(s.sample, s.envRange.Count)
	collect := link.Attach(ring, s.envRange.Count, func(_ int64, flat []float32) { flattener.Unflatten(params, flat) })
	var collecting sync.WaitGroup
	defer collecting.Wait()
	defer ring.Stop()
	collecting.Go(func() { _ = collect() }) // it ends with the ring
	return link.Act(ctx, connection, 1, func([]*pb.Vector) {})
}
