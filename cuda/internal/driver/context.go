//go:build gpu

package driver

// #include <cuda.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"gorgonia.org/cu"
)

type context struct {
	primary *primary
	kernels map[string]*kernel
	streams []cu.Stream
	events  []cu.Event
	graphs  []*graph
	args    argBuffer
	undo    []func() error // for each thing made, in order
	err     error
}

// Open returns a context on one of the GPUs of Survey.
func Open(gpu GPU) (Context, error) {
	p, err := retainPrimary(gpu.Index)
	if err != nil {
		return nil, err
	}
	return &context{primary: p, kernels: map[string]*kernel{}}, nil
}

// do calls the driver unless the context has failed, and keeps a failure.
func (c *context) do(verb, object string, call func() error) {
	if c.err != nil {
		return
	}
	if err := c.primary.call(call); err != nil {
		c.err = fmt.Errorf("%s %s: %w", verb, object, err)
	}
}

// create is do for something that Close must undo.
func (c *context) create(object string, call, undo func() error) {
	c.do("get", object, call)
	if c.err == nil {
		c.undo = append(c.undo, undo)
	}
}

func (c *context) Multiprocessors() (count int) {
	c.do("count", "the multiprocessors", func() (err error) {
		count, err = c.primary.device.Attribute(cu.MultiprocessorCount)
		return err
	})
	return count
}

func (c *context) FreeBytes() int {
	var free int64
	c.do("count", "the free memory", func() (err error) { free, _, err = cu.MemInfo(); return err })
	return int(free)
}

func (c *context) Alloc(bytes int) Pointer {
	var p cu.DevicePtr
	c.create("device memory",
		func() (err error) { p, err = cu.MemAlloc(int64(bytes)); return err },
		func() error { return cu.MemFree(p) })
	return Pointer(p)
}

func (c *context) Pin(mem []byte) error {
	if c.err != nil {
		return c.err
	}
	page := os.Getpagesize()
	before := int(uintptr(address(mem))) % page
	start, bytes := unsafe.Add(address(mem), -before), (before+len(mem)+page-1)/page*page
	if err := c.primary.pin(start, bytes); err != nil {
		return fmt.Errorf("pin %d bytes: %w", bytes, err)
	}
	c.undo = append(c.undo, func() error { return c.primary.unpin(start) })
	return nil
}

func (c *context) NewStream() Stream {
	var s cu.Stream
	c.create("a stream",
		func() (err error) { s, err = cu.MakeStream(cu.NonBlocking); return err },
		s.Destroy)
	c.streams = append(c.streams, s)
	return Stream(len(c.streams) - 1)
}

func (c *context) NewEvent() Event {
	var e cu.Event
	c.create("an event",
		func() (err error) { e, err = cu.MakeEvent(cu.DisableTiming); return err },
		func() error { return cu.DestroyEvent(&e) })
	c.events = append(c.events, e)
	return Event(len(c.events) - 1)
}

// handle returns the driver's handle that is the only field of one of gorgonia/cu's types.
func handle[Handle any, Wrapper cu.Event | cu.Function | cu.Stream](w *Wrapper) Handle {
	return *(*Handle)(unsafe.Pointer(w))
}

func address(mem []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(mem)) }

func (c *context) Upload(s Stream, dst Pointer, src []byte) {
	c.do("copy", "to the device", func() error {
		return cu.MemcpyHtoDAsync(cu.DevicePtr(dst), address(src), int64(len(src)), c.streams[s])
	})
}

func (c *context) Download(s Stream, dst []byte, src Pointer) {
	c.do("copy", "from the device", func() error {
		return cu.MemcpyDtoHAsync(address(dst), cu.DevicePtr(src), int64(len(dst)), c.streams[s])
	})
}

func (c *context) Record(s Stream, e Event) {
	c.do("record", "an event", func() error { return c.events[e].Record(c.streams[s]) })
}

func (c *context) Follow(s Stream, e Event) {
	c.do("order", "the streams", func() error { return c.streams[s].Wait(c.events[e], 0) })
}

// How Poll polls. The driver's own wait has no deadline.
const (
	// spinFor covers a small update, which a sleep would delay by a large part of its time.
	spinFor = 200 * time.Microsecond
	// After that each sleep is this share of the wait so far, and leaves the core to the actors.
	sleepShare = 64
)

func (c *context) Await(e Event, timeout time.Duration) {
	if !c.Poll(e, timeout) && c.err == nil {
		c.err = fmt.Errorf("wait for the kernels: %w within %v", ErrHung, timeout)
	}
}

func (c *context) Poll(e Event, timeout time.Duration) (passed bool) {
	c.do("wait for", "the kernels", func() error {
		start := time.Now()
		for {
			// The clock is read first, so a process that was suspended asks once more before it gives up.
			waited := time.Since(start)
			// cu's own Query allocates its error.
			if code := C.cuEventQuery(handle[C.CUevent](&c.events[e])); code != C.CUDA_ERROR_NOT_READY {
				passed = code == C.CUDA_SUCCESS
				return result(code)
			}
			if waited > timeout {
				return nil
			}
			if waited > spinFor {
				pause := unix.NsecToTimespec(int64(waited / sleepShare))
				_ = unix.Nanosleep(&pause, nil) // time.Sleep may take a millisecond; a signal only shortens this
			}
		}
	})
	return passed
}

func (c *context) Err() error { return c.err }

func (c *context) Close() error {
	if errors.Is(c.err, ErrHung) {
		return nil // every call below would wait for the GPU; the end of the process frees it
	}
	err := c.primary.call(cu.Synchronize)
	for _, undo := range slices.Backward(c.undo) {
		err = errors.Join(err, c.primary.call(undo))
	}
	err = errors.Join(err, c.primary.release())
	if c.err != nil {
		return nil //nolint:nilerr // after a failure, these errors only repeat it
	}
	return err
}
