package guard

import (
	"fmt"
	"os"
	"slices"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/host"
)

// Roles divides a host's memory, in bytes, by who holds it. Each page is in exactly one role.
type Roles struct {
	// Learner is the private memory of the learners' processes or, on a node, of the node's own.
	Learner int `json:"learner"`
	// Actors is the private memory of the actors' processes, which holds the envs that are written in Go.
	Actors int `json:"actors"`
	// Workers is the memory of all that the actors have started, with its libraries.
	Workers int `json:"workers"`
	// Shared is the slots, the weights, the buffers that workers share with actors, and the program itself.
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

// Measure returns the proportional set size of this process's tree. It is 0 on a system with no /proc.
func Measure() Roles {
	tree := host.NewProcessTree(os.Getpid()).Snapshot()
	return measure(withoutForks(tree), host.ReadPSS)
}

// MeasureAsActor is Measure for a process that steps envs itself, whose children are therefore workers.
func MeasureAsActor() Roles {
	tree := withoutForks(host.NewProcessTree(os.Getpid()).Snapshot())
	for i := range tree {
		tree[i].Branch = os.Getpid()
	}
	return measure(tree, host.ReadPSS)
}

// withoutForks leaves out an actor that is between its fork and its exec. Until then it has its parent's
// name, and shows all its parent's memory as its own.
func withoutForks(tree []host.Process) []host.Process {
	return slices.DeleteFunc(slices.Clone(tree), func(p host.Process) bool {
		isChild := func(other host.Process) bool { return other.Parent == p.PID }
		isNamesake := func(other host.Process) bool { return other.Branch == 0 && other.Name == p.Name }
		return p.Branch == p.PID && slices.ContainsFunc(tree, isNamesake) && !slices.ContainsFunc(tree, isChild)
	})
}

func measure(tree []host.Process, readPSS func(pid int) host.PSS) Roles {
	var r Roles
	for _, p := range tree {
		pss := readPSS(p.PID)
		r.Shared += pss.Shared
		switch p.Branch {
		case 0:
			r.Learner += pss.Private
			r.Shared += pss.Files
		case p.PID:
			r.Actors += pss.Private
			r.Shared += pss.Files
		default:
			r.Workers += pss.Private + pss.Files
		}
	}
	return r
}
