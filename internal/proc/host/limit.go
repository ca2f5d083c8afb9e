package host

import (
	"math"
	"os"
)

// Limit is an amount of memory, and who imposes it.
type Limit struct {
	Bytes  int
	Source string
}

const machineSource = "the machine"

// IsTheMachines reports whether nobody has set a limit.
func (l Limit) IsTheMachines() bool { return l.Source == machineSource }

// Usable returns what a run should aim for. A machine's memory also has to hold its operating system.
func (l Limit) Usable() int {
	if l.IsTheMachines() {
		return l.Bytes - l.Bytes/10
	}
	return l.Bytes
}

// MemoryLimit returns the least of the cgroup's limit, Slurm's, this process's Share and the machine's memory.
func MemoryLimit() Limit { return memoryLimit("/", os.Getenv, machineMemory()) }

func memoryLimit(root string, getenv func(string) string, machine int) Limit {
	least := Limit{Bytes: math.MaxInt, Source: "nothing"}
	consider := func(bytes int, source string) {
		if bytes > 0 && bytes < least.Bytes {
			least = Limit{Bytes: bytes, Source: source}
		}
	}
	consider(machine, machineSource)
	consider(ownShare(getenv).Bytes, "this run's share of the limit")
	// Slurm counts in MiB.
	consider(parseInt(getenv("SLURM_MEM_PER_NODE"))<<20, "Slurm")
	consider(parseInt(getenv("SLURM_MEM_PER_CPU"))*parseInt(getenv("SLURM_CPUS_ON_NODE"))<<20, "Slurm")
	for _, dir := range cgroupDirs(root, "memory") {
		consider(parseInt(readText(dir, "memory.max")), "the cgroup")
		consider(parseInt(readText(dir, "memory.high")), "the cgroup's memory.high") // above which the kernel stalls a process
		consider(parseInt(readText(dir, "memory.limit_in_bytes")), "the cgroup")
	}
	return least
}

// ProcessThreads is how many threads a process of this program comes to have, beside those of a learner or a server.
const ProcessThreads = 8

// Room is what a process is going to need.
type Room struct {
	OwnThreads   int // with those that it has
	OtherThreads int // of its descendants
	Bytes        int // that it has yet to map
}
