package config

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Metrics is the metrics block.
type Metrics struct {
	Every  Period `hcl:"every" role:"learner"`
	Listen string `hcl:"listen" none:"true" role:"learner"` // for Prometheus and pprof; if it is empty, no port is opened
}

// Address returns Listen as a host and a port. The host is loopback unless one is named.
func (m Metrics) Address() string {
	if strings.LastIndex(m.Listen, ":") > 0 {
		host, port, _ := net.SplitHostPort(m.Listen) // checkMetrics refuses what has no port
		return net.JoinHostPort(cmp.Or(host, loopback), port)
	}
	return net.JoinHostPort(loopback, strings.TrimPrefix(m.Listen, ":"))
}

const loopback = "127.0.0.1"

func (c *Config) checkMetrics(refuse refuseFunc) {
	if c.Metrics.Listen == "" {
		return
	}
	host, port, _ := net.SplitHostPort(c.Metrics.Address())
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(host, "/") {
		refuse("metrics.listen", fmt.Sprintf(`must be a port, such as "9090", or a host and a port, such as "0.0.0.0:9090", not %q`, c.Metrics.Listen))
	} else if port != "0" && strings.HasSuffix(c.Cluster.Listen, ":"+port) {
		refuse("metrics.listen", fmt.Sprintf("cluster.listen has the port %s already; choose another", port))
	}
}
