// Package shm is memory shared between a process and its children: a pool of fixed-size slots
// that circulate through free and full index queues, and a vector of published weights.
//
// It knows nothing of what a slot holds. A child may be killed at any instruction: it takes no
// lock, and whatever it held can be taken back. Nothing has a name in the file system, so nothing
// is left behind. Waiting blocks on a pipe and never spins.
package shm

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/base/arena"
)

// Segment is a file that is mapped by each process that shares it.
type Segment struct {
	File *os.File
	Mem  []byte
}

// NewSegment creates a zeroed segment and makes it resident. name is for /proc and for errors.
func NewSegment(name string, bytes int) (*Segment, error) {
	file, err := anonymousFile(name)
	if err != nil {
		return nil, fmt.Errorf("create shared memory for %s: %w", name, err)
	}
	if err := file.Truncate(int64(bytes)); err != nil {
		return nil, errors.Join(fmt.Errorf("take %d bytes of shared memory for %s: %w", bytes, name, err), file.Close())
	}
	s, err := AttachSegment(file, bytes)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	arena.Touch(s.Mem)
	return s, nil
}

// AttachSegment maps a segment's file, which must have the expected size.
func AttachSegment(file *os.File, bytes int) (*Segment, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("attach shared memory: %w", err)
	}
	if info.Size() != int64(bytes) {
		return nil, fmt.Errorf("shared memory has %d bytes where %d were expected", info.Size(), bytes)
	}
	mem, err := unix.Mmap(int(file.Fd()), 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of shared memory: %w", bytes, err)
	}
	return &Segment{File: file, Mem: mem}, nil
}

// Close unmaps the segment. Its memory is freed when no process has it any more.
func (s *Segment) Close() error { return errors.Join(unix.Munmap(s.Mem), s.File.Close()) }

// unlinkedFile serves as shared memory where there is no memfd.
func unlinkedFile(name string) (*os.File, error) {
	file, err := os.CreateTemp("", name)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// overlay returns the start of mem as a T, which must hold no pointers.
func overlay[T any](mem []byte) *T {
	var t T
	return (*T)(unsafe.Pointer(&mem[:unsafe.Sizeof(t)][0]))
}
