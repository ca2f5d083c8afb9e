package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/impala/impala/internal/metrics"
)

// learnerFaults returns what TestChaos does to the learners of a phase, in turn.
func (p phase) learnerFaults() []func(*chaos) {
	faults := []func(*chaos){(*chaos).killInASave, (*chaos).killFirst}
	switch {
	case p.learners > 1:
		return append(faults, (*chaos).killPeer, (*chaos).freezePeer, (*chaos).freezeFirst)
	case p.served:
		return append(faults, (*chaos).freezeAndThaw)
	}
	return faults
}

// endLearners ends the first learner somehow, and waits until the others and all that they have started are gone.
func (c *chaos) endLearners(endFirst func()) {
	var descendants []int
	for _, learner := range c.allLearners() {
		descendants = append(descendants, learner.descendants()...)
	}
	endFirst()
	for _, peer := range c.peers {
		if peer.cmd.ProcessState == nil {
			peer.exits(1, "learner")
		}
	}
	c.awaitGone(descendants)
}

// restart ends the learners at a random moment, and resumes the run from its newest checkpoint.
func (c *chaos) restart(endFirst func()) {
	c.learner.awaitLog("saved") // which removes what an earlier kill has left of a save
	time.Sleep(time.Duration(c.random.IntN(200)) * time.Millisecond)
	c.endLearners(endFirst)
	newest := c.learner.verifyCheckpoints()
	c.startLearners()
	if want := fmt.Sprintf("resuming: checkpoint=%s/checkpoints/step-%d.", c.dir, newest.Steps); !strings.Contains(c.learner.log.String(), want) {
		c.t.Fatal("it does not log", want)
	}
}

func (c *chaos) kill(learner *training) {
	learner.signal(syscall.SIGKILL)
	learner.exits(-1, "")
	c.count("learner", "kills")
}

func (c *chaos) freeze(learner *training) {
	learner.signal(syscall.SIGSTOP)
	c.count("learner", "freezes")
}

func (c *chaos) killFirst() { c.restart(func() { c.kill(c.learner) }) }

func (c *chaos) killInASave() {
	saving := func() bool {
		_, err := os.Stat(filepath.Join(c.dir, "checkpoints", ".partial"))
		return err == nil
	}
	c.restart(func() {
		c.learner.await("it is caught in a save", func() bool { return c.learner.stopWhile(saving) })
		c.kill(c.learner)
		if !saving() {
			c.t.Fatal("the kill has missed the save")
		}
		c.counts["learner kills in a save"]++
	})
}

// awaitLoss checks that the first learner gives up by itself, and loses no update.
func (c *chaos) awaitLoss() {
	c.learner.exits(1, "a learner is lost")
	c.learner.checkSaved(metrics.Failed)
}

func (c *chaos) killPeer() {
	c.restart(func() {
		c.kill(c.peers[c.random.IntN(len(c.peers))])
		c.awaitLoss()
	})
}

func (c *chaos) freezePeer() {
	c.restart(func() {
		peer := c.peers[c.random.IntN(len(c.peers))]
		c.freeze(peer)
		c.awaitLoss()
		peer.signal(syscall.SIGCONT)
	})
}

func (c *chaos) freezeFirst() {
	c.restart(func() {
		c.freeze(c.learner)
		for _, peer := range c.peers {
			peer.exits(1, "a learner is lost")
		}
		c.learner.signal(syscall.SIGCONT)
		c.awaitLoss()
	})
}

// freezeAndThaw leaves the actors without their server for longer than any timeout. The run must go on.
func (c *chaos) freezeAndThaw() {
	c.freeze(c.learner)
	time.Sleep(2 * time.Second)
	c.learner.signal(syscall.SIGCONT)
	c.learner.awaitUpdates(20)
}

// stopWhile tries for a second to stop all of a process's threads at a moment when something holds.
func (r *training) stopWhile(holds func() bool) bool {
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(100 * time.Microsecond) {
		if !holds() {
			continue
		}
		r.signal(syscall.SIGSTOP)
		var status syscall.WaitStatus
		_, err := syscall.Wait4(r.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
		if err == nil && status.Stopped() && holds() {
			return true
		}
		r.signal(syscall.SIGCONT)
	}
	return false
}
