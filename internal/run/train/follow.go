package train

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/reconnect"
	"github.com/impala/impala/internal/run/version"
	"github.com/impala/impala/learner"
)

// Join is a further learner of a run on another host, until that has finished. If the group ends before then, so does
// it: whatever starts the run again starts all its learners.
func Join(ctx context.Context, o reconnect.Options, overrides []string) error {
	loop := reconnect.Loop[*group.Follower]{
		Options: o,
		Connect: func(ctx context.Context, file join.File) (*group.Follower, error) { return dial(ctx, file, 0) },
		Use: func(ctx context.Context, leader *group.Follower) (retry bool, err error) {
			listen := "cluster.listen=" + net.JoinHostPort(leader.LocalHost(), "0")
			f := &follower{leader: leader, host: run.LocalHost(), overrides: slices.Concat([]string{listen}, overrides), joinPath: o.File}
			return false, f.follow(ctx)
		},
	}
	return loop.Run(ctx)
}

func dial(ctx context.Context, file join.File, rank int) (*group.Follower, error) {
	return group.Dial(ctx, file, &group.Hello{Release: version.Current().Version, Rank: uint32(rank)})
}

// follower is one start of a learner other than the first. It has no folder: it reports to the first, which decides
// when the run ends.
type follower struct {
	member
	leader    *group.Follower
	host      run.Host
	overrides []string
	joinPath  string

	restarts atomic.Int64 // of actors, since the last report
}

// follow returns nil if the run has finished. The first learner is told of any failure.
func (f *follower) follow(ctx context.Context) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	f.leader.Watch(stop)
	// The reason must reach the first learner before that notices a neighbor gone.
	var leaving sync.WaitGroup
	leaving.Go(func() {
		<-ctx.Done()
		f.leader.Leave(context.Cause(ctx))
	})
	defer leaving.Wait()
	defer stop(nil)

	a := arena.New()
	defer func() { err = errors.Join(err, a.Close()) }()
	if err := f.build(ctx, a); err != nil {
		stop(err)
		return unlessFinished(context.Cause(ctx))
	}
	defer func() { err = errors.Join(err, f.close()) }()
	stop(f.run(ctx, stop))
	return unlessFinished(context.Cause(ctx))
}

func unlessFinished(cause error) error {
	if errors.Is(cause, group.ErrFinished) {
		return nil
	}
	return cause
}

// build resolves the first learner's config for this host, and takes this learner's memory.
func (f *follower) build(ctx context.Context, a *arena.Arena) error {
	assigned := f.leader.Assignment
	c, err := config.LoadLearner(assigned.GetConfig(), f.overrides)
	if err != nil {
		return err
	}
	f.host.Rank = int(assigned.GetRank())
	spec, err := run.Probe(ctx, c, f.host)
	if err != nil {
		return err
	}
	switch {
	case spec.Env.Spaces() != assigned.GetSpaces():
		return c.Problem("env", fmt.Sprintf("here its spaces are %s, but the first learner's are %s; install the same version of it", spec.Env.Spaces(), assigned.GetSpaces()))
	case uint64(spec.Policy.Architecture.TrainableLen()) != assigned.GetGradientLen():
		return c.Problem("model", "here it has other parameters than on the first learner's host; run the same program on both")
	case spec.Learner.Device.OnGPU != assigned.GetOnGpu():
		return c.Problem("learner.device", "a CPU and a GPU round differently, so all learners must be on CPUs or all on GPUs")
	}
	log := hclog.FromContext(ctx)
	p, gpu, err := planHere(spec, log)
	if err != nil {
		return err
	}
	f.member = newMember(a, spec, p, gpu, log)
	return nil
}

// open takes the device's memory, the shared memory and a port. Nodes and the next learner pin a certificate of this
// learner's own, so the run's key never leaves the first.
func (f *follower) open() error {
	if err := run.OpenDevice(f.spec, f.Device); err != nil {
		return err
	}
	if err := errors.Join(f.openOpponents(), f.openSharedMemory()); err != nil {
		return err
	}
	secret, err := join.NewSecret()
	if err != nil {
		return err
	}
	secret.Token = f.leader.Token()
	if err := f.listen(secret, ""); err != nil {
		return err
	}
	f.limitRuntime()
	return nil
}

// run joins the ring and learns, until ctx ends or it fails.
func (f *follower) run(ctx context.Context, stop func(error)) (err error) {
	if err := f.open(); err != nil {
		return err
	}
	f.logResources()
	defer context.AfterFunc(ctx, f.Ring.Stop)()
	f.Group.Register(ctx, stop, f.port)
	f.port.Serve(f.listener)
	defer func() {
		stop(err)
		f.closePort(errors.Is(context.Cause(ctx), group.ErrFinished))
	}()

	ready := f.ready()
	ready.Address = group.AddressOf(f.joinFile)
	if err := f.leader.Assemble(f.Group, ready); err != nil {
		return err
	}
	if err := f.synchronize(); err != nil {
		return err
	}
	stopActors, err := f.startActing(ctx, stop, func(actors int) { f.restarts.Add(int64(actors)) })
	if err != nil {
		return err
	}
	defer stopActors()
	f.log.Info("joined", "rank", f.spec.Host.Rank, "learners", f.spec.Config.Learner.Count, "steps", f.Learner.Progress.Steps)
	go f.warnOfShortages(ctx)

	afterUpdate := f.afterUpdate
	for err == nil {
		err = f.Learner.Learn(f.Ring, &f.member, afterUpdate)
	}
	if errors.Is(err, learner.ErrDiverged) {
		// The first learner must find that out for itself, or it would take this for a loss, and save.
		select {
		case <-ctx.Done():
		case <-time.After(f.spec.Config.Cluster.Timeout):
		}
	}
	stop(err)
	return err
}

func (f *follower) afterUpdate(u *learner.Update) {
	f.leader.Report(metrics.NewDigest(f.Digest, f.spec.Policy.Layout.Extras, u, int(f.restarts.Swap(0)), f.traffic()))
	f.actOn(u.Progress.Updates)
}

func (f *follower) warnOfShortages(ctx context.Context) {
	warn := f.shortageWarner(f.joinPath)
	for ticks := time.Tick(reportEvery(f.spec.Config)); ; {
		select {
		case <-ticks:
			warn()
		case <-ctx.Done():
			return
		}
	}
}
