package host

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/base/arena"
)

// glibc reserves these for each thread: a stack and, unless MALLOC_ARENA_MAX is set, a heap for malloc.
const stackBytes, mallocArenaBytes = 8 << 20, 64 << 20

// CheckRoom reports a limit of the kernel's that leaves no room for something. Go cannot report either failure, and would crash.
func CheckRoom(need Room) error {
	self, err := procfs.Self()
	if err != nil {
		return nil //nolint:nilerr // With no /proc there is nothing to go by.
	}
	stat, _ := self.Stat()
	threadBytes, remedy := 0, "raise that"
	if threadsAreOfC && os.Getenv("MALLOC_ARENA_MAX") == "" {
		threadBytes, remedy = stackBytes+mallocArenaBytes, "raise that, or set MALLOC_ARENA_MAX=1"
	} else if threadsAreOfC {
		threadBytes = stackBytes
	}
	needed := arena.Sum(int(stat.VSize), need.Bytes, threadBytes*max(need.OwnThreads-stat.NumThreads, 0))
	if limit := softLimit(unix.RLIMIT_AS); needed > limit {
		return fmt.Errorf("it needs %s of address space, most of which it only reserves, but `ulimit -v` allows %s; %s", arena.Size(needed), arena.Size(limit), remedy)
	}
	threads := need.OwnThreads + need.OtherThreads
	if free, source := freeThreads(threads); threads > free+stat.NumThreads {
		return fmt.Errorf("it needs about %d threads, but %s leaves it %d; raise that, or lower actors.count", threads, source, max(free+stat.NumThreads, 0))
	}
	return nil
}

func softLimit(resource int) int {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(resource, &limit) // It fails only for an unknown resource.
	return int(min(limit.Cur, arena.Huge))
}

// freeThreads returns how many more may be started, if that is less than enough, and what limits them.
func freeThreads(enough int) (free int, source string) {
	free = enough
	for _, dir := range cgroupDirs("/", "pids") {
		if limit := parseInt(readText(dir, "pids.max")); limit > 0 && limit-parseInt(readText(dir, "pids.current")) < free {
			free, source = limit-parseInt(readText(dir, "pids.current")), "the cgroup's pids.max"
		}
	}
	var host unix.Sysinfo_t
	_ = unix.Sysinfo(&host) // It fails only for a bad pointer.
	// Counting the user's threads takes long, and is needless if all of the host's would leave room. Root has no limit.
	if limit := softLimit(unix.RLIMIT_NPROC); os.Getuid() != 0 && limit-int(host.Procs) < free {
		if left := limit - threadsOfThisUser(); left < free {
			return left, "`ulimit -u`"
		}
	}
	return free, source
}

func threadsOfThisUser() (threads int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if status, err := process.NewStatus(); err == nil && status.UIDs[0] == uint64(os.Getuid()) {
			stat, _ := process.Stat()
			threads += stat.NumThreads
		}
	}
	return threads
}
