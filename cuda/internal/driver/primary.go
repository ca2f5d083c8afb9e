//go:build gpu

package driver

// #include <cuda.h>
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"
)

// primary is a GPU's primary context, the one that works in every compute mode. Making it and
// compiling its modules is slow, so it lasts for as long as any Context of the process is open on it.
type primary struct {
	index  int
	device cu.Device
	handle cu.CUContext

	// The lock of primaries guards these.
	users   int
	modules map[string]*module     // by their PTX
	pins    map[unsafe.Pointer]int // how many users have pinned the memory that starts there
}

var primaries = struct {
	sync.Mutex
	byIndex map[int]*primary
}{byIndex: map[int]*primary{}}

func retainPrimary(index int) (*primary, error) {
	primaries.Lock()
	defer primaries.Unlock()
	p := primaries.byIndex[index]
	if p == nil {
		device, err := cu.GetDevice(index)
		if err != nil {
			return nil, explain(err)
		}
		retained, err := device.RetainPrimaryCtx()
		if err != nil {
			return nil, fmt.Errorf("create a context: %w; the GPU may be full, or in exclusive mode and in use", explain(err))
		}
		p = &primary{index: index, device: device, handle: retained, modules: map[string]*module{}, pins: map[unsafe.Pointer]int{}}
		primaries.byIndex[index] = p
	}
	p.users++
	return p, nil
}

func (p *primary) release() (err error) {
	primaries.Lock()
	defer primaries.Unlock()
	p.users--
	if p.users > 0 {
		return nil
	}
	delete(primaries.byIndex, p.index)
	for _, m := range p.modules {
		err = errors.Join(err, p.call(m.handle.Unload))
	}
	return errors.Join(err, explain(p.device.ReleasePrimaryCtx()))
}

// module returns the module of some PTX, which the first caller compiles.
func (p *primary) module(ptx string) (*module, error) {
	primaries.Lock()
	defer primaries.Unlock()
	if p.modules[ptx] == nil {
		m, err := compile(ptx)
		if err != nil {
			return nil, err
		}
		p.modules[ptx] = m
	}
	return p.modules[ptx], nil
}

// pin counts its callers, since the driver refuses to register the same memory twice.
func (p *primary) pin(start unsafe.Pointer, bytes int) error {
	primaries.Lock()
	defer primaries.Unlock()
	if p.pins[start] == 0 {
		if err := p.call(func() error { return result(C.cuMemHostRegister(start, C.size_t(bytes), 0)) }); err != nil {
			return err
		}
	}
	p.pins[start]++
	return nil
}

// unpin needs the context to be current.
func (p *primary) unpin(start unsafe.Pointer) error {
	primaries.Lock()
	defer primaries.Unlock()
	p.pins[start]--
	if p.pins[start] > 0 {
		return nil
	}
	delete(p.pins, start)
	return result(C.cuMemHostUnregister(start))
}

// call calls the driver with the context current. That is a state of the thread, so the goroutine
// stays on its thread meanwhile. Setting it for each call costs far less than a launch does.
func (p *primary) call(function func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(p.handle); err != nil {
		return explain(err)
	}
	return explain(function())
}
