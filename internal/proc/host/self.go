package host

import (
	"os"
	"os/exec"
)

// SelfCommand returns a command that starts this program again, under the name by which it was called.
func SelfCommand(args ...string) (*exec.Cmd, error) {
	self, err := Self()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Args[0] = os.Args[0]
	return cmd, nil
}
