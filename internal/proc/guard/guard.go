// Package guard holds a run to its plan where the memory is not the framework's own. It keeps the
// account of a host's processes, has an actor replaced whose envs leak, and stops a run that has
// outgrown its plan before the kernel would kill it. A run within its plan is never touched.
package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/host"
)

const (
	pollInterval = 200 * time.Millisecond
	// The proportional set size is costly to read, so the polls in between follow only what each process owns.
	pollsPerPSS = 100
)

// ErrOutgrown is the cause of a run that the guard has stopped.
var ErrOutgrown = errors.New("the run has outgrown its memory plan")

// Supervisor owns the actors' processes.
type Supervisor interface {
	// WarmedUp reports whether a process is an actor that has finished a trajectory.
	WarmedUp(pid int) bool
	// Replace ends that process with all that it has started, and starts another.
	Replace(pid int, reason string)
}

// Guard watches this process's tree.
type Guard struct {
	// OnSnapshot, if not nil, is given each snapshot of the tree.
	OnSnapshot func([]host.Process)

	budget     Budget
	log        hclog.Logger
	supervisor Supervisor
	readPSS    func(pid int) host.PSS
	files      *fileAccount

	polls     int
	wasOver   bool                // The last poll found the tree past its ceiling, with no actor to replace.
	notOwn    int                 // This is the tree's PSS less what its processes own, as of the last reading.
	warnAbove int                 // A tree of this size is far over its plan.
	actors    map[int]*actorUsage // The key is the actor's pid.
}

// New returns a guard. It must come before the actors start.
func New(budget Budget, log hclog.Logger) *Guard {
	return &Guard{budget: budget, log: log, readPSS: host.ReadPSS, files: newFileAccount(), warnAbove: budget.farOver()}
}

// Run watches until ctx ends. Its error has the cause ErrOutgrown.
func (g *Guard) Run(ctx context.Context, supervisor Supervisor) error {
	g.supervisor = supervisor
	defer inFiles.Store(0)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		tree := snapshot()
		if g.OnSnapshot != nil {
			g.OnSnapshot(tree)
		}
		if g.budget.EnvsAreHere {
			tree = asOneActor(tree)
		}
		files := g.files.poll(tree)
		if err := g.poll(tree, files); err != nil {
			return err
		}
	}
}

// GiveBack removes what an actor that has ended has left in shared memory.
func (g *Guard) GiveBack(pid int) {
	if files, bytes := g.files.remove(pid); files > 0 {
		g.log.Info("removed what an actor's envs have left in "+host.SharedMemoryFolder, "pid", pid, "files", files, "memory", arena.Size(bytes))
	}
}

// Within returns a context that a guard ends, for a command that steps envs itself and so can replace none.
func Within(ctx context.Context, budget Budget) (_ context.Context, release func()) {
	g := New(budget, hclog.FromContext(ctx))
	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { stop(g.Run(ctx, noActors{})) })
	return ctx, func() {
		stop(nil)
		watching.Wait()
	}
}

type noActors struct{}

func (noActors) WarmedUp(int) bool   { return false }
func (noActors) Replace(int, string) {}

// poll acts on one snapshot of the process tree, and on the bytes of each branch's files in memory.
func (g *Guard) poll(tree []host.Process, files map[int]int) error {
	tree = withoutForks(tree)
	g.polls++
	wasOver := g.wasOver
	g.wasOver = false

	g.updateActors(tree, files)
	for pid, usage := range g.actors {
		if usage.leaked(g.budget.plannedPerActor()) > g.budget.allowedGrowth() {
			g.replace(pid)
		}
	}

	own := sum(files)
	for _, p := range tree {
		own += g.budget.ownBytes(p)
	}
	if own+g.notOwn <= min(g.budget.ceiling(), g.warnAbove) && g.polls%pollsPerPSS != 1 {
		return nil
	}
	actual := measure(tree, g.readPSS, sum(files))
	g.notOwn = actual.Total() - own
	if actual.Total() > g.warnAbove {
		g.warnAbove = 2 * actual.Total()
		g.log.Warn("the run is far over its memory plan, so its envs take more than they did in their first steps",
			"memory", arena.Size(actual.Total()), "planned", arena.Size(g.budget.Planned.Total()), "parts", Account{Planned: g.budget.Planned, Actual: actual})
	}
	if actual.Total() <= g.budget.ceiling() {
		return nil
	}

	switch pid := g.worstLeak(); {
	case pid != 0:
		g.replace(pid)
	case g.replacing():
		// The exit of that actor may free enough.
	case !wasOver:
		// A reading counts pages twice if a process starts or ends during it, so the next one has to agree.
		g.wasOver = true
	default:
		return g.outgrown(actual, sum(files))
	}
	return nil
}

// updateActors brings each actor's usage up to date, and forgets the actors that have exited.
func (g *Guard) updateActors(tree []host.Process, files map[int]int) {
	branches := map[int][]host.Process{}
	for _, p := range tree {
		if p.Branch != 0 {
			branches[p.Branch] = append(branches[p.Branch], p)
		}
	}
	actors := map[int]*actorUsage{}
	for pid, processes := range branches {
		usage := g.actors[pid]
		if usage == nil {
			usage = &actorUsage{baselines: map[int]int{}}
		}
		usage.update(g.budget, processes, files[pid], g.supervisor.WarmedUp(pid))
		actors[pid] = usage
	}
	g.actors = actors
}

// worstLeak returns the pid of the actor that has leaked most, or 0 if none has leaked more than minGrowth.
func (g *Guard) worstLeak() (worst int) {
	most := minGrowth
	for pid, usage := range g.actors {
		if leaked := usage.leaked(g.budget.plannedPerActor()); leaked > most {
			worst, most = pid, leaked
		}
	}
	return worst
}

// replacing reports whether an actor that was replaced has yet to exit.
func (g *Guard) replacing() bool {
	for _, usage := range g.actors {
		if usage.replaced {
			return true
		}
	}
	return false
}

func (g *Guard) replace(pid int) {
	usage := g.actors[pid]
	usage.replaced = true
	role := "its env worker"
	if usage.culprit.PID == pid {
		role = "its own process"
	}
	culprit := fmt.Sprintf("%s (%s, pid %d)", role, usage.culprit.Name, usage.culprit.PID)
	if usage.culprit.PID == filesPID {
		culprit = "what its envs keep in " + host.SharedMemoryFolder
	}
	g.supervisor.Replace(pid, fmt.Sprintf("%s keeps growing, by %s so far; the actor takes %s where %s were planned (memory.growth)",
		culprit, arena.Size(usage.culpritGrowth), arena.Size(usage.bytes), arena.Size(g.budget.plannedPerActor())))
}

func (g *Guard) outgrown(actual Roles, files int) error {
	parts := Account{Planned: g.budget.Planned, Actual: actual}.String()
	if files > 0 {
		parts += fmt.Sprintf("; the workers' includes %s of files in %s", arena.Size(files), host.SharedMemoryFolder)
	}
	return fmt.Errorf("%w: it takes %s where %s were planned, and %s allows %s, less a margin of %s (memory.margin); %s; "+
		"give it more memory, or lower actors.count or actors.envs, and resume it",
		ErrOutgrown, arena.Size(actual.Total()), arena.Size(g.budget.Planned.Total()), g.budget.Limit.Source, arena.Size(g.budget.Limit.Bytes), arena.Size(g.budget.margin()), parts)
}
