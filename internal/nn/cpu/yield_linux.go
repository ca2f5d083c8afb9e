package cpu

import "golang.org/x/sys/unix"

// yield offers this thread's core to another process.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) } // It cannot fail.
