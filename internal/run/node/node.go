package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/protocol"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

// node is the actors of one config, with their ring. They may outlast a connection.
type node struct {
	spec     *run.Spec
	plan     *plan.Plan
	configID string
	seed     uint64
	fail     func(error) // is called with any error that ends the node

	arena     *arena.Arena
	parts     run.NodeParts
	weights   *shm.Weights
	opponents *selfplay.Shared
	server    *inference.Server // nil if each actor runs the network itself

	work       sync.WaitGroup
	stopActors func() // nil until they have been started
}

// newNode plans a node for a learner's run, takes its memory, and starts to collect full slots.
func newNode(ctx context.Context, learner *pb.DescribeResponse, overrides []string, fail func(error)) (*node, error) {
	spec, err := resolve(ctx, learner, overrides)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(spec)
	if err != nil {
		return nil, err
	}
	if err := p.CheckHere(); err != nil {
		return nil, err
	}
	log := hclog.FromContext(ctx)
	gpu, err := run.CheckGPU(spec.Config, log)
	if err != nil {
		return nil, err
	}

	n := &node{spec: spec, plan: p, configID: learner.GetConfigId(), seed: learner.GetSeed(), fail: fail, arena: arena.New()}
	n.parts = run.NewNodeParts(n.arena, spec.Policy, spec.Ring)
	n.server = run.NewInferenceServer(n.arena, spec, gpu)
	if err := n.open(log); err != nil {
		return nil, errors.Join(err, n.close())
	}
	log.Info("resources", "memory", arena.Size(p.HostBytes), "actors", spec.Actors.Count, "envs_each", spec.Actors.EnvsEach, "env", spec.Config.Env.Kind)
	return n, nil
}

// resolve returns this host's spec for a learner's run, if the env here is the same as there.
func resolve(ctx context.Context, learner *pb.DescribeResponse, overrides []string) (*run.Spec, error) {
	c, err := config.LoadNode(learner.GetConfig(), overrides)
	if err != nil {
		return nil, err
	}
	h := run.LocalHost()
	h.IsNode = true
	h.VacantActors = int(learner.GetVacant())
	spec, err := run.Probe(ctx, c, h)
	if err != nil {
		return nil, err
	}
	if !protocol.Matches(learner, spec.Policy.Architecture, spec.Policy.Layout) {
		return nil, c.Problem("env", fmt.Sprintf("on this node its spaces are %s, but the learner's are %v -> %v; install the same version of it",
			spec.Env.Spaces(), learner.GetObservation(), learner.GetAction()))
	}
	return spec, nil
}

func (n *node) open(log hclog.Logger) (err error) {
	if err := n.arena.Err(); err != nil {
		return err
	}
	if err := n.parts.Ring.Open(); err != nil {
		return err
	}
	n.weights, err = shm.NewWeights(n.spec.Policy.Architecture.Len(), n.spec.WeightReaders())
	if err != nil {
		return err
	}
	n.opponents, err = selfplay.Create(n.spec.Config.SelfPlay.Pool, n.spec.Policy.Architecture.Len())
	if err != nil {
		return err
	}
	if n.opponents != nil {
		n.parts.Link.OnOpponent = func(number, version int64, flat []float32) {
			_ = n.opponents.Put(number, version, n.unflatten(flat)) // it fails only if that function does
		}
	}
	if err := run.OpenInferenceServer(n.spec, n.server, n.weights, log); err != nil {
		return err
	}
	run.LimitHeap(n.plan.HeapBytes)

	collect := n.parts.Link.Attach(n.parts.Ring, n.spec.Ring.Slots(), n.publish)
	n.work.Go(func() {
		if err := collect(); !errors.Is(err, shm.ErrStopped) {
			n.fail(err)
		}
	})
	return nil
}

// publish passes weights from the learner on to the actors. In lockstep, that begins a round.
func (n *node) publish(version int64, flat []float32) {
	_ = n.weights.Publish(version, n.unflatten(flat)) // it fails only if that function does
	n.parts.Ring.Begin(version)
}

func (n *node) unflatten(flat []float32) func(params []float32) error {
	return func(params []float32) error {
		n.parts.Flattener.Unflatten(params, flat)
		return nil
	}
}

// startActors comes once there are weights, and does nothing if the actors run already. assigned is their envs, if
// the learner decides those.
func (n *node) startActors(ctx context.Context, assigned []*pb.Vector) {
	if n.stopActors != nil {
		return
	}
	ranges := run.EnvRange{Seed: n.seed}.ForActors(n.spec.Actors)
	for i := range min(len(assigned), len(ranges)) {
		ranges[i].First = int(assigned[i].GetFirstEnv())
		ranges[i].Seed = assigned[i].GetSeed()
	}
	ctx, n.stopActors = context.WithCancel(ctx)
	log := hclog.FromContext(ctx)
	n.work.Go(func() {
		actors.Supervise(ctx, actors.Options{
			Settings:     n.spec.Config.Actors,
			Job:          actors.NewJob(n.spec, n.plan.ActorHeapBytes),
			EnvRanges:    ranges,
			Budget:       n.plan.Budget(),
			Ring:         n.parts.Ring,
			Weights:      n.weights,
			Opponents:    n.opponents,
			Server:       n.server,
			ServerReader: n.weights.Reader(n.spec.InferenceReader()),
			Log:          log,
			OnRestart:    func() { n.parts.Link.Restarts.Add(1) },
			Fail:         n.fail,
		})
	})
	n.work.Go(func() { n.logProgress(ctx, log) })
}

func (n *node) logProgress(ctx context.Context, log hclog.Logger) {
	const every = 30 * time.Second
	var before int64
	for sleep(ctx, every) {
		steps := n.parts.Link.Sent.Load() * int64(n.spec.Policy.Layout.T)
		log.Info("progress", "steps", steps, "steps_per_second", (steps-before)/int64(every.Seconds()))
		before = steps
	}
}

func (n *node) close() error {
	if n.stopActors != nil {
		n.stopActors()
	}
	n.parts.Ring.Stop()
	n.work.Wait()
	var err error
	if n.server != nil {
		err = n.server.Close()
	}
	if n.weights != nil {
		err = errors.Join(err, n.parts.Ring.Audit(), n.weights.Close())
	}
	return errors.Join(err, n.opponents.Close(), n.parts.Ring.Close(), n.arena.Close())
}

// sleep waits for so long, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
