package host

import "github.com/prometheus/procfs"

// LearnerName is the name of the process of a further learner on the first one's host.
const LearnerName = "impala-learner"

// Process is a snapshot of one process.
type Process struct {
	PID, Parent int
	Name        string
	// State is the letter that ps shows: R is runnable, S sleeps, D waits for a disk, T and t are stopped.
	State byte
	// Ticks is the CPU time, in hundredths of a second.
	Ticks int
	// Private is the resident bytes that belong neither to a file nor to shared memory.
	Private int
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
	children := map[int][]Process{}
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
		if p.PID == t.root {
			tree = append(tree, p)
			continue
		}
		children[p.Parent] = append(children[p.Parent], p)
		unrelated[p.PID] = true // The walk below takes the descendants out again.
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
	return tree
}

func readProcess(p procfs.Proc) (Process, error) {
	stat, err := p.Stat()
	if err != nil {
		return Process{}, err
	}
	memory, err := p.Statm()
	if err != nil {
		return Process{}, err
	}
	return Process{
		PID:     p.PID,
		Parent:  stat.PPID,
		Name:    stat.Comm,
		State:   stat.State[0],
		Ticks:   int(stat.UTime + stat.STime),
		Private: int(memory.ResidentBytes() - memory.SHRBytes()),
	}, nil
}
