package train

import (
	"strings"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/store/checkpoint"
)

// open takes the shared memory and the port. Only when those have not failed does it change the folder, where it
// sets aside the checkpoints that restore found unusable.
func (s *session) open(unusable []checkpoint.Damage) error {
	if err := s.openSharedMemory(); err != nil {
		return err
	}
	if c := s.spec.Config; c.Cluster.Listens() || c.Learner.Count > 1 {
		secret, err := s.secret()
		if err != nil {
			return err
		}
		earlier, _ := join.ReadFile(s.folder.JoinPath()) // a first start has none
		if err := s.listen(secret, earlier.Address); err != nil {
			return err
		}
	}
	if err := s.beginFolder(unusable); err != nil {
		return err
	}
	s.metricsServer.Publish(s.recorder.Peek())
	s.limitRuntime()
	return nil
}

// secret returns the run's. Learners that are all on this host need one only for this start.
func (s *session) secret() (join.Secret, error) {
	c := s.spec.Config
	if !c.Cluster.Listens() {
		return join.NewSecret()
	}
	if c.Cluster.Secret == "" {
		return s.folder.Secret()
	}
	secret, err := join.ReadSecret(c.Cluster.Secret)
	if err != nil {
		return secret, c.Problem("cluster.secret", err.Error())
	}
	return secret, nil
}

func (s *session) beginFolder(unusable []checkpoint.Damage) error {
	s.folder.Columns = s.recorder.EpisodeColumns()
	if err := s.folder.Begin(s.storedConfig(), s.savedSteps, unusable); err != nil {
		return err
	}
	if err := s.restoreEvaluations(); err != nil {
		return err
	}
	if s.spec.Config.Cluster.Listens() {
		if err := s.folder.WriteJoin(s.joinFile); err != nil {
			return err
		}
	}
	if len(s.folder.Aside) > 0 {
		if s.savedSteps == noCheckpoint {
			s.log.Warn("the run has no checkpoint, so it starts afresh")
		}
		s.log.Info("set aside what this start replaces", "files", strings.Join(s.folder.Aside, ", "))
	}
	if s.folder.HasForeignConfig() {
		s.log.Warn("the folder has a config.json that no run has written, so the config is only in config.hcl")
	}
	for name, lines := range s.folder.Damaged {
		s.log.Warn("some lines are damaged, and are passed over", "file", name, "lines", lines)
	}
	s.recorder.Attach(s.folder.Metrics, s.folder.Episodes, s.folder.Columns)
	return nil
}
