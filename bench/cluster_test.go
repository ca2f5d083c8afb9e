package bench

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/wire"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/cyclic"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/testkit"
	pb "github.com/impala/impala/proto"
)

var remoteOnly = []string{"actors.count=0", "cluster.listen=127.0.0.1:0"}

func (r training) joinFile() join.File {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		file, err := join.ReadFile(filepath.Join(r.dir, "join.json"))
		if err == nil || time.Now().After(deadline) {
			testkit.Must(r.b, err)
			return file
		}
	}
}

// trainRemotely runs a learner with one node, which has the default actors for this machine.
func (p program) trainRemotely(b *testing.B, roundTrip time.Duration, settings ...string) []metrics.Line {
	r := p.train(b, "atari-throughput.hcl", append(settings, remoteOnly...)...)
	file, path := r.joinFile(), filepath.Join(b.TempDir(), "join.json")
	if learner := file.Address; roundTrip > 0 {
		file.Address = testkit.NewProxy(b, func() string { return learner }, roundTrip/2).Address
	}
	testkit.Must(b, os.WriteFile(path, file.JSON(), 0o600))
	defer p.start(b, "actor", "--join", path).wait()
	return r.lines()
}

// BenchmarkTransports trains Pong over shared memory, loopback, loopback with float32 weights and a slow link in turn, five times.
func BenchmarkTransports(b *testing.B) {
	impala, settings := build(b), []string{"env.python=" + testkit.Python(b), "steps=24000", "metrics.every=2s", "actors.precision=int8"}
	for b.Loop() {
		f := figures{}
		for range 5 {
			var rate, lag float64 // over shared memory
			for _, way := range []string{"shm", "loopback", "float32", "20ms"} {
				var lines []metrics.Line
				switch way {
				case "shm":
					lines = impala.train(b, "atari-throughput.hcl", settings...).lines()
				case "float32":
					lines = impala.trainRemotely(b, 0, append(settings, "cluster.weights=float32")...)
				default:
					roundTrip, _ := time.ParseDuration(way) // loopback has none
					lines = impala.trainRemotely(b, roundTrip, settings...)
				}
				// The lag builds up over the first updates.
				lines = lines[slices.IndexFunc(lines, func(l metrics.Line) bool { return l.Updates >= 3 }):]
				last, meanLag := lines[len(lines)-1], 0.0
				for i, l := range lines[1:] {
					meanLag += *l.PolicyLag * float64(l.Updates-lines[i].Updates) / float64(last.Updates-lines[0].Updates)
				}
				note := func(name string, v float64) { f.note(way+"-"+name, v) }
				note("steps/s", last.StepsPerSecond)
				if way == "shm" {
					rate, lag = last.StepsPerSecond, meanLag
					note("lag", lag)
					continue
				}
				note("%rate", 100*last.StepsPerSecond/rate)
				note("more-lag", meanLag-lag)
				note("up-B/frame", float64(last.ReceivedBytes)/float64(last.Frames))
				note("down-B/frame", float64(last.SentBytes)/float64(last.Frames))
			}
		}
		f.report(b)
	}
}

// BenchmarkConnections has one learner take 256 nodes. They share this process, and send random
// trajectories as fast as they may.
func BenchmarkConnections(b *testing.B) {
	const nodes = 256
	impala := build(b)
	settings := append([]string{
		"env=synthetic", "env.observation=float32[64]", "env.actions=4", "model.torso=mlp", "cluster.max_nodes=256", "cluster.weights=float32",
		"steps=1e12", "duration=20s", "metrics.every=100ms", "optimizer.learning_rate=1e-6",
	}, remoteOnly...)
	var plan struct {
		HostBytes  int `json:"host_bytes"`
		Parameters int
	}
	text, err := exec.Command(string(impala), append(configured("plan", "atari-throughput.hcl", settings), "--json")...).Output()
	testkit.Must(b, errors.Join(err, json.Unmarshal(text, &plan)))
	layout := trajectory.NewLayout(testkit.FlatSpec(64, 4), 20, 0)

	for b.Loop() {
		r := impala.train(b, "atari-throughput.hcl", settings...)
		file, sent := r.joinFile(), make([]float64, nodes)
		var all errgroup.Group
		for i := range nodes {
			link := bridge.NewLink(testkit.Arena(b), layout, wire.Weights{{plan.Parameters}})
			ring := cyclic.NewBlockingRing(trajectory.RandomPool(rng.New(uint64(i)), layout, 1).Bytes(), 1)
			collect := link.Attach(ring, 1, func(int64, []float32) {})
			all.Go(func() error {
				var collector sync.WaitGroup
				defer collector.Wait()
				defer ring.Stop()
				collector.Go(func() { _ = collect() })
				c, err := bridge.Connect(b.Context(), file, 1)
				if err != nil {
					return err
				}
				defer c.Close()
				err = link.Act(b.Context(), c, 1, func([]*pb.Vector) {})
				sent[i] = float64(link.Sent.Load())
				return err
			})
		}
		testkit.Must(b, all.Wait())
		lines, peak := r.lines(), 0
		for _, l := range lines {
			peak = max(peak, *l.MemoryBytes)
		}
		last := lines[len(lines)-1]
		if last.Nodes != nodes || slices.Min(sent) == 0 || peak > plan.HostBytes {
			b.Errorf("%d nodes stayed, one sent only %v, and the peak is %s of %s", last.Nodes, slices.Min(sent), arena.Size(peak), arena.Size(plan.HostBytes))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(last.StepsPerSecond, "steps/s")
		b.ReportMetric(slices.Min(sent), "fewest-trajectories")
		b.ReportMetric(slices.Max(sent), "most-trajectories")
		b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
		b.ReportMetric(float64(plan.HostBytes)/(1<<20), "plan-MiB")
	}
}

// BenchmarkSizing gives the terms from which docs/cluster.md sizes a cluster. A node with one actor
// has a learner to itself, and the figures are for each second of either one's CPU time.
func BenchmarkSizing(b *testing.B) {
	impala := build(b)
	for _, model := range [][]string{
		{"atari-throughput.hcl", "env.python=" + testkit.Python(b), "steps=64000", "actors.precision=int8"},
		{"cartpole.hcl", "target_return=1e9", "steps=10e6", "learner.batch=32", "actors.envs=16"},
	} {
		b.Run(model[0], func(b *testing.B) {
			for b.Loop() {
				r := impala.train(b, model[0], slices.Concat(model[1:], remoteOnly, []string{"learner.threads=1"})...)
				r.joinFile()
				node := impala.start(b, "actor", "--join", filepath.Join(r.dir, "join.json"), "--count", "1")
				last := r.last()
				node.wait()
				for name, p := range map[string]*process{"learner": r.process, "node": node} {
					b.ReportMetric(float64(last.Steps)/(p.ProcessState.UserTime()+p.ProcessState.SystemTime()).Seconds(), name+"-steps/core-s")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(last.ReceivedBytes)/float64(last.Steps), "up-B/step")
				b.ReportMetric(float64(last.SentBytes)/float64(last.Updates), "down-B/update")
			}
		})
	}
}
