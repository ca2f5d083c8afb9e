package guard

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/host"
)

// Roles divides a host's memory, in bytes, by who holds it. Each page is in exactly one role.
type Roles struct {
	// Learner is the private memory of the learners' processes or, on a node, of the node's own.
	Learner int `json:"learner"`
	// Actors is the private memory of the actors' processes, which holds the envs that are written in Go.
	Actors int `json:"actors"`
	// Workers is the memory of all that the actors have started, with its libraries and its shared memory.
	Workers int `json:"workers"`
	// Shared is the slots, the weights, and the program itself.
	Shared int `json:"shared"`
}

// Total returns the sum over the roles.
func (r Roles) Total() int { return arena.Sum(r.Learner, r.Actors, r.Workers, r.Shared) }

// Account is the planned memory beside the memory that is in use.
type Account struct {
	Planned Roles `json:"planned"`
	Actual  Roles `json:"actual"`
}

// String returns, for example, "learner 70.0 MiB of 72.0 MiB planned, actors ...".
func (a Account) String() string {
	of := func(actual, planned int) string { return arena.Size(actual) + " of " + arena.Size(planned) }
	return fmt.Sprintf("learner %s planned, actors %s, env workers %s, shared %s", of(a.Actual.Learner, a.Planned.Learner),
		of(a.Actual.Actors, a.Planned.Actors), of(a.Actual.Workers, a.Planned.Workers), of(a.Actual.Shared, a.Planned.Shared))
}

// ownTree is kept, so that a busy host's other processes are read only once.
var ownTree = struct {
	sync.Mutex
	*host.ProcessTree
}{ProcessTree: host.NewProcessTree(os.Getpid())}

func snapshot() []host.Process {
	ownTree.Lock()
	defer ownTree.Unlock()
	return ownTree.Snapshot()
}

// Measure returns the proportional set size of this process's tree. It is 0 on a system with no /proc.
func Measure() Roles {
	return measure(withoutForks(snapshot()), host.ReadPSS, int(inFiles.Load()))
}

// MeasureAsActor is Measure for a process that steps envs itself, whose children are therefore workers.
func MeasureAsActor() Roles {
	return measure(asOneActor(snapshot()), host.ReadPSS, int(inFiles.Load()))
}

// asOneActor makes this process's whole tree one branch.
func asOneActor(tree []host.Process) []host.Process {
	tree = withoutForks(tree)
	for i := range tree {
		tree[i].Branch = os.Getpid()
	}
	return tree
}

// withoutForks leaves out a child of this program that is between its fork and its exec. Until then it has its parent's
// name, and shows all its parent's memory as its own.
func withoutForks(tree []host.Process) []host.Process {
	byPID, hasChild := map[int]host.Process{}, map[int]bool{}
	for _, p := range tree {
		byPID[p.PID], hasChild[p.Parent] = p, true
	}
	return slices.DeleteFunc(slices.Clone(tree), func(p host.Process) bool {
		parent, found := byPID[p.Parent]
		return found && (parent.Branch == 0 || parent.Branch == parent.PID) && parent.Name == p.Name && !hasChild[p.PID]
	})
}

// measure counts files, the bytes of those in memory that no process maps, as the workers'.
func measure(tree []host.Process, readPSS func(pid int) host.PSS, files int) Roles {
	r := Roles{Workers: files}
	for _, p := range tree {
		pss := readPSS(p.PID)
		switch {
		case p.Branch == 0:
			r.Learner += pss.Private
			r.Shared += pss.Files + pss.Shared
		case p.Branch == p.PID:
			r.Actors += pss.Private
			r.Shared += pss.Files + pss.Shared
		case p.Name == host.KeeperName:
			r.Workers += pss.Private
			r.Shared += pss.Files
		default:
			r.Workers += pss.Private + pss.Files + pss.Shared
		}
	}
	return r
}
