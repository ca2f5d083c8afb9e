//go:build !linux

package cpu

import "runtime"

// yield offers this thread to another goroutine.
func yield() { runtime.Gosched() }
