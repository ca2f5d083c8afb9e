package child

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/impala/impala/internal/proc/host"
)

const (
	// orphanGrace is the time between an orphan's SIGTERM and its SIGKILL.
	orphanGrace = 500 * time.Millisecond
	// orphanTimeout bounds the wait for one that SIGKILL does not end, as in a hung driver or under another user.
	orphanTimeout = 3 * time.Second
)

// children is what this process knows of its own.
var children = struct {
	sync.Mutex
	started map[int]bool // by Start, and not yet waited for
	adopts  bool
}{started: map[int]bool{}}

// Adopt makes this process the parent of each descendant whose own parent has ended, so that none can leave its tree.
// It does nothing if an orphan could be someone else's: as PID 1, or with children from before an exec.
func Adopt() {
	adopts := os.Getpid() != 1 && !HasOthers() && becomeSubreaper()
	children.Lock()
	defer children.Unlock()
	children.adopts = adopts
}

// HasOthers reports whether this process has a child that is not from Start.
func HasOthers() bool {
	children.Lock()
	defer children.Unlock()
	return hasChildren() && len(others(host.NewProcessTree(os.Getpid()).Snapshot())) > 0
}

// others returns the children that are not from Start. The caller holds the lock.
func others(tree []host.Process) (pids []int) {
	for _, p := range tree {
		if p.Parent == os.Getpid() && !children.started[p.PID] {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// detached returns those of the others that are in another process group. What this program starts by other means than
// Start is not, unless it asks to be, whereas all that comes from a child with a Group is.
func detached(tree []host.Process) []int {
	return others(slices.DeleteFunc(slices.Clone(tree), func(p host.Process) bool { return p.Group == syscall.Getpgrp() }))
}

// EndOrphans ends every child that is not from Start, and so in turn all their descendants, if this process Adopts.
// It signals only its own children, whose pids no other process can take meanwhile.
func EndOrphans() { endChildren(others) }

// EndDetached is EndOrphans for a process that goes on, and so may have children of its own.
func EndDetached() { endChildren(detached) }

func endChildren(choose func([]host.Process) []int) {
	tree, asked := host.NewProcessTree(os.Getpid()), map[int]bool{}
	start := time.Now()
	end := func(pid int) {
		if time.Since(start) > orphanGrace {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		} else if !asked[pid] {
			asked[pid] = true
			_ = syscall.Kill(pid, syscall.SIGTERM)
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
	for visitOrphans(tree, choose, end) && time.Since(start) < orphanTimeout {
		time.Sleep(5 * time.Millisecond)
	}
}

// visitOrphans reaps those that have ended, visits the rest, and reports whether there were any.
func visitOrphans(tree *host.ProcessTree, choose func([]host.Process) []int, visit func(pid int)) (found bool) {
	children.Lock()
	defer children.Unlock()
	if !children.adopts || !hasChildren() {
		return false
	}
	orphans := choose(tree.Snapshot())
	for _, pid := range orphans {
		if runs := reap(pid); runs {
			visit(pid)
		}
	}
	return len(orphans) > 0
}

// ReapDetached collects the exit statuses of such orphans in a snapshot of this process's tree, which would otherwise
// stay as zombies.
func ReapDetached(tree []host.Process) {
	children.Lock()
	defer children.Unlock()
	if children.adopts || os.Getpid() == 1 {
		for _, pid := range detached(tree) {
			reap(pid)
		}
	}
}

// reap collects a child if it has ended, and reports whether it still runs.
func reap(pid int) (runs bool) {
	ended, err := syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	return ended == 0 && err == nil
}
