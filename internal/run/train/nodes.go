package train

import (
	"fmt"

	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/run/protocol"
)

// serveNodes lets nodes in until closePort, if the run takes any. It sends them the published weights.
func (m *member) serveNodes(countRestarts func(actors int)) (err error) {
	if m.Server == nil {
		return nil
	}
	description := protocol.Describe(m.spec.Policy.Architecture, m.spec.Policy.Layout)
	description.Config, err = m.spec.Share.RenderForNode()
	if err != nil {
		return err
	}
	description.ConfigId = config.ID(description.Config)
	description.Seed = m.actorSeed()

	weights := m.weights.Reader(m.spec.NodesReader())
	m.Server.Published(m.Learner.Progress.Updates)
	m.Server.Open(bridge.Run{
		Description: description,
		Ring:        m.Ring,
		FirstEnv:    m.firstEnv(),
		Log:         m.log,
		Restarted:   countRestarts,
		Flatten: func(flat []float32, wanted int64) int64 {
			params, version := m.spec.Schedule.Pin(weights, wanted)
			defer weights.Unpin()
			m.Flattener.Flatten(flat, params)
			return version
		},
	})
	return nil
}

// traffic returns this learner's own nodes, and their bytes.
func (m *member) traffic() (t metrics.Traffic) {
	if m.Server != nil {
		t.Nodes, t.ReceivedBytes, t.SentBytes = m.Server.Traffic()
	}
	return t
}

// shortageWarner returns a function that says why this learner is waiting for nodes, each time that the reason changes.
func (m *member) shortageWarner(joinPath string) func() {
	last := ""
	return func() {
		shortage := ""
		switch vacant := m.Ring.Vacant(); {
		case vacant > 0:
			shortage = fmt.Sprintf("in lockstep every env must play, and %d more actors are needed", vacant)
		case m.spec.Actors.Count == 0 && m.traffic().Nodes == 0:
			shortage = "no node is acting, and actors.count is 0"
		}
		if shortage != "" && shortage != last {
			m.log.Warn(shortage+"; waiting for `impala actor --join FILE`", "file", joinPath)
		}
		last = shortage
	}
}
