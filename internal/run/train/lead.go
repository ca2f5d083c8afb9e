package train

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/version"
)

// learnerGrace is the time that a learner on this host gets to end, after its actors have.
const learnerGrace = 3 * time.Second

// openPort takes calls until closePort. With several learners it waits for the others, starting those that are to be
// on this host, and gives them this one's state.
func (s *session) openPort(ctx context.Context, fail func(error)) error {
	if s.port == nil {
		return nil
	}
	if s.Leader == nil {
		s.port.Serve(s.listener)
		return nil
	}
	c := s.spec.Config
	text, err := c.RenderForLearner()
	if err != nil {
		return err
	}
	s.Group.Register(ctx, fail, s.port)
	s.Leader.Register(group.Offer{Release: version.Current().Version, Log: s.log, Assignment: &group.Assignment{
		Config: text, Spaces: s.spec.Env.Spaces(), GradientLen: uint64(s.spec.Policy.Architecture.TrainableLen()), OnGpu: s.spec.Learner.Device.OnGPU,
	}})
	placement := group.NewPlacement(ctx, s.port, c.Cluster.MaxNodes, s.spec.Schedule.AssignsEnvs())
	s.port.Serve(s.listener)

	if c.Cluster.Listens() {
		s.log.Info("waiting for the other learners, which join with `impala learner --join FILE`", "file", s.folder.JoinPath(), "learners", c.Learner.Count)
	}
	for rank := 1; rank < c.LocalLearners(); rank++ {
		if err := s.startLearner(ctx, rank, fail); err != nil {
			return fmt.Errorf("start learner %d: %w", rank, err)
		}
	}
	learners, err := s.Leader.Assemble(s.ready(), s.joinFile, c.Cluster.JoinTimeout)
	if err != nil {
		return err
	}
	if err := s.synchronize(); err != nil {
		return err
	}
	s.bytesToSynchronize.Store(s.Group.Sent())
	s.helpers.Go(func() { placement.Run(learners, c.Cluster.Timeout) })
	s.log.Info("all learners have joined", "learners", len(learners))
	return nil
}

// startLearner starts a further learner on this host, which lasts until ctx ends. It is in this process's group, so
// that Ctrl-Z suspends all together.
func (s *session) startLearner(ctx context.Context, rank int, fail func(error)) error {
	assigned := localAssignment{File: s.joinFile, Rank: rank, CPUs: s.spec.Host.CPUs}
	if first, onGPU := s.spec.Config.Learner.GPU(); onGPU {
		_, gpus, err := cuda.Survey()
		if err != nil {
			return err
		}
		assigned.Overrides = []string{fmt.Sprint("learner.device=cuda:", (first+rank)%len(gpus))}
	}
	input, err := json.Marshal(assigned)
	if err != nil {
		return err
	}
	cmd, err := host.SelfCommand(Command)
	if err != nil {
		return err
	}
	log := s.log.Named(fmt.Sprint("learner-", rank))
	process, err := child.Start(cmd, child.Options{Input: input, Line: func(line string) { log.Info(line) }})
	if err != nil {
		return err
	}
	s.helpers.Go(func() {
		select {
		case <-process.Exited():
			fail(fmt.Errorf("%w: learner %d has ended: %w", group.ErrLost, rank, process.Wait()))
		case <-ctx.Done():
			_ = process.Stop(actors.Grace(s.spec.Config.Actors.CloseTimeout) + learnerGrace) // The run's own cause says more.
		}
	})
	return nil
}

// sentToLearners returns the bytes of the updates so far.
func (s *session) sentToLearners() int64 {
	if before := s.bytesToSynchronize.Load(); before > 0 {
		return s.Group.Sent() - before
	}
	return 0
}
