package driver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/train"
)

// LogFile is in a run's folder, and has the log of each of its starts.
const LogFile = "train.log"

// run is the whole life of a job's process.
func (j Job) run(ctx context.Context, s seat, onEvent func(train.Event)) Outcome {
	if ctx.Err() != nil {
		return Outcome{Status: metrics.Interrupted}
	}
	var summary *metrics.Summary
	err := j.train(ctx, s, func(e train.Event) {
		if e.Summary != nil {
			summary = e.Summary
		}
		onEvent(e)
	})
	exit, _ := errors.AsType[*child.ExitError](err)
	switch {
	case summary != nil && summary.Status == metrics.Failed:
		err = errors.New(summary.Error)
	case summary != nil:
		return Outcome{Status: summary.Status, Summary: summary}
	case exit != nil && exit.Killed() && ctx.Err() != nil: // before it had begun
		return Outcome{Status: metrics.Interrupted}
	case exit != nil:
		err = lastWords(exit)
	case err == nil:
		err = errors.New("the run has ended with no summary")
	}
	return Outcome{Status: metrics.Failed, Summary: summary, Err: err}
}

// lastWords returns the error that a command has printed or, after a crash, how its process has ended.
func lastWords(exit *child.ExitError) error {
	const prefix = "\nerror: "
	output := "\n" + exit.Output
	if at := strings.LastIndex(output, prefix); at >= 0 {
		return errors.New(output[at+len(prefix):])
	}
	return exit.Cause
}

func (j Job) train(ctx context.Context, s seat, onEvent func(train.Event)) error {
	cmd, err := j.command(s)
	if err != nil {
		return err
	}
	input, err := Assignment{Source: j.Source, Spent: j.Spent}.encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(j.Dir, 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(j.Dir, LogFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	events, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer events.Close()

	// The run stays in this process's group, so that Ctrl-Z and a second Ctrl-C reach it too.
	process, err := child.Start(cmd, child.Options{Input: input, Keep: true, Stdout: stdout, Line: func(line string) { fmt.Fprintln(log, line) }})
	_ = stdout.Close() // The run has its own descriptor.
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { process.Signal(syscall.SIGTERM) })()
	readEvents(events, onEvent)
	return process.Wait()
}

func (j Job) command(s seat) (*exec.Cmd, error) {
	cmd, err := host.SelfCommand("train", "--config="+j.Source.Name, "--out="+j.Dir, "--resume", "--json")
	if err != nil {
		return nil, err
	}
	for _, override := range slices.Concat(j.Overrides, s.overrides()) {
		cmd.Args = append(cmd.Args, "--set="+override)
	}
	if j.Until > 0 {
		cmd.Args = append(cmd.Args, fmt.Sprint("--until=", j.Until))
	}
	cmd.Env = slices.Concat(os.Environ(), s.variables(), []string{drivenVariable + "=1"})
	return cmd, nil
}

// readEvents passes over whatever else is on a run's standard output, where an env in Go may print.
func readEvents(r io.Reader, onEvent func(train.Event)) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var e train.Event
		if json.Unmarshal(line, &e) == nil {
			onEvent(e)
		}
	}
}
