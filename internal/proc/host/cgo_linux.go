//go:build cgo

package host

// threadsAreOfC says that the C library starts this program's threads.
const threadsAreOfC = true
