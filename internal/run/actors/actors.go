// Package actors is both ends of a host's actor processes. Supervise starts them and keeps them running, and Main
// is what each of them runs.
package actors

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/proc/supervise"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/inference"
	"github.com/impala/impala/shm"
)

// Options describe a host's actors.
type Options struct {
	Settings  config.Actors
	Job       Job
	EnvRanges []run.EnvRange // one for each actor
	Budget    guard.Budget

	Ring      *shm.Ring
	Weights   *shm.Weights
	Opponents *selfplay.Shared
	// Server, if not nil, runs the policy for the actors, with the weights of its reader.
	Server       *inference.Server
	ServerReader shm.Reader

	// Ending is closed when the run begins to stop, which may be a save before its actors do.
	Ending <-chan struct{}

	Log       hclog.Logger
	OnRestart func()
	// Fail is called with any error that should end the run.
	Fail func(error)
}

// Supervise keeps the actors and their server running, and the host within its budget, until ctx ends. When it returns, no actor is left.
func Supervise(ctx context.Context, o Options) {
	memory := guard.New(o.Budget, o.Log)
	orphansAreActors := !child.HasOthers() // An env's Spec may have started something for the whole run.
	supervisor := supervise.New(processes{o}, supervise.Options{
		Count: o.Settings.Count, MaxRestarts: o.Settings.MaxRestarts, Timeout: o.Settings.Timeout, Grace: Grace(o.Settings.CloseTimeout), Ending: o.Ending,
		CleanUp: func(pid int) {
			if orphansAreActors {
				child.EndDetached()
			}
			memory.GiveBack(pid)
		},
	})
	if orphansAreActors || os.Getpid() == 1 {
		memory.OnSnapshot = child.ReapDetached
	}
	ctx, stopActors := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stopActors()
	if o.Server != nil {
		helpers.Go(func() {
			if err := o.Server.Run(ctx, o.Ring.Pool(), o.ServerReader); err != nil {
				o.Fail(err)
			}
		})
	}
	helpers.Go(func() {
		if err := memory.Run(ctx, supervisor); err != nil {
			o.Fail(err)
			stopActors() // at once, to leave room for the last save
		}
	})
	if err := supervisor.Run(ctx); err != nil {
		o.Fail(err)
	}
	<-ctx.Done()
}

// processes is the actors as their supervisor sees them.
type processes struct{ Options }

// Start starts an actor's process, which has been started so many times before.
func (p processes) Start(actor, restarts int) (*child.Process, error) {
	envs := p.EnvRanges[actor]
	if restarts > 0 {
		envs.Seed = rng.Derive(envs.Seed, rng.Restart, restarts) // or the same episodes would be played again
		p.OnRestart()
	}
	input, err := json.Marshal(assignment{Job: p.Job, Actor: actor, Envs: envs})
	if err != nil {
		return nil, err
	}
	cmd, err := host.SelfCommand(Command)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = slices.Concat(p.Ring.Files(actor), p.Opponents.Files(), p.policyFiles(actor))
	log := p.Log.Named(fmt.Sprint("actor-", actor))
	return child.Start(cmd, child.Options{Input: input, Group: true, OutlivesParent: true, Line: func(line string) { log.Info(line) }})
}

func (p processes) policyFiles(actor int) []*os.File {
	if p.Server != nil {
		return p.Server.Files(actor)
	}
	return []*os.File{p.Weights.File()}
}

// Heartbeat reads an actor's progress from the ring.
func (p processes) Heartbeat(actor int) (h supervise.Heartbeat) {
	h.Steps, h.Delivered, h.CanStep = p.Ring.Pulse(actor)
	if p.Server != nil && p.Server.Owes(actor) {
		h.CanStep = false
	}
	return h
}

// Reclaim takes back the weights and the slots that a dead actor held.
func (p processes) Reclaim(actor int) error {
	if p.Server != nil {
		p.Server.Reclaim(actor)
	}
	p.Weights.Reader(actor).Unpin()
	p.Ring.Reclaim(actor)
	return p.Ring.Audit()
}
