package train

import (
	"net"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/protocol"
	"github.com/impala/impala/internal/store/runfolder"
	pb "github.com/impala/impala/proto"
	"github.com/impala/impala/shm"
)

// nodeServer is the learner's side of the cluster. A run with no cluster.listen has a nil one, on which every method
// but serve does nothing.
type nodeServer struct {
	server    *bridge.Server
	ring      *shm.Ring
	flattener *protocol.Flattener
	schedule  schedule.Schedule

	limits      rpc.Limits
	listener    net.Listener
	secret      join.Secret
	description *pb.DescribeResponse
	joinFile    join.File
}

// listenForNodes opens the port, but lets no node in yet. The nodes' seeds derive from seed.
func listenForNodes(spec *run.Spec, parts run.LearnerParts, folder *runfolder.Folder, seed uint64) (*nodeServer, error) {
	c := spec.Config
	secret, err := secretOf(c, folder)
	if err != nil {
		return nil, err
	}
	description := protocol.Describe(spec.Policy.Architecture, spec.Policy.Layout)
	description.Config, err = c.RenderForNode()
	if err != nil {
		return nil, err
	}
	description.ConfigId = config.ID(description.Config)
	description.Seed = seed

	earlier, _ := join.ReadFile(folder.JoinPath()) // a first start has none
	listener, address, err := join.Listen(c.Cluster.Listen, c.Cluster.Advertise, earlier.Address)
	if err != nil {
		return nil, c.Problem("cluster.listen", err.Error())
	}
	return &nodeServer{
		server:      parts.Server,
		ring:        parts.Ring,
		flattener:   parts.Flattener,
		schedule:    spec.Schedule,
		limits:      run.ServerOptions(spec).Limits(),
		listener:    listener,
		secret:      secret,
		description: description,
		joinFile:    secret.File(address),
	}, nil
}

func secretOf(c *config.Config, folder *runfolder.Folder) (join.Secret, error) {
	if c.Cluster.Secret == "" {
		return folder.Secret()
	}
	secret, err := join.ReadSecret(c.Cluster.Secret)
	if err != nil {
		return secret, c.Problem("cluster.secret", err.Error())
	}
	return secret, nil
}

// serve lets nodes in until stop. It sends them the published weights, of which version is now the newest.
func (n *nodeServer) serve(weights shm.Reader, version int64, onRestarts func(actors int), log hclog.Logger) {
	n.server.Published(version)
	port := rpc.NewServer(n.limits, n.secret, log)
	n.server.Register(port)
	defer port.Serve(n.listener)
	n.server.Open(bridge.Run{
		Description: n.description,
		Ring:        n.ring,
		Log:         log,
		Restarted:   onRestarts,
		Flatten: func(flat []float32, wanted int64) int64 {
			params, version := n.schedule.Pin(weights, wanted)
			defer weights.Unpin()
			n.flattener.Flatten(flat, params)
			return version
		},
	})
}

func (n *nodeServer) published(version int64) {
	if n != nil {
		n.server.Published(version)
	}
}

func (n *nodeServer) traffic() (t metrics.Traffic) {
	if n != nil {
		t.Nodes, t.ReceivedBytes, t.SentBytes = n.server.Traffic()
	}
	return t
}

// stop tells the nodes whether the run has finished or may be resumed, and waits until they have left.
func (n *nodeServer) stop(finished bool) {
	if n != nil {
		n.server.Close(finished)
	}
}

func (n *nodeServer) close() {
	if n != nil {
		_ = n.listener.Close() // the server has closed it already, if it ever served
	}
}
