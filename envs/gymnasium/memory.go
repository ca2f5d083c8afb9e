package gymnasium

import (
	"context"
	"time"

	"github.com/prometheus/procfs"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/host"
)

// steppingBytes allows for the objects, and for the pages of libraries, that only a worker's own loop needs.
const steppingBytes = 1 << 20

// minInstanceBytes is what a second instance may find room for in the first one's pages, which further ones will not.
const minInstanceBytes = 128 << 10

// keeperThreads is how many a worker's keeper has.
const keeperThreads = 5

// limitMargin is how far below the memory limit a probe is killed, for what it takes between two looks and for this process.
const limitMargin = 64 << 20

// footprint is the bytes that a probe takes at one moment, with all that it has started.
type footprint struct {
	own       int // which no other worker can share
	keeper    int // a part of that
	libraries int
	mapped    int // how many files its processes map
	released  int // the most that one of its processes has given back since its peak
	resident  int // summed over its processes
}

func readFootprint(tree *host.ProcessTree, files *host.MemoryFiles) (f footprint) {
	processes := tree.Snapshot()
	libraries := map[string]int{}  // by the program
	mapped := map[[2]uint64]bool{} // by the device and the inode
	for i, p := range processes {
		for _, m := range readMappings(p.PID) {
			mapped[[2]uint64{m.Dev, m.Inode}] = true
		}
		pss := host.ReadPSS(p.PID)
		f.own += pss.Private + pss.Shared
		f.released = max(f.released, p.Released)
		f.resident += p.Private + p.Shared + p.Files
		if p.Name == host.KeeperName { // whose program is this one
			f.keeper = pss.Private
		} else {
			libraries[p.Name] = max(libraries[p.Name], p.Files)
		}
		processes[i].Branch = processes[0].PID
	}
	f.mapped = len(mapped)
	for _, bytes := range libraries {
		f.libraries += bytes
	}
	for _, bytes := range files.Poll(processes) {
		f.own += bytes
	}
	return f
}

// readMappings returns nothing for a process that has exited.
func readMappings(pid int) []*procfs.ProcMap {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	mappings, _ := process.ProcMaps()
	return mappings
}

// claimFiles moves the files that each instance maps for itself, such as a copy of a library, from the libraries to what
// is a probe's own. The footprints are with one instance and with two.
func claimFiles(first, second *footprint) {
	if second.mapped <= first.mapped { // Any growth is then in pages that all instances share.
		return
	}
	each := min(max(second.libraries-first.libraries, 0), first.libraries)
	first.own, first.libraries = first.own+each, first.libraries-each
	second.own, second.libraries = second.own+2*each, second.libraries-2*each
}

// cost is the bytes that a worker takes once, and for each of its instances.
type cost struct{ worker, instance int }

// costOf splits what a probe takes with one instance.
func costOf(withOne, instance int) cost {
	return cost{worker: max(withOne-instance, 0), instance: instance}
}

// memory is what a probe has found.
type memory struct {
	cost
	libraries int
	probe     int  // the most that the probe itself has taken
	resident  cost // if each process counted its shared pages in full
}

// measure tells what a worker takes once from what each instance does, by having the probe make a second one. Where
// that is not possible or not needed, all but the first instance's imports count as its own.
func (c *config) measure(ctx context.Context, w *probe) (m memory) {
	first := w.footprint
	if first.own == 0 { // The system has no /proc, so the worker's own figures must do.
		first.own = w.Memory.Worker + w.Memory.Instance
	}
	last := first
	instance := max(first.own-first.keeper-w.Memory.Worker, 0)
	residentInstance := max(first.resident-first.libraries-w.Memory.Worker, instance)

	sharesWorker := !c.around.OnlyPlays && c.Workers > 0 && (c.around.EnvsEach == 0 || c.around.EnvsEach > c.Workers)
	if sharesWorker && w.askWithin(ctx, c.memoryLimit()-limitMargin-first.own-first.libraries) {
		if second := w.footprint; second.own > 0 {
			claimFiles(&first, &second)
			instance = max(second.own-first.own, min(instance, minInstanceBytes))
			residentInstance = max(second.resident-first.resident, instance)
			last = second
		}
	}
	m.cost, m.resident = costOf(first.own, instance), costOf(first.resident, residentInstance)
	m.worker += last.released + steppingBytes
	m.resident.worker += last.released + 2*steppingBytes
	m.libraries = last.libraries + steppingBytes
	m.probe = arena.Sum(last.own, last.released, steppingBytes, m.libraries)
	return m
}

// askWithin has the probe make its second instance, and kills it as soon as it has grown by so many bytes.
func (p *probe) askWithin(ctx context.Context, room int) bool {
	if room <= 0 {
		return false
	}
	tree := p.process.Tree()
	size := func() (bytes int) {
		for _, process := range tree.Snapshot() {
			bytes += process.Private + process.Shared
		}
		return bytes
	}
	before, answered := size(), make(chan bool)
	go func() { answered <- p.ask(ctx, &struct{}{}) }()
	for looks := time.Tick(10 * time.Millisecond); ; {
		select {
		case ok := <-answered:
			return ok
		case <-looks:
			if size()-before > room {
				p.process.Kill()
			}
		}
	}
}

func (c *config) memoryLimit() int {
	if c.around.MemoryLimit > 0 {
		return min(c.around.MemoryLimit, host.MemoryLimit().Bytes)
	}
	return host.MemoryLimit().Bytes
}

func (c *config) workersFor(instances int) int {
	if c.Workers > 0 {
		return min(instances, c.Workers)
	}
	return instances
}

// ResidentBytes implements family.Multiprocess.
func (c *config) ResidentBytes(instances int) int {
	return arena.Sum(arena.Product(c.workersFor(c.games(instances)), c.resident.worker), arena.Product(instances, c.resident.instance))
}

// Threads implements family.Multiprocess.
func (c *config) Threads(instances int) int {
	return c.workersFor(c.games(instances)) * (1 + keeperThreads)
}

// games returns how many envs a worker makes for so many instances.
func (c *config) games(instances int) int { return arena.CeilDiv(instances, max(len(c.agents), 1)) }
