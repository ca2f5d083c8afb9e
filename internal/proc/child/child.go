// Package child runs processes that cannot outlive this one, and keeps the tail of their output. On Linux it also ends
// whatever those have started, however that has detached itself.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/impala/impala/internal/proc/host"
)

// standardFiles is how many descriptors come before a command's ExtraFiles.
const standardFiles = 3

// Process is a running child. Its standard input is a pipe from this process, so the child reads the
// end of the file once this process has called Stop or has died, however it died.
type Process struct {
	cmd    *exec.Cmd
	keeper *keeper // If it is not nil, cmd is the keeper's.
	pid    int
	group  bool
	stdin  *os.File
	output *output
	exited chan struct{}
	err    error
	forced atomic.Bool // Stop has had to kill it.
}

// Options describe how to start a child.
type Options struct {
	// Input is written to the child's standard input, which then stays open.
	Input []byte
	// Group gives the child a process group of its own. Signals from the terminal then reach only
	// this process, and whatever the child starts is killed when it ends.
	Group bool
	// OutlivesParent spares the child when this process dies. It must call KillGroup once its input ends.
	OutlivesParent bool
	// Keep is for a child that runs foreign code. All that it starts ends with it, even if this process is killed.
	Keep bool
	// Line, if not nil, gets each line that the child prints on either stream.
	Line func(line string)
	// Stdout, if not nil, is the child's standard output, which then reaches neither Line nor an ExitError.
	Stdout *os.File
}

// Start starts cmd, whose standard streams must be unset.
func Start(cmd *exec.Cmd, o Options) (*Process, error) {
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, group: o.Group, stdin: stdin, output: &output{onLine: o.Line}, exited: make(chan struct{})}
	cmd.Stdin = childStdin
	cmd.Stdout = p.output
	if o.Stdout != nil {
		cmd.Stdout = o.Stdout
	}
	cmd.Stderr = p.output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: o.Group}
	dieWithParent(cmd.SysProcAttr, o.OutlivesParent)
	cmd.WaitDelay = 200 * time.Millisecond // Grandchildren may hold the output open.
	err = p.start(o.Keep)
	_ = childStdin.Close() // The child has its own descriptor.
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	inputWritten := make(chan struct{})
	go func() {
		defer close(inputWritten)
		_, _ = stdin.Write(o.Input) // If the child does not read it, its exit says why.
	}()
	go func() {
		defer close(p.exited)
		p.err = p.wait()
		p.kill()
		_ = stdin.Close() // Stop may have closed it already.
		<-inputWritten
		p.output.flush()
	}()
	return p, nil
}

func (p *Process) start(keep bool) (err error) {
	if keep && p.cmd.Err == nil {
		if p.keeper, err = insertKeeper(p.cmd); err != nil {
			return err
		}
	}
	children.Lock() // or it could be taken for an orphan
	if err = p.cmd.Start(); err == nil {
		p.pid = p.cmd.Process.Pid
		children.started[p.pid] = true
	}
	children.Unlock()
	if err != nil || p.keeper == nil {
		return err
	}
	if p.pid, err = p.keeper.awaitStart(); err != nil {
		return errors.Join(err, p.wait())
	}
	return nil
}

func (p *Process) wait() error {
	err := p.cmd.Wait()
	children.Lock()
	delete(children.started, p.cmd.Process.Pid)
	children.Unlock()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if p.keeper != nil {
		return p.keeper.result(err)
	}
	return err
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.pid }

// Tree returns the child with all that it has started, and its keeper if it has one.
func (p *Process) Tree() *host.ProcessTree { return host.NewProcessTree(p.cmd.Process.Pid) }

// Signal sends the child one of the StopSignals, unless it has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Write sends more to the child's standard input. The child must have read all of Options.Input.
func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// SyscallConn gives the descriptor that Write uses.
func (p *Process) SyscallConn() (syscall.RawConn, error) { return p.stdin.SyscallConn() }

// Exited is closed when the child has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the child to end. The error of one that failed is an *ExitError.
func (p *Process) Wait() error {
	<-p.exited
	if p.err == nil {
		return nil
	}
	return &ExitError{Cause: p.err, Output: p.output.tail(), forced: p.forced.Load()}
}

// Stop closes the child's input, gives it so long to end by itself, kills it, and waits for it.
func (p *Process) Stop(grace time.Duration) error {
	_ = p.stdin.Close() // The child's exit may have closed it already.
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.forced.Store(true)
		p.force()
	}
	return p.Wait()
}

// force leaves a keeper the time to clean up.
func (p *Process) force() {
	if p.keeper != nil {
		p.Signal(forceSignal)
		p.Signal(syscall.SIGCONT)
		select {
		case <-p.exited:
		case <-time.After(orphanTimeout + time.Second):
		}
	}
	p.kill()
}

// kill fails only where nothing is left to kill.
func (p *Process) kill() {
	if p.group {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	}
	_ = p.cmd.Process.Kill()
}

// KillGroup is for a child that has a Group. It kills the caller with all that it has started, which its
// parent cannot do if it has died.
func KillGroup() {
	EndOrphans()
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // It fails if the process leads no group.
	os.Exit(1)
}

// AwaitParent blocks a child until its parent has stopped it or has died.
func AwaitParent(stdin io.Reader) {
	_, _ = io.Copy(io.Discard, stdin) // An error means the same as the end of the file.
}
