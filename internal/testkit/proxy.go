package testkit

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is a link that can be slow, or be cut.
type Proxy struct {
	Address string

	delay      time.Duration
	generation atomic.Int64 // connections of an earlier one are cut
	work       sync.WaitGroup
}

// NewProxy forwards from loopback to the address that target gives, with a delay in each direction.
func NewProxy(t testing.TB, target func() string, delay time.Duration) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	return NewRelay(t, listener, func() (net.Conn, error) { return net.Dial("tcp", target()) }, delay)
}

// NewRelay is NewProxy between any two sockets.
func NewRelay(t testing.TB, listener net.Listener, dial func() (net.Conn, error), delay time.Duration) *Proxy {
	p := &Proxy{Address: listener.Addr().String(), delay: delay}
	open := make(chan []net.Conn)
	go func() {
		var conns []net.Conn
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := dial()
			if err != nil {
				_ = near.Close()
				continue
			}
			conns = append(conns, near, far)
			p.forward(near, far)
			p.forward(far, near)
		}
		open <- conns
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		for _, conn := range <-open {
			_ = conn.Close()
		}
		p.work.Wait()
	})
	return p
}

// Cut makes the present connections lose all that is sent, and tells neither end. New ones work.
func (p *Proxy) Cut() { p.generation.Add(1) }

func (p *Proxy) forward(from, to net.Conn) {
	type packet struct {
		due   time.Time
		bytes []byte
	}
	generation := p.generation.Load()
	inFlight := make(chan packet, 1024)
	p.work.Go(func() {
		defer close(inFlight)
		buffer := make([]byte, 256<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			inFlight <- packet{due: time.Now().Add(p.delay), bytes: bytes.Clone(buffer[:n])}
		}
	})
	p.work.Go(func() {
		for packet := range inFlight {
			time.Sleep(time.Until(packet.due))
			if generation == p.generation.Load() {
				_, _ = to.Write(packet.bytes) // The other direction notices a closed end.
			}
		}
		if generation == p.generation.Load() {
			_ = to.Close()
		}
	})
}
