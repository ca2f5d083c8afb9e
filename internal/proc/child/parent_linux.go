package child

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// dieWithParent also ends a child that is frozen or deep in foreign code, and so would not notice
// the end of its input. Linux sends the signal when the starting thread ends, and Go ends a thread only
// under a goroutine that has locked it: such a goroutine must not call Start.
//
// A child that outlives its parent is only continued, in case it is stopped.
func dieWithParent(attr *syscall.SysProcAttr, outlivesParent bool) {
	attr.Pdeathsig = syscall.SIGKILL
	if outlivesParent {
		attr.Pdeathsig = syscall.SIGCONT
	}
}

// becomeSubreaper reports whether it has succeeded.
func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// hasChildren costs far less than a snapshot of the tree.
func hasChildren() bool {
	err := unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD)
}
