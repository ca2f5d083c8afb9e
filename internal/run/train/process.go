package train

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/impala/impala/internal/cluster/group"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
)

// Command is the hidden command that makes this program a further learner on the first one's host.
const Command = "learner-process"

// localAssignment is what that process reads from its standard input, as JSON.
type localAssignment struct {
	File      join.File
	Rank      int
	CPUs      int // of the host, as the first learner has planned it
	Overrides []string
}

// Main is the whole life of that process. It ends when the pipe from its parent does.
func Main(ctx context.Context, fromParent io.Reader) error {
	host.NameProcess(host.LearnerName)
	// A signal to the whole job is for the first learner, which saves and then ends this one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGPIPE)

	var assigned localAssignment
	if err := json.NewDecoder(fromParent).Decode(&assigned); err != nil {
		return fmt.Errorf("%s is for `impala train` to start: %w", Command, err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { // lives as long as the process
		child.AwaitParent(fromParent)
		stop(group.ErrFinished)
	}()

	leader, err := dial(ctx, assigned.File, assigned.Rank)
	if err != nil {
		return err
	}
	f := &follower{leader: leader, host: run.Host{CPUs: assigned.CPUs, Memory: host.MemoryLimit()}, overrides: assigned.Overrides}
	if err := f.follow(ctx); !errors.Is(err, group.ErrStoppedByLeader) { // which says why itself
		return err
	}
	return nil
}
