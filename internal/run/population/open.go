package population

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/store/runfolder"
)

// open restores the population from its folder, or begins one there.
func (s *session) open() error {
	if err := s.restore(); err != nil {
		return err
	}
	known := len(s.state.Lineage)
	s.state.setKeys(s.plan.startingSettings())
	if err := s.state.write(s.folder); err != nil {
		return err
	}
	if err := s.folder.BeginPopulation(runfolder.Config{HCL: s.plan.spec.HCL, JSON: s.plan.spec.JSON}); err != nil {
		return err
	}
	// A kill may have come just after the end of a round, or just before.
	decided, undecided := copies{dir: s.folder.Dir, round: s.state.Rounds}, copies{dir: s.folder.Dir, round: s.state.Rounds + 1}
	if err := errors.Join(decided.install(s.plan.Size()), undecided.discard()); err != nil {
		return err
	}
	s.reportStart(s.state.Lineage[known:])
	return nil
}

// restore changes no file.
func (s *session) restore() (err error) {
	c, dir := s.plan.spec.Config, s.folder.Dir
	if runfolder.HoldsPopulation(dir) {
		s.state, err = readState(dir)
		if err == nil && len(s.state.Members) != c.Population.Size {
			return c.Problem("population.size", fmt.Sprintf("%s has %d members, which a resume cannot change; start a new population, with init_from", dir, len(s.state.Members)))
		}
		if err != nil {
			return err
		}
		return s.checkMembers()
	}
	if _, err := os.Stat(runfolder.MemberDir(dir, 0)); err == nil {
		return c.Problem("population.size", dir+" has members, but has lost its population.json or its config.hcl; choose another --out")
	}
	if _, err := os.Stat(runfolder.RecordsOf(dir).Config); err == nil {
		return c.Problem("population.size", dir+" holds a single run, which cannot go on as a population; choose another --out, and name this one in init_from")
	}
	s.state = &state{Members: make([]member, c.Population.Size)}
	return nil
}

// checkMembers refuses a config that their checkpoints do not suit, before it can replace the population's own.
func (s *session) checkMembers() error {
	for i := range s.plan.Size() {
		f, _, _ := runfolder.Checkpoints(runfolder.MemberDir(s.folder.Dir, i)).Latest() // A member with no whole one is replaced.
		if f != nil {
			return errors.Join(cmp.Or(saved.CheckTasks(f, s.plan.spec), saved.CheckCompatible(f, s.plan.spec)), f.Close())
		}
	}
	return nil
}
