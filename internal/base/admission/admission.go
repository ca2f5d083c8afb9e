// Package admission bounds a port's connections in such a way that idle ones keep nobody out.
package admission

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// greetingTime is how long a new connection is safe. It may take many times that, while the port has room.
	greetingTime = 20 * time.Millisecond
	// handshakeTime is how long one is safe that has begun to speak.
	handshakeTime = 500 * time.Millisecond
	warnEvery     = time.Minute
)

// Listener has at most so many connections open. When one more comes, it closes the oldest that has not been admitted,
// and first those that have sent nothing. If all have been admitted, the new one waits.
type Listener struct {
	net.Listener
	limit  int
	log    hclog.Logger
	closed atomic.Bool

	mu       sync.Mutex
	open     []*conn // in the order of their age
	warnedAt time.Time
}

// NewListener bounds a listener.
func NewListener(l net.Listener, limit int, log hclog.Logger) *Listener {
	return &Listener{Listener: l, limit: limit, log: log}
}

// Admit keeps the connection of a caller that has shown a right to it.
func (l *Listener) Admit(remote net.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.open {
		c.admitted = c.admitted || c.RemoteAddr().String() == remote.String()
	}
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	for !l.closed.Load() {
		if c := l.add(accepted); c != nil {
			return c, nil
		}
		time.Sleep(greetingTime / 4)
	}
	_ = accepted.Close() // It was never served.
	return nil, net.ErrClosed
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.Listener.Close()
}

// add returns nil if there is no room yet.
func (l *Listener) add(accepted net.Conn) *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.limit {
		idle := l.idlest()
		if idle < 0 {
			return nil
		}
		if time.Since(l.warnedAt) > warnEvery {
			l.warnedAt = time.Now()
			l.log.Warn("the port is full, so idle connections are closed", "port", l.Addr(), "from", l.open[idle].RemoteAddr())
		}
		_ = l.open[idle].Conn.Close() // Its server hears of that.
		l.open = slices.Delete(l.open, idle, idle+1)
	}
	c := &conn{Conn: accepted, listener: l, since: time.Now()}
	l.open = append(l.open, c)
	return c
}

// idlest returns the index of the connection to close, or −1.
func (l *Listener) idlest() int {
	silent := slices.IndexFunc(l.open, func(c *conn) bool { return !c.admitted && !c.spoke.Load() && time.Since(c.since) > greetingTime })
	if silent >= 0 {
		return silent
	}
	return slices.IndexFunc(l.open, func(c *conn) bool { return !c.admitted && time.Since(c.since) > handshakeTime })
}

type conn struct {
	net.Conn
	listener *Listener
	since    time.Time
	spoke    atomic.Bool
	admitted bool // under the listener's lock
}

func (c *conn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if n > 0 {
		c.spoke.Store(true)
	}
	return n, err
}

func (c *conn) Close() error {
	l := c.listener
	l.mu.Lock()
	l.open = slices.DeleteFunc(l.open, func(other *conn) bool { return other == c })
	l.mu.Unlock()
	return c.Conn.Close()
}
