package rpc

import (
	"net"
	"sync"
	"sync/atomic"
)

// meter knows a server's connections below TLS, and counts their bytes as the network carries them.
type meter struct {
	nodes, learners traffic
	open            sync.Map // of *meteredConn, by the peer's address
}

type traffic struct{ received, sent atomic.Int64 }

func (m *meter) listener(l net.Listener) net.Listener { return meteredListener{Listener: l, meter: m} }

// closeAll closes every connection. gRPC itself would wait for those that are still in their handshake.
func (m *meter) closeAll() {
	for _, conn := range m.open.Range {
		_ = conn.(*meteredConn).Close() // gRPC may have been first
	}
}

type meteredListener struct {
	net.Listener
	meter *meter
}

func (l meteredListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	metered := &meteredConn{Conn: conn, meter: l.meter}
	metered.traffic.Store(&l.meter.nodes)
	l.meter.open.Store(conn.RemoteAddr().String(), metered)
	return metered, nil
}

type meteredConn struct {
	net.Conn
	meter   *meter
	traffic atomic.Pointer[traffic] // that its bytes count towards
}

func (c *meteredConn) Close() error {
	c.meter.open.CompareAndDelete(c.RemoteAddr().String(), c)
	return c.Conn.Close()
}

func (c *meteredConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.traffic.Load().received.Add(int64(n))
	return n, err
}

func (c *meteredConn) Write(bytes []byte) (int, error) {
	n, err := c.Conn.Write(bytes)
	c.traffic.Load().sent.Add(int64(n))
	return n, err
}
