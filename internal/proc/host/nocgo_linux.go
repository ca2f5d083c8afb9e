//go:build !cgo

package host

const threadsAreOfC = false
