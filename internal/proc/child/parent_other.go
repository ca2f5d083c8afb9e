//go:build !linux

package child

import (
	"os/exec"
	"syscall"
)

// dieWithParent does nothing: on this system a child has only the end of its input to go by.
func dieWithParent(*syscall.SysProcAttr, bool) {}

// This system has no subreapers, and so no keepers.

const forceSignal = syscall.SIGKILL

type keeper struct{}

func insertKeeper(*exec.Cmd) (*keeper, error) { return nil, nil }
func (*keeper) awaitStart() (int, error)      { return 0, nil }
func (*keeper) result(own error) error        { return own }
func becomeSubreaper() bool                   { return false }
func hasChildren() bool                       { return false }
