package guard

import "github.com/impala/impala/internal/proc/host"

// An actor counts as leaking once it has risen by minRise bytes in risesOfALeak polls. One that takes more
// than was planned all at once would take it again after a restart.
const (
	minRise      = 1 << 20
	risesOfALeak = 3
)

// filesPID stands for an actor's files in memory, among the pids of its processes.
const filesPID = -1

// actorUsage follows what an actor's process and its descendants own, in bytes.
type actorUsage struct {
	bytes     int
	baseline  int         // It is set when the actor has warmed up, and is 0 until then.
	baselines map[int]int // This is the baseline of each process, by its pid.
	lastRise  int         // This is what bytes was at the last rise.
	rises     int

	culprit       host.Process // This is the process that has grown most.
	culpritGrowth int
	replaced      bool // The actor has been told to stop, and has yet to exit.
}

// update takes in a snapshot of the actor's processes, and the bytes of its files in memory.
func (u *actorUsage) update(b Budget, processes []host.Process, files int, warmedUp bool) {
	u.bytes = 0
	u.culpritGrowth = 0
	for _, p := range append(processes, host.Process{PID: filesPID, Private: files}) {
		own := b.ownBytes(p)
		u.bytes += own
		if u.baseline == 0 {
			u.baselines[p.PID] = own
		}
		if growth := own - u.baselines[p.PID]; growth > u.culpritGrowth {
			u.culprit = p
			u.culpritGrowth = growth
		}
	}
	switch {
	case u.baseline == 0 && warmedUp:
		u.baseline = u.bytes
		u.lastRise = u.bytes
	case u.baseline > 0 && u.bytes >= u.lastRise+minRise:
		u.lastRise = u.bytes
		u.rises++
	}
}

// leaked returns how far a leaking actor is past both its plan and its own baseline.
func (u *actorUsage) leaked(planned int) int {
	if u.rises < risesOfALeak || u.replaced {
		return 0
	}
	return u.bytes - max(u.baseline, planned)
}
