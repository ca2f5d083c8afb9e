package actors

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/actor"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/shm"
)

// firstInherited is the first descriptor after the standard ones.
const firstInherited = 3

// process is what an actor's process has attached. It leaves its mappings to its end.
type process struct {
	assignment
	policy     run.Policy
	env        config.Env
	arena      *arena.Arena
	ring       *shm.Producer
	matchmaker actor.Matchmaker // nil without self-play
	files      []*os.File
}

// act attaches the shared memory, opens the envs and runs the actor.
func act(ctx context.Context, assigned assignment) (err error) {
	p := &process{assignment: assigned, arena: arena.New()}
	defer runtime.KeepAlive(p) // The collector would close its files.
	p.policy, err = p.Job.policy()
	if err != nil {
		return err
	}
	p.env, err = p.Job.env()
	if err != nil {
		return err
	}
	p.ring, err = shm.AttachProducer(p.Job.Ring, p.Actor, p.inherit(shm.ProducerFiles))
	if err != nil {
		return err
	}
	if err := p.attachOpponents(); err != nil {
		return err
	}
	if p.Job.Served {
		return p.actInHalves(ctx)
	}
	return p.actLocally(ctx)
}

// actLocally runs the network on this process's own thread.
func (p *process) actLocally(ctx context.Context) error {
	job := p.Job
	published, err := shm.AttachWeights(p.inherit(1)[0], p.policy.Architecture.Len(), job.WeightReaders)
	if err != nil {
		return err
	}
	weights := schedule.ActorWeights{Schedule: job.schedule(), Reader: published.Reader(p.Actor), Ring: p.ring}
	defer context.AfterFunc(ctx, p.ring.Stop)()
	return p.run(ctx, p.policy.NewActor(p.arena, p.Envs, p.matchmaker), p.Envs, p.ring, weights)
}

// actInHalves runs an actor's loop for each half of the envs, so that one steps while the other waits for the server.
func (p *process) actInHalves(ctx context.Context) error {
	g := inference.Geometry{Layout: p.policy.Layout, Actors: schedule.Actors{Count: p.Job.Ring.Producers, EnvsEach: p.Envs.Count}, Agents: p.policy.Agents}
	clients, err := inference.Attach(g, p.Actor, p.inherit(g.ActorFiles()), p.ring)
	if err != nil {
		return err
	}
	ranges := p.Envs.Split(g.Halves())
	var actors []*actor.Actor
	for half, client := range clients {
		actors = append(actors, p.policy.NewServedActor(p.arena, ranges[half], p.matchmaker, client))
	}

	halves, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, p.ring.Stop)
	for half, ring := range inference.SplitRing(ctx, p.ring, g.Halves()) {
		context.AfterFunc(ctx, clients[half].Stop)
		halves.Go(func() error { return p.run(ctx, actors[half], ranges[half], ring, nil) })
	}
	return halves.Wait()
}

// run opens a range of envs, and has an actor step them.
func (p *process) run(ctx context.Context, a *actor.Actor, envs run.EnvRange, ring actor.Ring, weights actor.Weights) error {
	if err := p.arena.Err(); err != nil {
		return err
	}
	env, err := p.Job.Env.Open(ctx, p.env.Tasks(), envs)
	if err != nil {
		return err
	}
	run.LimitHeap(p.Job.HeapBytes)
	return errors.Join(a.Run(ctx, env, ring, weights), env.Close())
}

// inherit returns the next files that the parent has passed on, and keeps them from this process's own children.
func (p *process) inherit(n int) []*os.File {
	for range n {
		descriptor := firstInherited + len(p.files)
		syscall.CloseOnExec(descriptor)
		p.files = append(p.files, os.NewFile(uintptr(descriptor), "inherited"))
	}
	return p.files[len(p.files)-n:]
}
