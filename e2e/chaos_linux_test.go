package e2e_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/impala/impala/internal/testkit"
)

var (
	fullChaos  = flag.Bool("chaos", false, "run TestChaos at its full size")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "the first seed of the faults in TestChaos")
	chaosSeeds = flag.Uint64("chaos.seeds", 1, "how many seeds it takes")
)

// phase is one run under faults.
type phase struct {
	name           string
	settings       []string
	python         string // the env, if it is in Python
	served         bool   // each learner's and each node's process is a server for inference too
	learners       int
	actors, nodes  int // beside each learner, and in all; a node has one actor
	faults, deaths int // of the others, and of the learners
	whole          func(episodeReturn float64, length int) bool
	learned        float64 // a mean return
}

// A random policy gets 1.75 of relay's 7.
var phases = []phase{
	{name: "cartpole", learners: 1, actors: 1, nodes: 1, faults: 40, deaths: 4, whole: wholeCartPole, learned: 475},
	{name: "relay", settings: []string{"env=relay"}, learners: 1, actors: 2, nodes: 2, faults: 240, deaths: 18, whole: wholeRelay, learned: 6.5},
	{name: "python", python: "simulators:Simulated", learners: 1, actors: 2, nodes: 1, faults: 80, deaths: 8, whole: wholeRelay, learned: 6.5},
	{
		name: "lockstep", settings: []string{"env=relay", "learner.schedule=lockstep", "learner.lag=1", "learner.batch=12"},
		learners: 1, actors: 2, nodes: 1, faults: 160, deaths: 12, whole: wholeRelay, learned: 6.5,
	},
	{name: "served", settings: []string{"env=relay"}, served: true, learners: 1, actors: 2, nodes: 2, faults: 160, deaths: 18, whole: wholeRelay, learned: 6.5},
	{name: "learners", settings: []string{"env=relay"}, served: true, learners: 3, actors: 1, nodes: 2, faults: 80, deaths: 15, whole: wholeRelay, learned: 6.5},
}

func wholeCartPole(episodeReturn float64, length int) bool {
	return episodeReturn == float64(length) && 8 <= length && length <= 500
}

func wholeRelay(episodeReturn float64, length int) bool {
	return length == relayLength && episodeReturn == math.Round(episodeReturn)
}

// verifyEpisodes checks all that the learner has logged, also what a resume has set aside, and counts them.
func (r *training) verifyEpisodes(whole func(episodeReturn float64, length int) bool) (episodes int) {
	r.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(r.dir, "set-aside", "*-episodes.csv"))
	for _, path := range append(paths, filepath.Join(r.dir, "episodes.csv")) {
		text, err := os.ReadFile(path)
		testkit.Must(r.t, err)
		for row := range strings.Lines(string(text)) {
			if strings.HasPrefix(row, "step,") || !strings.HasSuffix(row, "\n") { // a kill may cut the last one short
				continue
			}
			var step, length int
			var episodeReturn float64
			if _, err := fmt.Sscanf(row, "%d,%g,%d", &step, &episodeReturn, &length); err != nil || !whole(episodeReturn, length) {
				r.t.Fatalf("a torn trajectory was learned from: %s has the episode %s", path, row)
			}
			episodes++
		}
	}
	if episodes == 0 {
		r.t.Fatal("no episode was logged")
	}
	return episodes
}

// TestChaos kills and freezes at random. A learner or a node that loses a slot fails by its own audit,
// and every wait here has a deadline, which a hang misses.
func TestChaos(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	total := map[string]int{}
	t.Cleanup(func() { t.Log("in all:", describeCounts(total)) })
	for seed := *chaosSeed; seed < *chaosSeed+*chaosSeeds; seed++ {
		for i, p := range phases {
			if !*fullChaos {
				p.faults, p.deaths = 6, len(p.learnerFaults())
				if p.name == "cartpole" || p.name == "served" { // others have all of their faults
					continue
				}
			}
			t.Run(fmt.Sprint(p.name, "-", seed), func(t *testing.T) {
				t.Parallel()
				c := &chaos{phase: p, t: t, seed: seed, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, uint64(i))), counts: map[string]int{}}
				c.run()
				mu.Lock()
				defer mu.Unlock()
				for what, n := range c.counts {
					total[what] += n
				}
			})
		}
	}
}

func describeCounts(counts map[string]int) string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(what, ": ", counts[what]))
	}
	return strings.Join(parts, ", ")
}

// chaos is a phase in progress.
type chaos struct {
	phase
	t       *testing.T
	seed    uint64
	dir     string
	random  *rand.Rand
	learner *training
	peers   []*training // the further learners
	remote  []*training
	counts  map[string]int
}

func (c *chaos) run() {
	c.startLearners()
	for range c.nodes {
		c.remote = append(c.remote, c.learner.node())
	}
	for injected, deaths := 0, 0; injected < c.faults || deaths < c.deaths; {
		c.awaitRecovery()
		if injected*c.deaths >= (deaths+1)*c.faults {
			faults := c.learnerFaults()
			faults[deaths%len(faults)](c)
			deaths++
		} else {
			injected += c.injectFault(min(1+c.random.IntN(3), c.faults-injected))
		}
	}
	c.awaitRecovery()

	r, mean := c.learner, 0.0
	r.await("the task is learned", func() bool {
		if line := r.latest(); line.ReturnMean != nil {
			mean = *line.ReturnMean
		}
		return mean >= c.learned
	})
	for _, node := range c.remote {
		descendants := node.descendants()
		node.stop("")
		c.awaitGone(descendants)
	}
	c.endLearners(func() { r.stop("") })
	r.verifyCheckpoints()
	testkit.Must(c.t, testkit.CheckRising(r.read("metrics.jsonl"), r.read("episodes.csv")))
	c.counts["episodes verified"] = r.verifyEpisodes(c.whole)
	c.t.Logf("%s; a mean return of %.2f after %d steps", describeCounts(c.counts), mean, r.summary().Steps)
}

func (c *chaos) startLearners() {
	settings := append([]string{
		fmt.Sprint("seed=", c.seed), fmt.Sprint("actors.count=", c.actors), "actors.timeout=1s", "cluster.listen=127.0.0.1:0", "cluster.timeout=1s",
		"checkpoint.every=200ms", "metrics.every=200ms", "learner.threads=1", fmt.Sprint("learner.count=", c.learners),
	}, c.settings...)
	if c.served {
		settings = append(settings, "actors.inference=server")
	}
	if c.python != "" {
		settings = inPython(c.t, "Relay", append(settings, "env.factory="+c.python, "actors.envs=2")...)
	}
	c.learner, c.peers = train(c.t, c.dir, settings...), nil
	for range c.learners - 1 {
		c.learner.awaitLog("waiting for the other learners")
		c.peers = append(c.peers, c.learner.peer())
	}
	c.learner.awaitLog("nodes can join")
}

func (c *chaos) allLearners() []*training { return append([]*training{c.learner}, c.peers...) }

func (c *chaos) hosts() []*training { return append(c.allLearners(), c.remote...) }

// count notes a fault. Where a learner or a node has a server, that is struck with it.
func (c *chaos) count(role, deed string) {
	c.counts[role+" "+deed]++
	if c.served && (role == "learner" || role == "node") && deed != "terminations" {
		c.counts["server "+deed]++
	}
}

// await fails if a learner or a node ends that has not been killed.
func (c *chaos) await(what string, holds func() bool) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		for _, h := range c.hosts() {
			if h.cmd.ProcessState == nil && !alive(h.cmd.Process.Pid) {
				_ = h.cmd.Wait()
				log := h.log.String()
				c.t.Fatalf("impala %s has ended by itself:\n%s", h.cmd.Args[1], log[max(0, len(log)-400):])
			}
		}
		time.Sleep(50 * time.Millisecond)
		return holds()
	})
}

// joined returns the number of nodes that the learners have. It counts their lines, since two nodes' may be logged out of order.
func (c *chaos) joined() (nodes int) {
	for _, learner := range c.allLearners() {
		log := learner.log.String()
		nodes += strings.Count(log, "a node has joined") - strings.Count(log, "a node has left") - strings.Count(log, "dropped a node")
	}
	return nodes
}

// awaitRecovery waits until every process is there, and the learner learns.
func (c *chaos) awaitRecovery() {
	c.await("every node has joined", func() bool { return c.joined() == c.nodes })
	c.await("every actor and worker runs", func() bool {
		n := 0
		for _, h := range c.hosts() {
			actors, workers := h.actorsAndWorkers()
			if c.python != "" {
				actors = workers
			}
			n += len(actors)
		}
		return n == c.learners*c.actors+c.nodes
	})
	from := c.learner.latest().Updates
	c.await("it learns again", func() bool { return c.learner.latest().Updates >= from+5 })
}

// descendants returns each after its parent.
func (r *training) descendants() (pids []int) {
	for _, p := range r.tree.Snapshot() {
		if p.PID != r.cmd.Process.Pid {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// branch returns an actor and its descendants, likewise.
func (r *training) branch(actor int) (pids []int) {
	for _, p := range r.tree.Snapshot() {
		if p.Branch == actor {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func (c *chaos) awaitGone(pids []int) {
	c.t.Helper()
	c.await(fmt.Sprint("none of ", pids, " is left"), func() bool { return !slices.ContainsFunc(pids, alive) })
}

// victim is a process, with those that must go when it does.
type victim struct {
	role        string
	pid         int
	descendants []int
	node        int
}

// victims lists them in a random order, with one for each node or actor, so that no fault hides another.
func (c *chaos) victims() (all []victim) {
	for i, h := range c.hosts() {
		if i >= c.learners && c.random.IntN(2) == 0 {
			all = append(all, victim{role: "node", pid: h.cmd.Process.Pid, descendants: h.descendants(), node: i - c.learners})
			continue
		}
		actors, workers := h.actorsAndWorkers()
		for _, pid := range actors {
			v := victim{role: "actor", pid: pid, descendants: h.branch(pid)}
			if worker := slices.IndexFunc(v.descendants, func(pid int) bool { return slices.Contains(workers, pid) }); worker >= 0 {
				switch c.random.IntN(4) {
				case 0, 1:
					v.role, v.pid = "worker", v.descendants[worker]
				case 2:
					v.role, v.pid = "keeper", v.descendants[1]
				}
			}
			all = append(all, v)
		}
	}
	c.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// injectFault kills, terminates or freezes up to n processes together, and waits until each has been dealt with.
func (c *chaos) injectFault(n int) (injected int) {
	var gone []int
	var frozen, killed []int // nodes
	victims := c.victims()
	for _, v := range victims[:min(n, len(victims))] {
		time.Sleep(time.Duration(c.random.IntN(20_000)) * time.Microsecond)
		signal, deed := syscall.SIGKILL, "kills"
		switch draw := c.random.IntN(5); {
		case draw == 0:
			signal, deed = syscall.SIGTERM, "terminations"
		case draw <= 2 && v.role != "keeper": // A frozen keeper holds nothing up.
			signal, deed = syscall.SIGSTOP, "freezes"
		}
		if syscall.Kill(v.pid, signal) != nil { // a node in lockstep replaces its actors when it joins again
			continue
		}
		c.count(v.role, deed)
		injected++
		switch {
		case v.role != "node":
			gone = append(gone, v.descendants...)
		case signal == syscall.SIGSTOP:
			frozen = append(frozen, v.node)
		default:
			gone, killed = append(gone, v.descendants...), append(killed, v.node)
			_ = c.remote[v.node].cmd.Wait()
		}
	}
	c.await("the nodes have been dropped", func() bool { return c.joined() <= c.nodes-len(frozen)-len(killed) })
	for _, node := range frozen {
		c.remote[node].signal(syscall.SIGCONT)
	}
	// A frozen actor is found once it is granted slots, which in lockstep takes every node.
	for _, node := range killed {
		c.remote[node] = c.learner.node()
	}
	c.awaitGone(gone)
	return injected
}
