package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

const parameters, batch = 50_000, 4

var shapes = wire.Weights{{parameters / 100, 100}}

// learner is a server whose batches the test takes.
type learner struct {
	*Server
	t         testing.TB
	ring      *shm.Ring
	file      join.File
	version   atomic.Int64
	flattened atomic.Int64
	close     func(finished bool)
}

func newLearner(t testing.TB, layout *trajectory.Layout, nodes int, timeout time.Duration, changes ...func(*ServerOptions)) *learner {
	g := shm.Geometry{Queue: batch, Batch: batch, SlotBytes: layout.Bytes, Guests: nodes, Credits: 1}
	o := ServerOptions{Layout: layout, Geometry: g, Weights: shapes, Timeout: timeout}
	for _, change := range changes {
		change(&o)
	}
	l := &learner{t: t, Server: NewServer(testkit.Arena(t), o)}
	l.ring, _ = testkit.Ring(t, g)
	secret, err := join.NewSecret()
	testkit.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	l.file = secret.File(listener.Addr().String())
	l.Published(0)
	flatten := func(into []float32, _ int64) int64 {
		l.flattened.Add(1)
		version := l.version.Load()
		for i := range into {
			into[i] = float32(version) + float32(i)
		}
		return version
	}
	l.Register(rpc.NewServer(o.Limits(), secret, hclog.NewNullLogger()))
	l.Open(Run{Description: &pb.DescribeResponse{ConfigId: "a"}, Ring: l.ring, Flatten: flatten, Log: hclog.NewNullLogger(), Restarted: func(int) {}})
	l.port.Serve(listener)
	var once sync.Once
	l.close = func(finished bool) { once.Do(func() { l.Close(finished) }) }
	t.Cleanup(func() { l.close(true); testkit.Must(t, l.ring.Audit()) })
	return l
}

// learn takes a batch, shows it to see, and publishes.
func (l *learner) learn(see func(trajectory.Slot)) {
	var indices [batch]int32
	testkit.Must(l.t, l.ring.Take(indices[:]))
	for _, index := range indices {
		see(l.options.Layout.Slot(l.ring.Pool(), int(index)))
	}
	l.Published(l.version.Add(1))
	l.ring.Release(indices[:])
}

func (l *learner) connect() *Connection {
	c, err := Connect(l.t.Context(), l.file, 1)
	testkit.Must(l.t, err)
	l.t.Cleanup(func() { _ = c.Close() })
	return c
}

// node is always full of one trajectory, whose reward is the node's name.
type node struct {
	sample  trajectory.Slot
	version atomic.Int64
	ended   chan error
}

func (l *learner) node(name, slots int) *node {
	layout := l.options.Layout
	ctx, cancel := context.WithCancel(l.t.Context())
	pool := trajectory.NewPool(layout, slots)
	s := cyclic.NewBlockingRing(pool.Bytes(), slots)
	context.AfterFunc(ctx, s.Stop)
	n := &node{sample: trajectory.RandomPool(rng.New(uint64(name)), layout, 1).Slots[0], ended: make(chan error, 1)}
	n.sample.Rewards()[0] = float32(name)
	for _, slot := range pool.Slots {
		copy(slot.Bytes(), n.sample.Bytes())
	}
	link := NewLink(testkit.Arena(l.t), layout, shapes)
	collect := link.Attach(s, slots, func(version int64, weights []float32) {
		// The last weight is the largest of its row, which int8 keeps too.
		torn := math.Abs(float64(weights[parameters-1])-float64(version+parameters-1)) > 0.1 || !l.options.Int8 && weights[0] != float32(version)
		if version < n.version.Swap(version) || torn {
			l.t.Errorf("version %d is old or torn", version)
		}
	})
	c, joined := l.connect(), make(chan struct{})
	var work sync.WaitGroup
	l.t.Cleanup(func() { cancel(); work.Wait() })
	work.Go(func() { _ = collect() })
	work.Go(func() { n.ended <- link.Act(ctx, c, 1, func([]*pb.Vector) { close(joined) }) })
	select {
	case <-joined:
	case err := <-n.ended:
		n.ended <- err
	}
	return n
}

// stream opens Act by hand, and reads until the first weights have come.
func (l *learner) stream() pb.Learner_ActClient {
	c := l.connect()
	stream, err := pb.NewLearnerClient(c.client).Act(c.withMetadata(l.t.Context()))
	testkit.Must(l.t, err)
	for got := 0; got < 4*parameters; {
		m, err := stream.Recv()
		testkit.Must(l.t, err)
		got += len(m.GetWeights())
	}
	return stream
}

// until reads a stream up to a credit, or to its end.
func until(stream pb.Learner_ActClient, credit bool) error {
	for {
		if m, err := stream.Recv(); err != nil || credit && m.GetCredit() > 0 {
			return err
		}
	}
}

var (
	atari = trajectory.NewLayout(testkit.Atari, 20, 0)
	small = trajectory.NewLayout(testkit.FlatSpec(3, 2), 5, 0)
)

func TestTrajectoriesComeUpWholeAndWeightsGoDownEncodedOnce(t *testing.T) {
	l := newLearner(t, atari, 3, time.Minute)
	nodes, counts := []*node{l.node(0, 64), l.node(1, 4), l.node(2, 1)}, make([]int, 3)
	for slices.Min(counts) < 20 || nodes[0].version.Load() == 0 {
		l.learn(func(slot trajectory.Slot) {
			name := int(slot.Rewards()[0])
			counts[name]++
			if !bytes.Equal(slot.Frame(0, 20), nodes[name].sample.Frame(0, 20)) {
				t.Fatalf("a trajectory of node %d is torn", name)
			}
		})
		if counts[0] > 5000 {
			t.Fatalf("the largest node starves another: %v", counts)
		}
	}
	if flattened := l.flattened.Load(); flattened > l.version.Load()+1 {
		t.Errorf("%d versions were encoded %d times", l.version.Load()+1, flattened)
	}
	if count, received, sent := l.Traffic(); count != 3 || received < int64(60*atari.Bytes) || sent < 4*4*parameters {
		t.Errorf("the traffic is %d nodes, %d bytes up and %d down", count, received, sent)
	}
	l.close(true)
	for _, n := range nodes {
		testkit.Must(t, <-n.ended)
	}
}

func TestOnlyANodeThatSaysItReadsInt8IsSentThat(t *testing.T) {
	l := newLearner(t, small, 2, time.Minute, func(o *ServerOptions) { o.Int8 = true })
	l.node(0, 1)
	_, _, toNew := l.Traffic()
	l.stream() // It waits for four bytes of each weight.
	_, _, toBoth := l.Traffic()
	if toNew > 1.3*parameters || toBoth < 4*parameters {
		t.Errorf("%d weights took %d bytes to a new node, and %d more to an old one", parameters, toNew, toBoth-toNew)
	}
}

func TestANodeThatSendsNothingIsSentOneVersion(t *testing.T) {
	l := newLearner(t, small, 2, time.Minute)
	idle := l.stream()
	l.node(1, 4)
	for range 50 {
		l.learn(func(trajectory.Slot) {})
	}
	l.close(false)
	if m, err := idle.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v bytes and %v, want only the news that the learner has stopped", len(m.GetWeights()), err)
	}
}

func TestClientsWithWrongCredentialsAreRefusedWithAReason(t *testing.T) {
	l := newLearner(t, small, 1, time.Minute)
	other, err := join.NewSecret()
	testkit.Must(t, err)
	wrongToken, wrongCertificate := l.file, other.File(l.file.Address)
	wrongToken.Token, wrongCertificate.Token = other.Token, l.file.Token
	for want, file := range map[string]join.File{"the token is not this run's": wrongToken, "the certificate is not the one": wrongCertificate} {
		if _, err := Connect(t.Context(), file, 1); !errors.Is(err, rpc.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	c := l.connect()
	for want, sent := range map[codes.Code][3]string{
		codes.Unauthenticated: {"", "1", "a"}, codes.FailedPrecondition: {l.file.Token, "2", "a"}, codes.Aborted: {l.file.Token, "1", "b"},
	} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), pb.TokenKey, "Bearer "+sent[0], pb.VersionKey, sent[1], pb.ConfigKey, sent[2])
		stream, err := pb.NewLearnerClient(c.client).Act(ctx)
		testkit.Must(t, err)
		if _, err := stream.Recv(); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	l.node(0, 4)
	_, late := Connect(t.Context(), l.file, 1)
	for _, err := range []error{late, NewLink(testkit.Arena(t), small, shapes).Act(t.Context(), c, 1, nil)} {
		if !errors.Is(err, rpc.ErrFull) || !strings.Contains(err.Error(), "raise cluster.max_nodes") {
			t.Errorf("one node too many gets %v", err)
		}
	}
	l.learn(func(trajectory.Slot) {})
	health, err := grpc_health_v1.NewHealthClient(c.client).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if err != nil || health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("the health is %v, %v", health, err)
	}
}

// garbage is a codec that sends bytes that are no message.
type garbage struct{}

func (garbage) Marshal(any) ([]byte, error) { return []byte{0x0a, 0x7f}, nil }
func (garbage) Unmarshal([]byte, any) error { return nil }
func (garbage) Name() string                { return "proto" }

func TestABadNodeIsDroppedAndTheOthersGoOn(t *testing.T) {
	l := newLearner(t, small, 8, time.Minute)
	bad := trajectory.RandomPool(rng.New(1), small, 1).Slots[0]
	bad.DiscreteAction(4)[0] = 99
	for want, misbehave := range map[string]func(pb.Learner_ActClient) error{
		"InvalidArgument desc = a piece comes with no credit": func(s pb.Learner_ActClient) error { return s.Send(&pb.ActRequest{Piece: []byte{1}}) },
		"InvalidArgument desc = more than":                    func(s pb.Learner_ActClient) error { return s.Send(&pb.ActRequest{Offer: 1 << 31}) },
		"ResourceExhausted":                                   func(s pb.Learner_ActClient) error { return s.Send(&pb.ActRequest{Piece: make([]byte, 40_000)}) },
		"a bad trajectory: row 4 has the action 99": func(s pb.Learner_ActClient) error {
			return errors.Join(s.Send(&pb.ActRequest{Offer: 3}), until(s, true), wire.NewEncoder(testkit.Arena(t)).Encode(bad, s.Send))
		},
	} {
		stream := l.stream()
		testkit.Must(t, misbehave(stream))
		if err := until(stream, false); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	c := l.connect()
	stream, err := pb.NewLearnerClient(c.client).Act(c.withMetadata(t.Context()), grpc.ForceCodec(garbage{}))
	testkit.Must(t, errors.Join(err, stream.Send(nil)))
	if err := until(stream, false); !strings.Contains(fmt.Sprint(err), "InvalidArgument desc = a message is no ActRequest") {
		t.Errorf("garbage gets %v", err)
	}

	l.node(7, 4)
	for range 10 {
		l.learn(func(slot trajectory.Slot) {
			if slot.Rewards()[0] != 7 {
				t.Fatal("a refused trajectory reached the learner")
			}
		})
	}
}

func TestUnusedCreditsAreTakenBack(t *testing.T) {
	l := newLearner(t, small, 3, time.Second)
	// Between them, these two hold the whole pool, one of them in the middle of a trajectory.
	first, second := l.stream(), l.stream()
	for _, stream := range []pb.Learner_ActClient{first, second} {
		testkit.Must(t, errors.Join(stream.Send(&pb.ActRequest{Offer: 100}), until(stream, true)))
	}
	testkit.Must(t, second.Send(&pb.ActRequest{Header: &pb.Header{}, Piece: []byte{0}}))
	l.node(1, 4)
	l.learn(func(trajectory.Slot) {})
	if err := until(first, false); !strings.Contains(fmt.Sprint(err), "it left its credits unused for 1s") {
		t.Errorf("got %v", err)
	}
}

func TestANodeThatStopsReadingIsDropped(t *testing.T) {
	l := newLearner(t, small, 1, time.Second)
	// With so small a window, gRPC takes in less than one version of the weights.
	deaf, err := grpc.NewClient(l.file.Address, grpc.WithTransportCredentials(credentials.NewTLS(l.file.TLS(nil))), grpc.WithStaticStreamWindowSize(64<<10))
	testkit.Must(t, err)
	defer deaf.Close()
	_, err = pb.NewLearnerClient(deaf).Act(l.connect().withMetadata(t.Context()))
	testkit.Must(t, err)
	for _, want := range []int{1, 0} {
		for deadline := time.Now().Add(time.Minute); int(l.nodes.Load()) != want; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("there are never %d nodes", want)
			}
		}
	}
}

func TestAConnectionThatNeverSpeaksDoesNotHoldUpTheEnd(t *testing.T) {
	l := newLearner(t, small, 1, time.Hour)
	mute, err := net.Dial("tcp", l.file.Address)
	testkit.Must(t, err)
	defer mute.Close()
	l.connect() // by now the server has accepted both
	l.close(true)
	if _, err := mute.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

// TestMain is also a node, for the test that must not count a node's allocations.
func TestMain(m *testing.M) {
	if text := os.Getenv("BRIDGE_TEST_JOIN"); text != "" {
		testing.Benchmark(func(b *testing.B) { // only for a testing.TB
			l := &learner{t: b, Server: &Server{options: ServerOptions{Layout: atari}}}
			testkit.Must(b, json.Unmarshal([]byte(text), &l.file))
			testkit.Must(b, <-l.node(0, 16).ended)
			os.Exit(0)
		})
		os.Exit(1)
	}
	m.Run()
}

// The frames are noise, and a version of the weights goes out for every four trajectories.
func TestTheReceiverAllocatesUnder4KBATrajectory(t *testing.T) {
	l := newLearner(t, atari, 1, time.Minute)
	node := exec.CommandContext(t.Context(), os.Args[0])
	node.Env = append(os.Environ(), "BRIDGE_TEST_JOIN="+string(l.file.JSON()))
	testkit.Must(t, node.Start())
	allocated := func(updates int) uint64 {
		for range updates {
			l.learn(func(trajectory.Slot) {})
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.TotalAlloc
	}
	warm := allocated(50)
	each := (allocated(500) - warm) / (500 * batch)
	t.Logf("%d bytes for each trajectory of %d", each, atari.Bytes)
	if each >= 4000 {
		t.Fail()
	}
	l.close(true)
	testkit.Must(t, node.Wait())
}
