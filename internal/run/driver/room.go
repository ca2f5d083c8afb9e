package driver

import (
	"net"
	"strconv"
)

// room is what the runs that are alive leave of the host.
type room struct {
	alive     int
	filled    float64 // 1 is the whole host
	freeOnGPU []int   // bytes
	ports     map[int]bool
}

// seat is where in the host one run is.
type seat struct {
	share
	firstGPU int
	port     int // for its metrics, or 0
}

// rounding is more than the error of a sum of fractions, and less than any of them.
const rounding = 1e-9

// take seats a run, if there is room. One that would be alone always has room: if not, it says why itself.
func (r *room) take(s share) (_ seat, ok bool) {
	first, fitsGPU := s.gpu.place(r.freeOnGPU)
	if r.alive > 0 && (!fitsGPU || r.filled+1/float64(s.atOnce) > 1+rounding) {
		return seat{}, false
	}
	taken := seat{share: s, firstGPU: first}
	if _, port, _ := net.SplitHostPort(s.metrics); port != "" {
		taken.port, _ = strconv.Atoi(port) // The config has checked it.
	}
	for taken.port != 0 && r.ports[taken.port] {
		taken.port++
	}
	r.alive++
	r.filled += 1 / float64(s.atOnce)
	s.gpu.add(r.freeOnGPU, first, -s.gpu.bytes)
	r.ports[taken.port] = true
	return taken, true
}

func (r *room) leave(s seat) {
	r.alive--
	r.filled -= 1 / float64(s.atOnce)
	s.gpu.add(r.freeOnGPU, s.firstGPU, s.gpu.bytes)
	delete(r.ports, s.port)
}

// overrides returns the settings that keep the run's port apart from the others'.
func (s seat) overrides() []string {
	if s.port == 0 {
		return nil
	}
	host, _, _ := net.SplitHostPort(s.metrics)
	return []string{"metrics.listen=" + net.JoinHostPort(host, strconv.Itoa(s.port))}
}

// variables returns the entries of the environment that hold the run to its seat.
func (s seat) variables() []string {
	variables := []string{s.Variable()}
	if s.gpu.anyWillDo && s.firstGPU > 0 {
		variables = append(variables, onlyGPU(s.firstGPU))
	}
	return variables
}
