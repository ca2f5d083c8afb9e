// Package driver is the few things that the CUDA device asks of NVIDIA's driver. With the build tag
// gpu it calls the driver through gorgonia/cu, and without it there is no driver.
package driver

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// ErrNotBuilt is the error of a build without the tag gpu.
var ErrNotBuilt = errors.New("this build has no CUDA")

// ErrOutOfMemory is the driver's error of that name.
var ErrOutOfMemory = errors.New("out of memory")

// ErrHung is the cause of a wait that has outlasted its timeout.
var ErrHung = errors.New("the GPU has not answered")

// Version is a CUDA version or a compute capability.
type Version struct{ Major, Minor int }

// Before reports whether v is older than w.
func (v Version) Before(w Version) bool {
	return v.Major < w.Major || v.Major == w.Major && v.Minor < w.Minor
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// GPU describes one device.
type GPU struct {
	Index      int
	Name       string
	Capability Version
	Bytes      int
}

// Handles of what a Context has made.
type (
	// Pointer is an address on the device.
	Pointer uintptr
	// Stream is a queue of copies and launches, which run in its order.
	Stream int
	// Event marks a place in a stream.
	Event int
	// Graph is a chain of launches that the driver has prepared, and queues with one call.
	Graph int
)

// Context is one user's share of a GPU, with everything that this user has made on it. All that are
// open on a GPU share the process's one CUDA context and its modules. One goroutine uses each, on any thread.
//
// After its first failure it does nothing more, and Err returns that failure: the driver itself
// cannot go on after most. The calls that name a stream return before they have run, and allocate
// nothing. A copy whose host side is not pinned works too, but may hold up the caller.
type Context interface {
	// Load makes the kernels of a PTX module known by their names.
	Load(ptx string)
	// Multiprocessors returns how many the GPU has.
	Multiprocessors() int
	// ResidentBlocks returns how many blocks of a kernel one multiprocessor runs at once.
	ResidentBlocks(kernel string) int
	// FreeBytes returns the device memory that nobody has taken.
	FreeBytes() int
	// Alloc takes device memory, and leaves its content undefined.
	Alloc(bytes int) Pointer
	// Pin locks the pages of some memory outside the Go heap, until Close. Some hosts refuse that, which
	// is no failure of the context.
	Pin(mem []byte) error
	NewStream() Stream
	NewEvent() Event

	Upload(s Stream, dst Pointer, src []byte)
	Download(s Stream, dst []byte, src Pointer)
	Launch(s Stream, l Launch)
	// Record moves an event to the present end of a stream.
	Record(s Stream, e Event)
	// Follow makes a stream's later work wait for an event. One that was never recorded has passed.
	Follow(s Stream, e Event)
	// Await blocks the host until an event has passed. If that takes longer than the timeout, the
	// context fails with ErrHung.
	Await(e Event, timeout time.Duration)
	// Poll is Await for an event that may take longer. It reports whether the event has passed.
	Poll(e Event, timeout time.Duration) bool

	// UUID tells the GPU from all others.
	UUID() string
	// NewCommunicatorID and NewCommunicator are NCCL's, and follow LoadNCCL. Their failure is not the context's.
	// The latter blocks until every rank has called it with the same id, and another goroutine may call it meanwhile.
	NewCommunicatorID() ([]byte, error)
	NewCommunicator(id []byte, rank, ranks int, s Stream) (Communicator, error)

	// HasGraphs reports whether the driver is new enough for the three calls below.
	HasGraphs() bool
	// NewGraph prepares launches, each of which will wait for the one before it.
	NewGraph(launches []Launch) Graph
	// UpdateGraph gives one launch of a graph other arguments. What is queued already keeps the old ones.
	UpdateGraph(g Graph, index int, l Launch)
	LaunchGraph(s Stream, g Graph)

	Err() error
	// Close waits for the streams and gives everything back. With a GPU that hangs it does neither.
	Close() error
}

// Communicator is one rank of a group of GPUs in NCCL.
type Communicator interface {
	// Sum queues the sum of some floats over all ranks, in place.
	Sum(values Pointer, count int) error
	// Err returns the failure of a sum that is queued.
	Err() error
	// Abort ends any such sum, and frees the communicator.
	Abort() error
}

// Launch is a call of a kernel, with the block size of its launch bounds.
type Launch struct {
	Kernel string
	Grid   Grid
	Args   []Arg
}

// Grid is a number of blocks.
type Grid struct{ X, Y int }

// Arg is a kernel's argument.
type Arg struct {
	bits uint64
	kind argKind
}

// argKind is a parameter's type in PTX.
type argKind uint8

const (
	u32 argKind = iota + 1
	u64
	f32
	f64
)

// Arg returns the address as an argument.
func (p Pointer) Arg() Arg { return Arg{uint64(p), u64} }

// Int returns an argument of type int.
func Int(v int) Arg { return Arg{uint64(uint32(v)), u32} }

// Bool returns 0 or 1 as an argument of type int.
func Bool(v bool) Arg {
	if v {
		return Int(1)
	}
	return Int(0)
}

// Float returns an argument of type float.
func Float[T float32 | float64](v T) Arg { return Arg{uint64(math.Float32bits(float32(v))), f32} }

// Double returns an argument of type double.
func Double(v float64) Arg { return Arg{math.Float64bits(v), f64} }
