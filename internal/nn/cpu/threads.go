package cpu

import (
	"sync"
	"sync/atomic"
	"time"
)

// grainSize is the least work, in multiply-adds, that is worth waking a thread for: about 50 µs.
const grainSize = 2 << 20

// lingerTime is how long a thread polls before it sleeps, where jobs are so short that waking it would take much of one.
const lingerTime = 200 * time.Microsecond

// job is work that splits into independent tasks. thread says whose scratch memory to use.
type job interface{ do(thread, task int) }

// threadPool runs one job at a time on a fixed set of threads. Tasks go to whichever is free, and the
// caller waits for tasks, not threads, so a worker that has lost its core to an actor holds up
// nothing that it has not begun.
type threadPool struct {
	threads int
	workers sync.WaitGroup
	started bool
	busy    bool // The threads have a job, whose tasks therefore cannot split theirs.

	mu               sync.Mutex
	posted, finished sync.Cond
	job              job
	next, tasks      int
	unfinished       int
	closed           bool
	lingers          bool         // See lingerTime.
	events           atomic.Int64 // It counts the jobs that were posted, and those that finished.
}

func newThreadPool(threads int) *threadPool {
	p := &threadPool{threads: threads}
	p.posted.L = &p.mu
	p.finished.L = &p.mu
	return p
}

// parallelism returns into how many tasks to split so much work. There are more tasks than threads,
// so that the threads finish together.
func (p *threadPool) parallelism(multiplyAdds int) int {
	if p.threads == 1 || p.busy {
		return 1
	}
	return max(1, min(multiplyAdds/grainSize, 4*p.threads))
}

// run does the tasks of a job. With a parallelism of 1, the caller's thread does them all.
func (p *threadPool) run(j job, tasks, parallelism int) {
	if parallelism == 1 {
		for task := range tasks {
			j.do(0, task)
		}
		return
	}
	if !p.started {
		p.started = true
		for thread := 1; thread < p.threads; thread++ {
			p.workers.Go(func() { p.serve(thread) })
		}
	}
	p.mu.Lock()
	p.job = j
	p.next = 0
	p.tasks = tasks
	p.unfinished = tasks
	p.lingers = p.busy
	p.events.Add(1)
	for range min(parallelism, p.threads) - 1 {
		p.posted.Signal()
	}
	p.takeTasks(0)
	for p.unfinished > 0 {
		p.wait(&p.finished)
	}
	p.mu.Unlock()
}

// serve is the life of a worker.
func (p *threadPool) serve(thread int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		p.takeTasks(thread)
		if p.closed {
			return
		}
		p.wait(&p.posted)
	}
}

// wait is c.Wait, but may return after any event. While it polls, it leaves its core to whoever wants it.
func (p *threadPool) wait(c *sync.Cond) {
	seen := p.events.Load()
	if p.lingers {
		p.mu.Unlock()
		for start := time.Now(); p.events.Load() == seen && time.Since(start) < lingerTime; {
			yield()
		}
		p.mu.Lock()
	}
	if p.events.Load() == seen {
		c.Wait()
	}
}

// takeTasks does tasks until none is left to begin. The lock is held on entry and on return.
func (p *threadPool) takeTasks(thread int) {
	for p.next < p.tasks {
		j, task := p.job, p.next
		p.next++
		p.mu.Unlock()
		j.do(thread, task)
		p.mu.Lock()
		p.unfinished--
		if p.unfinished == 0 {
			p.events.Add(1)
			p.finished.Signal()
		}
	}
}

func (p *threadPool) close() {
	p.mu.Lock()
	p.closed = true
	p.events.Add(1)
	p.posted.Broadcast()
	p.mu.Unlock()
	p.workers.Wait()
}
