package selfplay

import (
	"os"

	"github.com/impala/impala/shm"
)

// Shared is a host's pool, in memory that its actors map. A run without self-play has a nil one.
type Shared struct {
	*Pool
	*shm.Segment
}

// Create returns an empty pool, or nil for one with no places.
func Create(places, n int) (*Shared, error) {
	if places == 0 {
		return nil, nil
	}
	segment, err := shm.NewSegment("impala-opponents", Bytes(places, n))
	if err != nil {
		return nil, err
	}
	return &Shared{Pool: In(segment.Mem, places, n), Segment: segment}, nil
}

// Attach maps the file of a pool that was created with the same sizes, until the process ends.
func Attach(file *os.File, places, n int) (*Pool, error) {
	segment, err := shm.AttachSegment(file, Bytes(places, n))
	if err != nil {
		return nil, err
	}
	return In(segment.Mem, places, n), nil
}

// Files returns what an actor's process needs for Attach.
func (s *Shared) Files() []*os.File {
	if s == nil {
		return nil
	}
	return []*os.File{s.File}
}

// Close unmaps the pool.
func (s *Shared) Close() error {
	if s == nil {
		return nil
	}
	return s.Segment.Close()
}
