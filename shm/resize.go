package shm

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/base/arena"
)

// Resize serves a segment that a child inherits before its size is known. It replaces Mem, and no
// other process may have mapped the file yet.
func (s *Segment) Resize(bytes int) error {
	if err := s.File.Truncate(int64(bytes)); err != nil {
		return fmt.Errorf("take %d bytes of shared memory: %w", bytes, err)
	}
	resized, err := AttachSegment(s.File, bytes)
	if err != nil {
		return err
	}
	old := s.Mem
	s.Mem = resized.Mem
	arena.Touch(s.Mem)
	return unix.Munmap(old)
}
