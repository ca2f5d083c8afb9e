package host

import "github.com/prometheus/procfs"

// These are names of processes.
const (
	// LearnerName is that of a further learner on the first one's host.
	LearnerName = "impala-learner"
	// KeeperName is that of the process between a worker and its actor. See package child.
	KeeperName = "env-keeper"
)

// Process is a snapshot of one process.
type Process struct {
	PID, Parent, Group int
	Name               string
	// State is the letter that ps shows: R is runnable, S sleeps, D waits for a disk, T and t are stopped.
	State byte
	// Ticks is the CPU time, in hundredths of a second.
	Ticks int
	// Private is the resident bytes that belong neither to a file nor to shared memory.
	Private int
	// Shared and Files are the other resident bytes, in full however many processes map them.
	Shared, Files int
	// Released is by how many bytes its resident set is below its peak.
	Released int
	// Branch is the pid of the root's child that this process is or descends from. It is 0 for the root.
	// A further learner counts as a root too, so that its children are branches.
	Branch int
}

// ProcessTree polls a process and its descendants. It reads each unrelated process only once, so that a
// poll stays cheap on a busy host.
type ProcessTree struct {
	mountPoint string
	root       int
	unrelated  map[int]bool // by pid, as of the last snapshot
}

// NewProcessTree returns the tree of a process, which has not been read yet.
func NewProcessTree(root int) *ProcessTree {
	return &ProcessTree{mountPoint: procfs.DefaultMountPoint, root: root}
}

// Snapshot returns the tree's processes, each after its parent. It is empty on a system with no /proc.
func (t *ProcessTree) Snapshot() []Process {
	proc, err := procfs.NewFS(t.mountPoint)
	if err != nil {
		return nil
	}
	all, err := proc.AllProcs()
	if err != nil {
		return nil
	}

	var tree []Process
	read, children := map[int]Process{}, map[int][]Process{}
	unrelated := make(map[int]bool, len(all))
	for _, entry := range all {
		if t.unrelated[entry.PID] {
			unrelated[entry.PID] = true
			continue
		}
		p, err := readProcess(entry)
		if err != nil {
			continue // It has exited since the listing.
		}
		read[p.PID] = p
	}
	for _, entry := range all {
		p, found := read[entry.PID]
		switch _, hasParent := read[p.Parent]; {
		case !found:
		case p.PID == t.root:
			tree = append(tree, p)
		default:
			children[p.Parent] = append(children[p.Parent], p)
			// The walk below takes the descendants out again. One whose parent has just ended may yet be adopted.
			unrelated[p.PID] = hasParent || t.unrelated[p.Parent] || p.Parent <= 1
		}
	}

	for i := 0; i < len(tree); i++ {
		parent := tree[i]
		for _, child := range children[parent.PID] {
			child.Branch = parent.Branch
			isLearner := parent.PID == t.root && child.Name == LearnerName && parent.Name != LearnerName
			if parent.Branch == 0 && !isLearner {
				child.Branch = child.PID
			}
			tree = append(tree, child)
			delete(unrelated, child.PID)
		}
	}
	t.unrelated = unrelated
	for i := range tree {
		tree[i].readMemory(proc)
	}
	return tree
}

func readProcess(p procfs.Proc) (Process, error) {
	stat, err := p.Stat()
	if err != nil {
		return Process{}, err
	}
	return Process{PID: p.PID, Parent: stat.PPID, Group: stat.PGRP, Name: stat.Comm, State: stat.State[0], Ticks: int(stat.UTime + stat.STime)}, nil
}

// readMemory leaves the sizes at 0 if the process has exited.
func (p *Process) readMemory(proc procfs.FS) {
	entry, err := proc.Proc(p.PID)
	if err != nil {
		return
	}
	status, _ := entry.NewStatus()
	p.Shared, p.Files, p.Released = int(status.RssShmem), int(status.RssFile), int(status.VmHWM-status.VmRSS)
	p.Private = int(status.VmRSS) - p.Shared - p.Files
}
