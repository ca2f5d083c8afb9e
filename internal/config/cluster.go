package config

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/impala/impala/internal/rollout/schedule"
)

// Cluster is the cluster block.
type Cluster struct {
	Listen    string        `hcl:"listen" none:"true" role:"learner"`     // if it is empty, no port is opened
	Advertise string        `hcl:"advertise" role:"learner"`              // the address in join.json; by default, this host's
	Secret    string        `hcl:"secret" role:"learner" relative:"file"` // a file; by default, the one in the run's folder
	MaxNodes  int           `hcl:"max_nodes" role:"learner" range:"[1,65536]"`
	Credits   int           `hcl:"credits" role:"actor" range:"[1,1048576]"`
	Weights   string        `hcl:"weights" role:"learner" oneof:"float32,int8"` // as they travel to nodes
	Timeout   time.Duration `hcl:"timeout" role:"learner"`
	// JoinTimeout is how long the first learner waits for the others.
	JoinTimeout time.Duration `hcl:"join_timeout" role:"learner" range:"(0,]"`
}

// Listens reports whether nodes may join the run.
func (c Cluster) Listens() bool { return c.Listen != "" }

func (c *Config) checkCluster(refuse refuseFunc) {
	const mustBeAddress = `must be a host and a port, such as "0.0.0.0:7100" or "node7:7100", not %q`
	if _, ok := hostOf(c.Cluster.Listen); c.Cluster.Listen != "" && !ok {
		refuse("cluster.listen", fmt.Sprintf(mustBeAddress, c.Cluster.Listen))
	}
	if host, ok := hostOf(c.Cluster.Advertise); c.Cluster.Advertise != "" && (!ok || host == "") {
		refuse("cluster.advertise", fmt.Sprintf(mustBeAddress, c.Cluster.Advertise))
	}
	if c.Cluster.Timeout < time.Second {
		refuse("cluster.timeout", "must be at least 1s")
	}
	if c.LeavesActingToNodes() && !c.Cluster.Listens() {
		refuse("actors.count", `0 leaves the acting to other nodes, so it needs cluster.listen, such as "0.0.0.0:7100"`)
	}
}

// LeavesActingToNodes reports whether the user has asked for no actors on the learner's host.
func (c *Config) LeavesActingToNodes() bool { return c.Given("actors.count") && c.Actors.Count == 0 }

// hostOf returns the host of an address, which may be empty, and whether the address has a valid port.
func hostOf(address string) (host string, ok bool) {
	host, port, _ := net.SplitHostPort(address) // after an error the port is empty
	_, err := strconv.ParseUint(port, 10, 16)
	return host, err == nil
}

// checkWeights keeps lockstep's promise, that the weights do not depend on which host has an env.
func (c *Config) checkWeights(refuse refuseFunc) {
	if c.Cluster.Weights == Int8 && c.Learner.Schedule == schedule.LockstepName {
		refuse("cluster.weights", `in lockstep a node must act exactly as a local actor does; use "float32"`)
	}
}
