// Package simd holds the inner loops of the CPU device.
//
// Each kernel has a portable version in plain Go, which is its definition. An architecture may
// replace any of them with assembly, in a file kernels_GOARCH.go or in assembly.go. The two differ only in rounding.
package simd

// portable has the plain Go version of every kernel as a method.
type portable struct{}

// kernels is what the exported functions call. An architecture's file declares methods on it, which
// hide those that it has from portable. So each call is static, and an architecture is added, with
// some kernels or with all, without a change to any other file.
type kernels struct{ portable }

var native kernels

// PanelWidth is the number of outputs that one pass of Product computes for each row.
const PanelWidth = 16

// minTileRows is the least number of rows in a whole tile, on any architecture.
const minTileRows = 6

// tileRows returns the number of a product's rows that are computed together.
func (portable) tileRows(*Product) int { return minTileRows }

// Name says which kernels this machine runs.
func Name() string { return native.name() }

func (portable) name() string { return "go" }

// Peak issues multiply-adds with no loads, as fast as one core can, and returns how many
// floating-point operations they were. It returns 0 where there are no assembly kernels.
func Peak(rounds int) (flop int) { return native.peak(rounds) }

func (portable) peak(int) (flop int) { return 0 }
