// Package endpoint serves a run's metrics to Prometheus, and its profiles to pprof. It bounds its
// connections and what each may take, and nothing of it outlives Close.
package endpoint

import (
	"context"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/impala/impala/internal/base/admission"
	"github.com/impala/impala/internal/metrics"
)

const (
	// HeapBytes is an estimate of the most that a server takes: a CPU profile, beside scrapes on
	// every other connection.
	HeapBytes = 8 << 20

	maxConnections = 8
	maxHeaderBytes = 16 << 10
	ioTimeout      = 10 * time.Second // for a request or an answer; pprof adds a profile's duration
)

// Server is an open port. The methods of a nil one do nothing.
type Server struct {
	// Address is where it listens, with the real port.
	Address *net.TCPAddr

	latest  latest
	http    http.Server
	cancel  context.CancelFunc // ends the profiles in progress
	working sync.WaitGroup     // the listener's goroutine and each connection's
}

// Listen serves on a host and a port until Close.
func Listen(address string, log hclog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{Address: listener.Addr().(*net.TCPAddr), cancel: cancel}
	bounded := admission.NewListener(listener, maxConnections, log)
	s.http = http.Server{
		Handler: s.routes(), ReadTimeout: ioTimeout, WriteTimeout: ioTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:    log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				s.working.Add(1)
			case http.StateActive:
				bounded.Admit(conn.RemoteAddr())
			case http.StateClosed:
				s.working.Done()
			}
		},
	}
	s.http.SetKeepAlivesEnabled(false) // or idle clients would hold the few connections
	s.working.Go(func() {
		if err := s.http.Serve(bounded); ctx.Err() == nil {
			log.Warn("metrics.listen is no longer served", "error", err)
		}
	})
	return s, nil
}

func (s *Server) routes() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&s.latest, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	// A compressor takes a megabyte, to save a few kilobytes.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))

	// There is no execution trace, whose buffers grow with the threads, and no command line, which may hold a secret.
	var profiling sync.Mutex
	for path, handler := range map[string]http.HandlerFunc{"/debug/pprof/": pprof.Index, "/debug/pprof/profile": pprof.Profile} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			if !profiling.TryLock() {
				http.Error(w, "another profile is being taken; try again when it is done", http.StatusTooManyRequests)
				return
			}
			defer profiling.Unlock()
			handler(w, r)
		})
	}
	return mux
}

// Publish replaces the line that is served. The first is from before any work of this start.
func (s *Server) Publish(l metrics.Line) {
	if s != nil {
		s.latest.store(&l)
	}
}

// Close closes the port and its connections, and waits for their goroutines.
func (s *Server) Close() {
	if s != nil {
		s.cancel()
		_ = s.http.Close() // a listener that has failed has been logged
		s.working.Wait()
	}
}
