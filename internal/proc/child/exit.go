package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

// ExitError is how a child failed, with the end of what it printed.
type ExitError struct {
	Cause  error
	Output string
	forced bool
}

func (e *ExitError) Error() string {
	if e.Output == "" {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%v:\n%s", e.Cause, e.Output)
}

func (e *ExitError) Unwrap() error { return e.Cause }

// Forced reports whether Stop had to kill the child.
func (e *ExitError) Forced() bool { return e.forced }

// signalStatusBase plus a signal's number is the exit status that stands for it, as in a shell.
const signalStatusBase = 128

// KilledStatus is the exit status of a process that passes on that its own child was Killed.
const KilledStatus = signalStatusBase + int(syscall.SIGKILL)

// externalSignals come from a person, a scheduler or the kernel's out-of-memory killer. The
// others, such as SIGSEGV and SIGABRT, come from the process itself.
var externalSignals = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1}

// Killed reports whether the child was ended from outside: it did not crash, and Stop did not kill it.
func (e *ExitError) Killed() bool {
	kept, _ := errors.AsType[statusError](e.Cause)
	status := kept.WaitStatus
	if exit, ok := errors.AsType[*exec.ExitError](e.Cause); ok {
		status = exit.Sys().(syscall.WaitStatus)
	}
	if e.forced {
		return false
	}
	return slices.Contains(externalSignals, status.Signal()) || slices.Contains(externalSignals, syscall.Signal(status.ExitStatus()-signalStatusBase))
}

// StopSignals returns those that ask a process to finish its work and exit.
func StopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// statusError is how a keeper's command has failed, in the words of an exec.ExitError.
type statusError struct{ syscall.WaitStatus }

func (e statusError) Error() string {
	if e.Signaled() {
		return "signal: " + e.Signal().String()
	}
	return fmt.Sprint("exit status ", e.ExitStatus())
}
