// Package notifier wakes a process that is waiting for something in shared memory.
package notifier

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Notifier is a pipe that wakes a process. It carries no information: whoever wakes looks at shared
// memory, so a notification too many is harmless.
// A process that only notifies has no Reader.
type Notifier struct{ Reader, Writer *os.File }

// New creates the pipe.
func New() (Notifier, error) {
	// os.Pipe would hand the ends to Go's poller, which changes their blocking mode behind the
	// back of every process that shares them.
	var fds [2]int
	syscall.ForkLock.RLock()
	err := unix.Pipe(fds[:])
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return Notifier{}, fmt.Errorf("create a pipe: %w", err)
	}
	n := Notifier{Reader: os.NewFile(uintptr(fds[0]), "notifier"), Writer: os.NewFile(uintptr(fds[1]), "notifier")}
	if err := unix.SetNonblock(fds[1], true); err != nil {
		return Notifier{}, errors.Join(err, n.Close())
	}
	return n, nil
}

// Notify never blocks. It fails only if the pipe is full, and so will wake its reader anyway, or if nobody listens.
func (n Notifier) Notify() {
	var signal [1]byte
	_, _ = unix.Write(int(n.Writer.Fd()), signal[:])
}

// Wait blocks until there has been a notification since the last Wait.
func (n Notifier) Wait() error {
	var pending [256]byte
	if _, err := unix.Read(int(n.Reader.Fd()), pending[:]); err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("wait on a pipe: %w", err)
	}
	return nil
}

// Close closes both ends.
func (n Notifier) Close() error { return errors.Join(n.Reader.Close(), n.Writer.Close()) }
