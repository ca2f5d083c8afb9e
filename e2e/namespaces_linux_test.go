package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

// network is some hosts, each in a network namespace of its own, around a router in another.
type network struct {
	t  *testing.T
	ip string
}

const router = 0

func newNetwork(t *testing.T, hosts int) network {
	ip, err := exec.LookPath("ip")
	if err != nil || os.Geteuid() != 0 {
		testkit.Lacking(t, "root and the ip command, for network namespaces")
	}
	n := network{t: t, ip: ip}
	for i := range 1 + hosts {
		n.run("netns add %s", n.name(i))
		t.Cleanup(func() { n.run("netns delete %s", n.name(i)) })
		if i != router {
			n.run("-n %s link add host%d type veth peer name router netns %s", n.name(router), i, n.name(i))
			n.run("-n %s address add 10.0.%d.1/24 dev host%[2]d", n.name(router), i)
			n.run("-n %s address add 10.0.%d.2/24 dev router", n.name(i), i)
			n.run("-n %s link set host%d up", n.name(router), i)
			n.run("-n %s link set router up", n.name(i))
			n.run("-n %s route add default via 10.0.%d.1", n.name(i), i)
		}
	}
	return n
}

func (n network) name(host int) string { return fmt.Sprintf("impala-test-%d-%d", os.Getpid(), host) }

func (n network) run(format string, args ...any) {
	if output, err := exec.Command(n.ip, strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput(); err != nil {
		n.t.Fatalf("ip %s: %v\n%s", fmt.Sprintf(format, args...), err, output)
	}
}

func (n network) start(host int, r *training) *training {
	r.cmd.Path, r.cmd.Args = n.ip, append([]string{"ip", "netns", "exec", n.name(host)}, r.cmd.Args...)
	return r.start()
}

// inRouter makes a socket in the router's namespace. The thread returns from there, since its end would kill every
// process that any test has started on it.
func inRouter[Socket any](n network, open func() (Socket, error)) (socket Socket, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return socket, err
	}
	defer own.Close()
	routers, err := os.Open("/var/run/netns/" + n.name(router))
	if err != nil {
		return socket, err
	}
	defer routers.Close()
	if err := unix.Setns(int(routers.Fd()), unix.CLONE_NEWNET); err != nil {
		return socket, err
	}
	socket, err = open()
	return socket, errors.Join(err, unix.Setns(int(own.Fd()), unix.CLONE_NEWNET))
}

// relay returns the settings of a learner that others reach with a delay in each direction. The router forwards no
// packets, so the relay is the only way there.
func (n network) relay(host int, delay time.Duration) []string {
	listen, advertise := fmt.Sprintf("10.0.%d.2:7100", host), fmt.Sprintf("10.0.%d.1:7100", host)
	listener, err := inRouter(n, func() (net.Listener, error) { return net.Listen("tcp", advertise) })
	testkit.Must(n.t, err)
	testkit.NewRelay(n.t, listener, func() (net.Conn, error) {
		return inRouter(n, func() (net.Conn, error) { return net.Dial("tcp", listen) })
	}, delay)
	return []string{"cluster.listen=" + listen, "cluster.advertise=" + advertise}
}

func (r *training) checkSolved(nodes int) {
	if s := r.summary(); s.Status != metrics.Target || s.Nodes != nodes {
		r.t.Errorf("it ended as %q with %d nodes", s.Status, s.Nodes)
	} else {
		r.t.Logf("a mean return of %.1f after %d steps and %.1f s, at a policy lag of %.1f", *s.ReturnMean, s.Steps, s.Seconds, *s.PolicyLag)
	}
}

func TestCartPoleIsSolvedByTwoLearnersAndFourNodesOverSlowLinks(t *testing.T) {
	const delay = 2 * time.Millisecond
	n := newNetwork(t, 6)
	settings := []string{"learner.count=2", "learner.batch=32", "actors.envs=16", "actors.count=0", "steps=10e6", "target_return=475"}
	r := n.start(1, prepare(t, t.TempDir(), append(settings, n.relay(1, delay)...)...))
	r.joinFile()
	own := n.relay(2, delay)
	others := []*training{n.start(2, prepareLearner(t, r.joinPath(), "--set", own[0], "--set", own[1]))}
	for host := 3; host <= 6; host++ {
		others = append(others, n.start(host, prepareNode(t, r.joinPath())))
	}
	r.exits(0, "all learners have joined")
	for _, other := range others {
		other.exits(0, "joined")
	}
	if joined := strings.Count(others[0].log.String(), "a node has joined"); joined != 2 {
		t.Errorf("the second learner had %d nodes", joined)
	}
	r.checkSolved(4)
}

func TestCartPoleIsSolvedFromTwoOtherNetworkNamespaces(t *testing.T) {
	n := newNetwork(t, 2)
	r := n.start(router, prepare(t, t.TempDir(), "actors.count=0", "cluster.listen=10.0.1.1:7100", "steps=10e6", "target_return=475"))
	r.joinFile()
	first, second := n.start(1, prepareNode(t, r.joinPath())), n.start(2, prepareNode(t, r.joinPath()))
	r.exits(0, "node=10.0.2.2:")
	first.exits(0, "joined")
	second.exits(0, "joined")
	r.checkSolved(2)
}
