package train

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/shm"
)

// member is what each of a run's learners has, whether or not it is the first: a ring, actors and a port.
type member struct {
	run.LearnerParts
	inference *inference.Server // nil if each actor runs the network itself
	spec      *run.Spec
	plan      *plan.Plan
	log       hclog.Logger

	weights       *shm.Weights
	opponents     *selfplay.Shared // nil without self-play
	snapshotSteps int64            // when the newest of those was taken

	// These are zero for a single learner with no cluster.listen.
	listener net.Listener
	port     *rpc.Server
	joinFile join.File
}

// planHere refuses a learner that does not fit this host, and checks its GPU if it has one.
func planHere(spec *run.Spec, log hclog.Logger) (*plan.Plan, cuda.GPU, error) {
	p, err := plan.New(spec)
	if err != nil {
		return nil, cuda.GPU{}, err
	}
	if err := p.CheckHere(); err != nil {
		return nil, cuda.GPU{}, err
	}
	gpu, err := run.CheckGPU(spec.Config, log)
	return p, gpu, err
}

func newMember(a *arena.Arena, spec *run.Spec, p *plan.Plan, gpu cuda.GPU, log hclog.Logger) member {
	return member{LearnerParts: run.NewLearnerParts(a, spec, gpu), inference: run.NewInferenceServer(a, spec, gpu), spec: spec, plan: p, log: log}
}

// openSharedMemory creates the slots, and the room for the published weights.
func (m *member) openSharedMemory() (err error) {
	if err := m.Ring.Open(); err != nil {
		return err
	}
	m.weights, err = shm.NewWeights(m.spec.Policy.Architecture.Len(), m.spec.WeightReaders())
	if err != nil {
		return err
	}
	run.PinShared(m.Device, m.Ring.Pool(), m.weights.Bytes(), m.log)
	m.logDriverFootprint()
	return run.OpenInferenceServer(m.spec, m.inference, m.weights, m.log)
}

// listen opens the port, but lets nobody in yet. earlier is its address at the last start, if there was one. Learners
// that are all on one host meet on loopback.
func (m *member) listen(secret join.Secret, earlier string) (err error) {
	c := m.spec.Config
	address, advertise := "127.0.0.1:0", ""
	if c.Cluster.Listens() {
		address, advertise = c.Cluster.Listen, c.Cluster.Advertise
	}
	m.listener, address, err = join.Listen(address, advertise, earlier)
	if err != nil {
		return c.Problem("cluster.listen", err.Error())
	}
	m.joinFile = secret.File(address)
	m.port = rpc.NewServer(run.PortLimits(m.spec), secret, m.log)
	if m.Server != nil {
		m.Server.Register(m.port)
	}
	return nil
}

// limitRuntime holds Go to the plan, once everything has been built.
func (m *member) limitRuntime() {
	// Neither the ring's goroutine nor the connections must wait behind the learner's threads.
	procs := m.spec.Learner.Device.Threads + 1
	if m.port != nil {
		procs += m.spec.Host.CPUs
	}
	if m.inference != nil {
		procs += m.spec.Inference.Device.Threads
	}
	runtime.GOMAXPROCS(procs)
	run.LimitHeap(m.plan.HeapBytes)
}

// ready describes this learner to the first.
func (m *member) ready() *group.Ready {
	return &group.Ready{Actors: uint32(m.spec.Actors.Count), Vacant: uint32(m.spec.VacantActors)}
}

// startActing publishes the first weights, starts the actors, and lets nodes in. The actors go on until stop is called,
// whatever becomes of ctx. countRestarts hears of those here and on nodes.
func (m *member) startActing(ctx context.Context, fail func(error), countRestarts func(actors int)) (stop func(), err error) {
	m.beginSelfPlay()
	if err := m.Learner.Publish(m); err != nil {
		return nil, err
	}
	if err := m.serveNodes(countRestarts); err != nil {
		return nil, err
	}
	options := actors.Options{
		Settings:     m.spec.Share.Actors,
		Job:          actors.NewJob(m.spec, m.plan.ActorHeapBytes),
		EnvRanges:    run.EnvRange{First: m.firstEnv(), Seed: m.actorSeed()}.ForActors(m.spec.Actors),
		Budget:       m.plan.Budget(),
		Ring:         m.Ring,
		Weights:      m.weights,
		Opponents:    m.opponents,
		Server:       m.inference,
		ServerReader: m.weights.Reader(m.spec.InferenceReader()),
		Ending:       ctx.Done(),
		Log:          m.log,
		OnRestart:    func() { countRestarts(1) },
		Fail:         fail,
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var supervising sync.WaitGroup
	supervising.Go(func() { actors.Supervise(ctx, options) })

	// In lockstep at a lag of 1, the first weights play two rounds.
	for range m.spec.Ring.Rounds {
		m.Ring.Begin(m.Learner.Progress.Updates)
	}
	return func() {
		cancel()
		supervising.Wait()
	}, nil
}

// actOn follows the publishing of a version of the weights.
func (m *member) actOn(version int64) {
	if m.Server != nil {
		m.Server.Published(version)
	}
	m.Ring.Begin(version)
}

// firstEnv returns the id of this learner's first env. Only in lockstep does each env have a place in the batch.
func (m *member) firstEnv() int {
	if m.spec.Schedule.AssignsEnvs() {
		return m.spec.Learner.Options.Share.First
	}
	return 0
}

// actorSeed returns the seed of this start's actors. A resumed run has another, or it would play the same episodes
// again. So has a further learner, unless its envs have ids of their own.
func (m *member) actorSeed() uint64 {
	seed := uint64(m.spec.Config.Seed)
	if updates := m.Learner.Progress.Updates; updates > 0 {
		seed = rng.Derive(seed, rng.Resume, int(updates))
	}
	if rank := m.spec.Host.Rank; rank > 0 && !m.spec.Schedule.AssignsEnvs() {
		seed = rng.Derive(seed, rng.Learner, rank)
	}
	return seed
}

// closePort tells the nodes whether the run has finished or may be resumed, and waits until all callers have left.
func (m *member) closePort(finished bool) {
	switch {
	case m.Server != nil:
		m.Server.Close(finished)
	case m.port != nil:
		m.port.Close()
	}
}

// close undoes as much as has been opened.
func (m *member) close() (err error) {
	if m.listener != nil {
		_ = m.listener.Close() // the port has closed it already, if it ever served
	}
	if m.Group != nil {
		err = m.Group.Close()
	}
	if m.inference != nil {
		err = errors.Join(err, m.inference.Close())
	}
	err = errors.Join(err, m.Device.Close(), m.Ring.Close(), m.opponents.Close())
	if m.weights != nil {
		err = errors.Join(err, m.weights.Close())
	}
	return err
}

// wasStopped reports whether an error only says that the run's context has ended.
func wasStopped(err error) bool {
	return errors.Is(err, shm.ErrStopped) || errors.Is(err, group.ErrEnded)
}
