package host

import (
	"os"

	"golang.org/x/sys/unix"
)

// machineMemory returns 0 if it is unknown.
func machineMemory() int {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int(bytes)
}

// cpuModel returns "", which stands for unknown.
func cpuModel() string { return "" }

// Self returns a path that starts this program.
func Self() (string, error) { return os.Executable() }

// NameProcess does nothing: a process started through Self has the program's name already.
func NameProcess(string) {}

// UseBatchScheduling does nothing: macOS has no such policy.
func UseBatchScheduling() {}

// CheckRoom finds nothing: macOS does not enforce these limits as Linux does.
func CheckRoom(Room) error { return nil }
