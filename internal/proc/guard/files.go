package guard

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/impala/impala/internal/proc/host"
)

// inFiles is the bytes of the files in memory that this process's guard has last found.
var inFiles atomic.Int64

// While the envs have no files, a search for them is followed by a pause of so many times its length, up to a limit.
const (
	idlePerBusy  = 200
	maxFilePause = 2 * time.Second
)

// fileAccount is a host.MemoryFiles that any goroutine may use.
type fileAccount struct {
	mu       sync.Mutex
	files    *host.MemoryFiles
	bytes    map[int]int
	nextPoll time.Time
}

func newFileAccount() *fileAccount {
	return &fileAccount{files: host.NewMemoryFiles(host.SharedMemoryFolder)}
}

// poll returns the bytes by branch, which are those of an earlier poll if another is not due yet. It takes what
// each process has only borrowed out of its shared memory.
func (a *fileAccount) poll(tree []host.Process) map[int]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if start := time.Now(); start.After(a.nextPoll) || a.files.Changed() {
		a.bytes = a.files.Poll(tree)
		if len(a.bytes) == 0 && !a.files.Follows() {
			a.nextPoll = start.Add(min(idlePerBusy*time.Since(start), maxFilePause))
		}
		inFiles.Store(int64(sum(a.bytes)))
	}
	for i, p := range tree {
		tree[i].Shared = max(p.Shared-a.files.Borrowed(p.PID), 0)
	}
	return a.bytes
}

func (a *fileAccount) remove(branch int) (files, bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.files.Remove(branch)
}

func sum(byBranch map[int]int) (total int) {
	for _, bytes := range byBranch {
		total += bytes
	}
	return total
}
